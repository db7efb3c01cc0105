import type { HostListing, Rollout } from "../../protocol/rest.js";

export interface RolloutProgress extends Rollout {
  readonly complete: boolean;
  /** The hosts whose drains the deploy may be waiting for. */
  readonly draining: readonly HostListing[];
}

export function progressOf(rollout: Rollout, hosts: readonly HostListing[]): RolloutProgress {
  // A spare counts as current before it can take a room.
  const isServing = hosts.some(({ state }) => state === "ready" || state === "full");
  const complete = rollout.outdatedHosts === 0 && rollout.currentHosts > 0 && isServing;
  const draining = complete ? [] : hosts.filter(({ drain, state }) => drain && state !== "lost");
  return { ...rollout, complete, draining };
}
