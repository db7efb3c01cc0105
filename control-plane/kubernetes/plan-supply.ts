import type { Rollout } from "../../protocol/rest.js";
import type { Duty } from "../../runtime/link/messages.js";
import { isEmpty, stateOf, type HostView } from "../placement/fleet.js";
import { isDraining, type DrainReason } from "../records/host.js";
import type { ControlPlaneSettings } from "../settings.js";
import type { Cluster, Server } from "./cluster.js";

export interface SupplyFacts {
  readonly fleet: readonly HostView[];
  readonly cluster: Cluster;
  /** The load of the rooms that waiting tickets and parked rooms would make. */
  readonly waitingLoad: number;
  /** How long the fleet has had a host more than it needs. */
  readonly surplusMs: number;
  readonly settings: ControlPlaneSettings;
}

/** What a host's record should say. A null reason is no drain. */
export interface HostOrder {
  readonly host: HostView;
  reason: DrainReason | null;
  duty: Duty | null;
}

export interface SupplyPlan {
  /** Only those that change something. */
  readonly orders: readonly HostOrder[];
  readonly hasSurplus: boolean;
  readonly rollout: Rollout;
}

interface Draft extends HostOrder {
  readonly server: Server;
}

/** Decides which hosts are allocated, which are drained and why, and which are given back or shut down. */
export function planSupply(facts: SupplyFacts): SupplyPlan {
  const drafts = facts.fleet.flatMap((host) => {
    const server = facts.cluster.servers.get(host.id);
    return server && host.pulse ? [followTriggers(host, server)] : [];
  });
  const need = new Need(facts, drafts);
  const isShort = allocate(drafts, need);
  const hasSurplus = !isShort && shedSurplus(facts, drafts, need);
  return {
    orders: drafts.filter(
      ({ host, reason, duty }) => reason !== (host.drain?.reason ?? null) || duty !== host.duty,
    ),
    hasSurplus,
    rollout: rolloutOf(facts.cluster, isShort),
  };
}

function followTriggers(host: HostView, server: Server): Draft {
  const duty = host.duty ?? (server.state === "Allocated" ? "allocated" : null);
  const present = host.drain?.reason ?? null;
  if (duty === "shutdown" || host.terminating) return { host, server, duty, reason: present };

  // Agones replaces outdated servers that are still in the pool by itself, at the Fleet's own pace.
  const trigger = server.trigger ?? (server.outdated && duty === "allocated" ? "outdated" : null);
  const isBackInPool = duty === "pooled" && server.state === "Ready" && !host.ready;
  const stillSurplus = present === "surplus" && !isBackInPool ? present : null;
  const reason = present === "operator" ? present : (trigger ?? stillSurplus);
  if (reason === null || stateOf(host) !== "drained") return { host, server, duty, reason };
  return { host, server, reason, duty: reason === "surplus" ? "pooled" : "shutdown" };
}

/** The free capacity that the fleet should have, against what some of its hosts offer. */
class Need {
  private readonly largestRoom: number;
  private readonly minHosts: number;
  readonly forNewRooms: number;
  readonly forAll: number;

  constructor({ settings, waitingLoad }: SupplyFacts, drafts: readonly Draft[]) {
    const { headroomPercent, minHosts } = settings.kubernetes;
    this.minHosts = minHosts;
    this.largestRoom = Math.max(...Object.values(settings.playlists).map((playlist) => playlist.load));
    const typical = drafts.find(({ server }) => !server.outdated) ?? drafts[0];
    const headroom = Math.ceil((this.usable(typical?.host.capacity ?? 1) * headroomPercent) / 100);
    this.forNewRooms = Math.max(headroom, this.largestRoom) + waitingLoad;

    // Capacity is found for the drains that come next, not for all at once: a deploy need not double the fleet.
    const leaving = drafts
      .filter((draft) => draft.reason !== null || draft.host.terminating)
      .map(({ host }) => host);
    const next = leaving
      .filter((host) => !isDraining(host) && host.load > 0)
      .toSorted((one, other) => (one.drain?.requestedAt ?? 0) - (other.drain?.requestedAt ?? 0))
      .slice(0, settings.fleet.maxConcurrentDrains);
    const toMove = sum([...leaving.filter(isDraining), ...next], (host) => host.load);
    this.forAll = this.forNewRooms + Math.max(0, toMove - sum(drafts, ({ host }) => host.arrivingLoad));
  }

