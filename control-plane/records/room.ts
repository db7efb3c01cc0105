import type { Build } from "../../runtime/link/messages.js";
import type { PlayerStatus, RoomResult, RoomSpec } from "../../runtime/link/room-status.js";
import type { IndexEntry } from "../store/store.js";
import { Table } from "../store/table.js";

/** A copy of a room on a host, named by the arrival that put it there. */
export interface Place {
  readonly arrivalId: string;
  readonly hostId: string;
  readonly url: string;
  readonly build: Build;
}

/** A reservation: the room is on its way to this host. */
export interface Arrival extends Place {
  /** False while a move waits for its source to freeze and export. */
  readonly loadable: boolean;
  readonly deadline: number;
}

export interface Member {
  readonly playerId: string;
  readonly ticketId: string | null;
  /** The newest that was put in a token. */
  readonly generation: number;
  readonly presence: PlayerStatus["presence"];
  readonly graceEndsAt: number | null;
}

/** A started room that has no owner, and waits in the store for one. */
export interface Parking {
  readonly since: number;
  /** Its checkpoint is older than what its players saw. */
  readonly rewound: boolean;
  readonly hasCheckpoint: boolean;
  readonly from: Place;
}

/** Players say that the room is silent, and its host gives no sign of life. */
export interface Doubt {
  readonly silent: readonly string[];
  readonly reportedAt: number;
  /** When the other players were asked whether they hear it. */
  readonly askedAt: number | null;
}

/** A room with neither `owner` nor `parked` is starting. */
export interface RoomRecord {
  readonly spec: RoomSpec;
  readonly epoch: number;
  /** Of the host that last ran it, and so of its checkpoint. */
  readonly build: Build;
  readonly owner: Place | null;
  readonly arrival: Arrival | null;
  readonly parked: Parking | null;
  readonly doubt: Doubt | null;
  /** A player has heard it lately, so until then reports of silence are not looked into. */
  readonly trustedUntil: number;
  /** The last restore after a crash, and how many had failed before it. */
  readonly restored: { readonly at: number; readonly failures: number } | null;
  readonly members: readonly Member[];
  /** Its result is stored, and its players are free. */
  readonly finished: boolean;
  /** A drain's deadline has passed. */
  readonly closing: boolean;
  /** Until then nothing is decided about it, because another host may yet report a newer copy. */
  readonly holdUntil: number;
  /** Arrivals that failed in a row, and when the next may begin. */
  readonly failures: number;
  readonly retryAt: number;
  /** Versions whose hosts could not load it. */
  readonly refusedBy: readonly string[];
}

export interface ResultRecord extends RoomResult {
  readonly roomId: string;
  readonly playlist: string;
  readonly recordedAt: number;
}

export interface CheckpointRecord {
  readonly bytes: Uint8Array;
}

export const ALL_ROOMS = "rooms";
export const PARKED_ROOMS = "parked-rooms";
export const DOUBTED_ROOMS = "doubted-rooms";
export const ARRIVAL_DEADLINES = "arrival-deadlines";
/** These two are weighted by load, so their tallies are what a host has taken. */
export const ownedBy = (hostId: string): string => `owned:${hostId}`;
export const arrivingAt = (hostId: string): string => `arriving:${hostId}`;

export const rooms = new Table<RoomRecord>({
  name: "room",
  format: 1,
  entries(member, { spec, owner, arrival, parked, doubt }) {
    const entries: IndexEntry[] = [{ index: ALL_ROOMS, member, score: 0 }];
    if (owner) entries.push({ index: ownedBy(owner.hostId), member, score: 0, weight: spec.load });
    if (arrival) {
      entries.push({ index: arrivingAt(arrival.hostId), member, score: 0, weight: spec.load });
      entries.push({ index: ARRIVAL_DEADLINES, member, score: arrival.deadline });
    }
    if (parked) entries.push({ index: PARKED_ROOMS, member, score: parked.since, weight: spec.load });
    if (doubt) entries.push({ index: DOUBTED_ROOMS, member, score: 0 });
    return entries;
  },
});
export const results = new Table<ResultRecord>({ name: "result", format: 1 });
export const checkpoints = new Table<CheckpointRecord>({ name: "checkpoint", format: 1 });
/** Expires when a room's checkpoints stop, by the store's clock, which all replicas share. */
export const lifeSigns = new Table<true>({ name: "alive", format: 1 });

export function isStarting(room: RoomRecord): boolean {
  return !room.owner && !room.parked;
}

export function newRoom(spec: RoomSpec, build: Build, members: readonly Member[]): RoomRecord {
  return {
    spec,
    epoch: 0,
    build,
    owner: null,
    arrival: null,
    parked: null,
    doubt: null,
    trustedUntil: 0,
    restored: null,
    members,
    finished: false,
    closing: false,
    holdUntil: 0,
    failures: 0,
    retryAt: 0,
    refusedBy: [],
  };
}
