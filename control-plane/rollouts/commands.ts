import { MatchfleetError } from "../../protocol/errors.js";
import type { RolloutCommand, TrialListing } from "../../protocol/rest.js";
import type { Context } from "../core/context.js";
import { builds, type Builds, type Trial } from "../fleet/builds.js";
import { isDraining, readFleet, THE_FLEET, type HostView } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { begun, halted, promoted } from "./plan-builds.js";
import { countRooms, percentOf, stepBegun } from "./plan-steps.js";
import { sidesOf } from "./sides.js";
import { saveBuilds } from "./trials.js";

type CommandContext = Pick<Context, "store" | "clock" | "settings" | "logger">;

/** Null if no build is on trial or halted. */
export async function readTrial(
  context: Omit<CommandContext, "store" | "logger">,
  tx: Transaction,
): Promise<TrialListing | null> {
  const known = await tx.peek(builds, THE_FLEET);
  if (!known?.trial) return null;
  const { version, stage, isPaused } = known.trial;
  const settings = context.settings.rollout;
  const sides = sidesOf(await readFleet(tx), known, version);
  const serving = sides.proven.filter((host) => host.heartbeat && !isDraining(host));
  const canary = stage.kind === "canary" ? stage : undefined;
  const isWaiting = isPaused || (canary && settings.steps[canary.step] === "pause");
  const endsAt =
    canary?.filledAt != null && !isWaiting ? canary.filledAt + settings.stepSeconds * 1000 : null;
  return {
    version,
    previousVersion:
      known.proven.findLast((each) => serving.some(({ build }) => build.version === each)) ?? null,
    state: stage.kind === "halted" ? "halted" : isWaiting ? "paused" : canary ? "canary" : "rehearsal",
    step: canary ? Math.min(canary.step + 1, settings.steps.length) : 0,
    steps: settings.steps.length,
    percent: canary ? percentOf(settings, canary.step) : 0,
    secondsLeft: endsAt === null ? null : Math.max(0, Math.ceil((endsAt - context.clock.now()) / 1000)),
    rooms: sides.tried.reduce((sum, host) => sum + host.ownedRooms, 0),
    allRooms: countRooms({ ...sides, settings }, 0).allRooms,
    cause: stage.kind === "halted" ? stage.cause : null,
  };
}

export function noTrial(): MatchfleetError {
  return new MatchfleetError("no_trial", "No build is on trial.");
}

/** Gives the version that was on trial. With `expected`, refuses to act on another. */
export function commandRollout(
  context: CommandContext,
  command: RolloutCommand,
  expected?: string,
): Promise<string> {
  return transact(context.store, async (tx) => {
    const known = await tx.get(builds, THE_FLEET);
    if (!known?.trial) throw noTrial();
    const { version } = known.trial;
    if (version !== (expected ?? version))
      throw new MatchfleetError("no_trial", `Build ${version} is on trial, and not ${expected}.`);
    const fleet = await readFleet(tx);
    if (command === "resume" && !fleet.some(({ build }) => build.version === version))
      throw new MatchfleetError("no_trial", `No host runs build ${version}. Start one, and then resume.`);
    saveBuilds(context, tx, known, obeyed(context, command, known, known.trial, fleet), fleet);
    tx.notify(channels.fleet);
    return version;
  });
}

/** Takes this build as proven, and so every other as new, unless the store already knows of builds. */
export function beginWithBuild(store: CommandContext["store"], version: string): Promise<void> {
  return transact(store, async (tx) => {
    if (await tx.get(builds, THE_FLEET)) return;
    tx.put(builds, THE_FLEET, { proven: [version], unproven: [], trial: null });
  });
}

function obeyed(
  { clock, settings }: CommandContext,
  command: RolloutCommand,
  known: Builds,
  trial: Trial,
  fleet: readonly HostView[],
): Builds {
  const now = clock.now();
  const { stage, version, isPaused } = trial;
  if (command === "promote") return promoted(known, version, fleet);
  if (stage.kind === "halted") return command === "resume" ? begun(known, version, { now, fleet }) : known;
  if (command === "abort") return halted(known, trial, "An operator aborted it.");
  if (command === "pause") return { ...known, trial: { ...trial, isPaused: true } };
  if (stage.kind !== "canary") return { ...known, trial: { ...trial, isPaused: false } };
  const isAtPause = settings.rollout.steps[stage.step] === "pause";
  // The time of a pause is not taken for a wait for rooms.
  const next = isAtPause ? stepBegun(stage.step + 1, now) : isPaused ? { ...stage, gainedAt: now } : stage;
  return { ...known, trial: { ...trial, isPaused: false, stage: next } };
}
