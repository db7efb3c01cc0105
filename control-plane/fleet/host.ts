import type { Rollout } from "../../protocol/rest.js";
import type { Build, Duty, HostStatus } from "../../runtime/link/messages.js";
import { Table } from "../store/table.js";

/** All but the first two come from the fleet controller. */
export type DrainReason =
  "operator" | "terminating" | "deleted" | "annotation" | "cordon" | "taint" | "outdated" | "surplus";

export interface Drain {
  readonly reason: DrainReason;
  readonly requestedAt: number;
  /** Null until the drain starts, which waits for its rooms to have somewhere to go. */
  readonly deadline: number | null;
  readonly blockedBy: string | null;
}

/** Whoever takes capacity rewrites this record, so that two takers cannot both win. */
export interface HostRecord {
  readonly id: string;
  readonly url: string;
  readonly capacity: number;
  readonly build: Build;
  readonly ready: boolean;
  readonly terminating: boolean;
  readonly drain: Drain | null;
  /** What the fleet controller wants of it; null where there is none, or it has yet to say. */
  readonly duty: Duty | null;
  /** When the leader first found it silent. */
  readonly lostAt: number | null;
}

/** The one link that may speak for a host. */
export interface LinkRecord {
  readonly incarnation: string;
  readonly attempt: number;
}

/** A host's lease: it expires unless heartbeats renew it. */
export interface Pulse {
  readonly linked: boolean;
  readonly status: HostStatus;
}

export const ALL_HOSTS = "hosts";
/** Hosts that take rooms or may come to, and those of them that have this view version. */
export const SERVING = "serving";
export const servingView = (viewVersion: string): string => `serving:${viewVersion}`;
/** Hosts that drain, or have been asked to. */
export const LEAVING_HOSTS = "leaving-hosts";
export const THE_FLEET = "fleet";

export function isDraining(host: HostRecord): boolean {
  return host.terminating || (host.drain?.deadline ?? null) !== null;
}

export const hosts = new Table<HostRecord>({
  name: "host",
  format: 1,
  entries(member, host) {
    const serving =
      isDraining(host) || host.lostAt !== null ? [] : [SERVING, servingView(host.build.viewVersion)];
    const leaving = host.terminating || host.drain ? [LEAVING_HOSTS] : [];
    return [ALL_HOSTS, ...serving, ...leaving].map((index) => ({ index, member, score: 0 }));
  },
});
export const links = new Table<LinkRecord>({ name: "link", format: 1 });
export const pulses = new Table<Pulse>({ name: "pulse", format: 1 });
/** The fleet controller's last word on the Fleet. It expires if the controller stops. */
export const rollouts = new Table<Rollout>({ name: "rollout", format: 1 });
/** The hosts whose GameServers wait, Ready, in the Fleet's pool. Also the controller's word. */
export const spareHosts = new Table<readonly string[]>({ name: "spare-hosts", format: 1 });

/** These two are weighted by load, so their tallies are what a host has taken. */
export const ownedBy = (hostId: string): string => `owned:${hostId}`;
export const arrivingAt = (hostId: string): string => `arriving:${hostId}`;
