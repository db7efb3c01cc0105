import type { ApiErrorCode } from "./errors.js";

/** RFC 9457. */
export interface Problem {
  readonly type: string;
  readonly title: string;
  readonly status: number;
  readonly detail: string;
  readonly code: ApiErrorCode;
}

export interface Guest {
  readonly playerId: string;
  readonly token: string;
}

export interface Assignment {
  readonly roomId: string;
  readonly url: string;
  readonly token: string;
}

export interface Ticket {
  readonly id: string;
  readonly status: "searching" | "matched" | "cancelled" | "expired";
  readonly playlist: string;
  readonly waitedSeconds: number;
  readonly playersFound: number;
  readonly playersNeeded: number;
  /** Present while the ticket is matched and its seat can be taken. */
  readonly assignment?: Assignment;
}

export interface RejoinableRoom {
  readonly roomId: string;
  readonly playlist: string;
  /** Null while the player counts as connected or has yet to arrive. */
  readonly graceSecondsLeft: number | null;
}

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Pass as `?after=` for the next page; null on the last. */
  readonly next: string | null;
}

export const HOST_STATES = ["starting", "ready", "full", "draining", "drained", "lost"] as const;

export interface HostListing {
  readonly id: string;
  readonly state: (typeof HOST_STATES)[number];
  readonly rooms: number;
  readonly load: number;
  readonly capacity: number;
  readonly players: number;
  readonly version: string;
  readonly url: string;
  /** Set from the request on. Until its rooms have somewhere to go, the host keeps serving. */
  readonly drain: {
    readonly reason: string;
    readonly started: boolean;
    readonly blockedBy: string | null;
    /** Until rooms that cannot move are closed; null before the start. */
    readonly secondsLeft: number | null;
  } | null;
}

export interface QueueListing {
  readonly playlist: string;
  readonly waiting: number;
}

export interface Rollout {
  /** The Fleet's `metadata.generation` that these figures rest on. */
  readonly generation: number;
  /** Ready or Allocated GameServers of the Fleet's present template. */
  readonly currentHosts: number;
  readonly outdatedHosts: number;
  /** Why no more hosts can be allocated, while more are needed. */
  readonly shortage: string | null;
}