  isMetBy(drafts: readonly Draft[], load: number): boolean {
    return (
      drafts.length >= this.minHosts &&
      sum(drafts, ({ host }) => this.usable(host.capacity - host.load)) >= load
    );
  }

  /** Scraps too small for the largest room do not count. */
  private usable(free: number): number {
    return Math.max(0, free - (free % this.largestRoom));
  }
}

function staying(drafts: readonly Draft[]): Draft[] {
  return drafts.filter(
    ({ host, duty, reason }) => duty === "allocated" && reason === null && !host.terminating,
  );
}

/** Returns whether the fleet is still short. */
function allocate(drafts: readonly Draft[], need: Need): boolean {
  const isShort = (): boolean => !need.isMetBy(staying(drafts), need.forAll);
  const pool = drafts.filter(
    ({ host, server, duty, reason }) =>
      duty !== "allocated" &&
      reason === null &&
      server.state === "Ready" &&
      host.pulse?.linked &&
      !host.terminating,
  );
  const givenUp = drafts.filter(({ duty, reason }) => duty === "allocated" && reason === "surplus");
  for (const draft of [...givenUp, ...pool.filter(({ server }) => !server.outdated)]) {
    if (isShort()) Object.assign(draft, { duty: "allocated", reason: null });
  }
  if (!isShort()) return false;

  // While no current server is to be had, an outdated one beats turning players away.
  const serving = (): Draft[] => drafts.filter(({ host, duty }) => duty === "allocated" && !isDraining(host));
  for (const draft of pool.filter(({ server }) => server.outdated)) {
    if (!need.isMetBy(serving(), need.forNewRooms))
      Object.assign(draft, { duty: "allocated", reason: "outdated" });
  }
  return true;
}

/** Drains the least-loaded host once the rest have long been enough. Returns whether they are. */
function shedSurplus({ settings, surplusMs }: SupplyFacts, drafts: readonly Draft[], need: Need): boolean {
  const [spare, ...rest] = staying(drafts).toSorted((one, other) => one.host.load - other.host.load);
  if (!spare || !need.isMetBy(rest, need.forAll + spare.host.load)) return false;

  const { giveBackAfterSeconds, packRooms, packAfterSeconds } = settings.kubernetes;
  const isDue = isEmpty(spare.host)
    ? surplusMs >= giveBackAfterSeconds * 1000
    : packRooms && surplusMs >= packAfterSeconds * 1000;
  const isQuiet = drafts.every(
    ({ host, reason }) => reason === null || (isDraining(host) && host.drain?.blockedBy),
  );
  if (isDue && isQuiet) spare.reason = "surplus";
  return true;
}

function rolloutOf({ generation, servers, ceiling }: Cluster, isShort: boolean): Rollout {
  const all = [...servers.values()];
  const isUp = ({ state }: Server): boolean => state === "Ready" || state === "Allocated";
  const pending = all.filter((server) => !server.outdated && !isUp(server) && server.state !== "Shutdown");
  const causes = [
    ceiling !== null && `the Fleet is at its ceiling of ${ceiling} replicas`,
    pending.length > 0 &&
      `new GameServers are not Ready (${[...new Set(pending.map(({ state }) => state))].toSorted().join(", ")})`,
  ];
  return {
    generation,
    currentHosts: all.filter((server) => !server.outdated && isUp(server)).length,
    outdatedHosts: all.filter((server) => server.outdated).length,
    shortage: isShort ? causes.filter(Boolean).join(", and ") || "waiting for the Fleet to grow" : null,
  };
}

function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
