import type { RoomRecord, Suspicion } from "./room.js";

/*
 * A host that dies takes all its rooms with it, and cannot say which one was the cause. So rooms whose new
 * host also dies are restored in ever smaller groups, and only one that kills hosts by itself is voided.
 */

/** A restored room whose host is lost within this time becomes a suspect. */
const PROBATION_MS = 30_000;
const TRIAL_MARGIN_MS = 2000;
/** How many suspects may share a host, after the first crash, the second, and so on. Then it is one. */
const GROUP_SIZES = [Infinity, 16, 4];
/** A single crash could be chance. */
const LONE_CRASHES_TO_CONVICT = 2;

const UNSUSPECTED: Suspicion = { crashes: 0, loneCrashes: 0, silencedHosts: [], trialMs: 0, isAlone: false };

/** For a room whose owner is lost. */
export function suspicionAfterCrash({ restored, suspicion }: RoomRecord, now: number): Suspicion | null {
  if (!restored || (!suspicion && now - restored.at >= PROBATION_MS)) return null;
  const before = suspicion ?? UNSUSPECTED;
  const ranMs = Math.min(PROBATION_MS, now - restored.at);
  return {
    ...before,
    crashes: before.crashes + 1,
    loneCrashes: before.loneCrashes + Number(before.isAlone),
    trialMs: Math.max(before.trialMs, ranMs + TRIAL_MARGIN_MS),
    isAlone: false,
  };
}

/** For a parked room whose new host went silent while loading it. */
export function suspicionAfterSilence({ suspicion }: RoomRecord, hostId: string): Suspicion {
  const before = suspicion ?? UNSUSPECTED;
  const others = before.silencedHosts.filter((id) => id !== hostId);
  return {
    ...before,
    crashes: before.crashes + 1,
    silencedHosts: before.isAlone ? [...others, hostId] : before.silencedHosts,
    trialMs: Math.max(before.trialMs, TRIAL_MARGIN_MS),
    isAlone: false,
  };
}

/** `isAlive` says which of the hosts that it may have silenced count as having survived. */
export function isConvicted({ suspicion }: RoomRecord, isAlive: (hostId: string) => boolean): boolean {
  const { loneCrashes, silencedHosts } = suspicion ?? UNSUSPECTED;
  return loneCrashes + silencedHosts.filter((id) => !isAlive(id)).length >= LONE_CRASHES_TO_CONVICT;
}

/** Whether these suspects may be on trial on one host together. */
export function mayShareHost(suspects: readonly RoomRecord[]): boolean {
  return suspects.every(
    ({ suspicion }) => suspects.length <= (GROUP_SIZES[(suspicion?.crashes ?? 1) - 1] ?? 1),
  );
}
