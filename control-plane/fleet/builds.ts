import { Table } from "../store/table.js";

/** A build that has hosts, and has not passed a trial. */
export interface UnprovenBuild {
  readonly version: string;
  /** Its trial has halted, or another build's has replaced it. */
  readonly isRejected: boolean;
  /** The proven build that its rooms can return to, while any host runs one. */
  readonly fallback: string | null;
}

export interface Trial {
  readonly version: string;
  readonly startedAt: number;
  readonly stage: TrialStage;
  readonly isPaused: boolean;
  /** By host of the build, its failed rooms since this trial began, and those before. It outlasts the hosts. */
  readonly failures: Readonly<Record<string, { readonly before: number; readonly since: number }>>;
  /** By host that has crashed during the trial, whether it ran the build. */
  readonly crashes: Readonly<Record<string, boolean>>;
  /** Since when its steps have been too slow. */
  readonly slowSince: number | null;
}

export type TrialStage = Readonly<
  /** It waits for a host that is ready. */
  | { kind: "waiting" }
  | { kind: "rehearsal"; hostId: string; roomIds: readonly string[]; since: number }
  | CanaryStage
  /** `goneAt`: when its last host went. */
  | { kind: "halted"; cause: string; goneAt: number | null }
>;

export interface CanaryStage {
  readonly kind: "canary";
  /** An index of `rollout.steps`. */
  readonly step: number;
  /** The most rooms that the build has had in this step, and when it got the last of them. */
  readonly mostRooms: number;
  readonly gainedAt: number;
  /** When the step had its rooms, and so began to count. */
  readonly filledAt: number | null;
  readonly takesNewRooms: boolean;
}

/** What the fleet knows of its builds, each by its version. */
export interface Builds {
  /** Newest last. These get rooms without a trial. */
  readonly proven: readonly string[];
  /** In the order in which they came. */
  readonly unproven: readonly UnprovenBuild[];
  readonly trial: Trial | null;
}

/**
 * What a host of an unproven build may get, apart from the canary's rooms. `open`: new rooms, ahead of other hosts.
 * `closed`: those that no other can take. `rejected`: only rooms that would otherwise have no host at all.
 */
export type TrialRole = "open" | "closed" | "rejected";

export const builds = new Table<Builds>({ name: "builds", format: 1 });
/** By host, when a room was last lost with it. It expires once the leader has had time to see it. */
export const crashes = new Table<number>({ name: "crash", format: 1 });
/** The hosts that have just shut down in good order, for as long. */
export const exits = new Table<true>({ name: "exit", format: 1 });
export const CRASH_MS = 10_000;

/** Until the leader has written `known`, as after a loss of the store, the host's own word counts. */
export function trialRoleOf(
  known: Builds | undefined,
  version: string,
  isOnTrial = false,
): TrialRole | undefined {
  if (!known) return isOnTrial ? "closed" : undefined;
  if (known.proven.includes(version)) return undefined;
  const { isRejected, fallback } = known.unproven.find((each) => each.version === version) ?? {};
  if (isRejected && fallback) return "rejected";
  const { trial } = known;
  const isOpen = trial?.version === version && trial.stage.kind === "canary" && trial.stage.takesNewRooms;
  return isOpen ? "open" : "closed";
}
