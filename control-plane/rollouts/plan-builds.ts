import type { Rollout } from "../../protocol/rest.js";
import type { Builds, Trial, UnprovenBuild } from "../fleet/builds.js";
import { isDraining, type HostView } from "../fleet/host.js";
import { earlierFailures } from "./judge-build.js";
import { sidesOf } from "./sides.js";

/** Besides those that still have hosts. */
const MAX_PROVEN = 16;
/** Without Kubernetes a halted trial outlasts its hosts by this long, so that hosts which keep restarting get no new one. */
const HALT_KEPT_MS = 300_000;

export interface BuildFacts {
  readonly now: number;
  readonly fleet: readonly HostView[];
  /** The fleet controller's account, where there is one. */
  readonly rollout: Rollout | undefined;
}

/** The builds that run are taken as proven, apart from one that is known to be on its way in. */
export function firstBuilds({ fleet, rollout }: BuildFacts): Builds {
  const versions = new Set(fleet.flatMap(({ build, trial }) => (trial ? [] : build.version)));
  if (versions.size > 1 && rollout?.version !== undefined) versions.delete(rollout.version);
  return { proven: [...versions], unproven: [], trial: null };
}

/** Notes the builds that have come and gone, and decides which one is on trial. */
export function planBuilds(known: Builds, facts: BuildFacts): Builds {
  const unproven = unprovenOf(known, facts.fleet);
  // With nothing to return to or to compare with, a trial would only keep players waiting.
  const alone = unproven.find(
    ({ version, fallback, isRejected }) =>
      fallback === null && !isRejected && !awaitsSilentHosts(known, version, facts.fleet),
  );
  if (alone) return promoted({ ...known, unproven }, alone.version, facts.fleet);

  const { trial } = known;
  const version = candidateOf({ ...known, unproven }, facts);
  if (version === trial?.version) return { ...known, unproven };
  const rest = withRejection({ ...known, unproven, trial: null }, trial?.version, true);
  return version === undefined ? rest : begun(rest, version, facts);
}

export function begun(
  known: Builds,
  version: string,
  { now, fleet }: Pick<BuildFacts, "now" | "fleet">,
): Builds {
  const trial: Trial = {
    version,
    startedAt: now,
    stage: { kind: "waiting" },
    isPaused: false,
    failures: earlierFailures(fleet.filter(({ build }) => build.version === version)),
    crashes: {},
    slowSince: null,
  };
  return withRejection({ ...known, trial }, version, false);
}

export function halted(known: Builds, trial: Trial, cause: string): Builds {
  const stage = { kind: "halted", cause, goneAt: null } as const;
  return withRejection({ ...known, trial: { ...trial, stage, isPaused: false } }, trial.version, true);
}

export function promoted(
  { proven, unproven, trial }: Builds,
  version: string,
  fleet: readonly HostView[],
): Builds {
  const isKept = (each: string, at: number): boolean =>
    proven.length - at < MAX_PROVEN || fleet.some(({ build }) => build.version === each);
  return {
    proven: [...proven.filter(isKept), version],
    unproven: unproven.filter((each) => each.version !== version),
    trial: trial?.version === version ? null : trial,
  };
}

/** A trial under way does not end because the previous build's hosts are cut off for a while. */
function awaitsSilentHosts(known: Builds, version: string, fleet: readonly HostView[]): boolean {
  return (
    known.trial?.version === version &&
    sidesOf(fleet, known, version).proven.some((host) => !isDraining(host))
  );
}

function withRejection(known: Builds, version: string | undefined, isRejected: boolean): Builds {
  const unproven = known.unproven.map((each) => (each.version === version ? { ...each, isRejected } : each));
  return { ...known, unproven };
}

function unprovenOf({ proven, unproven, trial }: Builds, fleet: readonly HostView[]): UnprovenBuild[] {
  const running = new Map(
    fleet.flatMap(({ build }) => (proven.includes(build.version) ? [] : [[build.version, build]])),
  );
  const serving = fleet.filter((host) => host.heartbeat && !isDraining(host));
  const versions = new Set([...unproven.map(({ version }) => version), ...running.keys()]);
  return [...versions].flatMap((version) => {
    const { game } = running.get(version) ?? {};
    if (game === undefined) return [];
    const isHalted = trial?.version === version && trial.stage.kind === "halted";
    const { isRejected = isHalted } = unproven.find((each) => each.version === version) ?? {};
    const fallback = proven.findLast((each) =>
      serving.some(({ build }) => build.version === each && build.game === game),
    );
    return { version, isRejected, fallback: fallback ?? null };
  });
}

/** On Kubernetes it is the Fleet's template that says which build is wanted. Elsewhere it is the last that came. */
function candidateOf({ unproven, trial }: Builds, { now, rollout }: BuildFacts): string | undefined {
  const hasHosts = (version: string): boolean => unproven.some((each) => each.version === version);
  if (rollout?.version !== undefined) return hasHosts(rollout.version) ? rollout.version : undefined;
  const newest = unproven.at(-1);
  if (!rollout && newest && !newest.isRejected) return newest.version;
  if (!trial || hasHosts(trial.version)) return trial?.version;
  return trial.stage.kind === "halted" && now - (trial.stage.goneAt ?? now) < HALT_KEPT_MS
    ? trial.version
    : undefined;
}
