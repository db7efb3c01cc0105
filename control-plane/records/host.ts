import type { Build, HostStatus } from "../../runtime/link/messages.js";
import { Table } from "../store/table.js";

export interface Drain {
  /** `operator`, or the platform's trigger. */
  readonly reason: string;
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

export const hosts = new Table<HostRecord>({
  name: "host",
  format: 1,
  entries: (id) => [{ index: ALL_HOSTS, member: id, score: 0 }],
});
export const links = new Table<LinkRecord>({ name: "link", format: 1 });
export const pulses = new Table<Pulse>({ name: "pulse", format: 1 });
