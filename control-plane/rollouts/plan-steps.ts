import type { ControlPlaneSettings } from "../core/settings.js";
import type { CanaryStage } from "../fleet/builds.js";
import { servesAll, takesRooms, type HostView } from "../fleet/host.js";
import { readsStateOf } from "../rooms/moves.js";
import type { Sides } from "./sides.js";

/** A step that has gained no room for this long counts with those that it has, as when the fleet cannot grow. */
const FILL_WAIT_MS = 30_000;

export type RolloutSettings = ControlPlaneSettings["rollout"];

export interface StepFacts extends Sides {
  readonly now: number;
  /** There is no room at all, not even one that is between two hosts. */
  readonly isIdle: boolean;
  readonly settings: RolloutSettings;
}

export function stepBegun(step: number, now: number): CanaryStage {
  return { kind: "canary", step, mostRooms: 0, gainedAt: now, filledAt: null, takesNewRooms: false };
}

/** A pause keeps the share of the step before it. */
export function percentOf({ steps }: RolloutSettings, step: number): number {
  return steps.slice(0, step + 1).findLast((each) => each !== "pause") ?? 0;
}

/** Rooms on the build or on their way to it, all rooms, and how many more the step wants. */
export function countRooms(
  { tried, all, settings }: Pick<StepFacts, "tried" | "all" | "settings">,
  step: number,
): { rooms: number; allRooms: number; lacking: number } {
  const rooms = tried.reduce((sum, host) => sum + host.ownedRooms + host.arrivingRooms, 0);
  const allRooms = all.reduce((sum, host) => sum + host.ownedRooms, 0);
  return {
    rooms,
    allRooms,
    lacking: Math.max(0, Math.ceil((allRooms * percentOf(settings, step)) / 100) - rooms),
  };
}

/** Whether the builds allow any of this host's rooms to move to the one on trial. */
export function mayMoveFrom({ build }: HostView, tried: readonly HostView[]): boolean {
  return (
    build.movable &&
    tried.some((host) => readsStateOf(host.build, build) && servesAll(host, [build.viewVersion]))
  );
}

/** Gives the canary's next stage, or undefined once it has passed its last step. */
export function planStep(stage: CanaryStage, facts: StepFacts): CanaryStage | undefined {
  const { now, tried, proven, settings } = facts;
  const step = settings.steps[stage.step];
  if (step === undefined) return undefined;
  if (step === "pause") return { ...stage, takesNewRooms: false };
  const { rooms, lacking } = countRooms(facts, stage.step);
  // A host that has lost its link may have crashed, or have failures to report.
  const isHeard = tried.every(({ ownedRooms, heartbeat }) => ownedRooms === 0 || heartbeat?.linked);
  const isOver = isHeard && stage.filledAt !== null && now - stage.filledAt >= settings.stepSeconds * 1000;
  // An idle fleet has nothing to show, and nothing to lose.
  if (isOver || (facts.isIdle && stage.filledAt === null))
    return planStep(stepBegun(stage.step + 1, now), facts);
  // With no room and no host to take one, waiting proves nothing.
  if (rooms === 0 && !tried.some((host) => takesRooms(host) && !host.drain))
    return { ...stage, gainedAt: now };

  const mayMove = proven.some((host) => mayMoveFrom(host, tried));
  const gain = mayMove && rooms > stage.mostRooms && { mostRooms: rooms, gainedAt: now };
  const isFilled = lacking === 0 || (!gain && now - stage.gainedAt >= FILL_WAIT_MS);
  // A room that is created with a new `stateVersion` could never return, so it starts on the old build, and moves.
  const mayReturn = proven.some(({ build }) => tried.some((host) => readsStateOf(build, host.build)));
  return {
    ...stage,
    ...gain,
    filledAt: stage.filledAt ?? (isFilled ? now : null),
    takesNewRooms: mayMove ? mayReturn && step === 100 : lacking > 0 || step === 100,
  };
}
