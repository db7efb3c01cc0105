import type { Phase } from "../../protocol/game.js";
import type { Build } from "../../runtime/link/messages.js";
import { MAX_PLAYERS_PER_ROOM, type PlayerStatus, type RoomSpec } from "../../runtime/link/room-status.js";
import { arrivingAt, ownedBy } from "../fleet/host.js";
import type { IndexEntry } from "../store/store.js";
import { Table } from "../store/table.js";
import { PUBLIC_QUOTA } from "../tickets/ticket.js";

/** A copy of a room on a host, named by the arrival that put it there. */
export interface Place {
  readonly arrivalId: string;
  readonly hostId: string;
  readonly url: string;
  readonly build: Build;
}

/** A reservation: the room is on its way to this host. */
export interface Arrival extends Place {
  /** False while a move waits for its source to freeze and export, or a new room for its ready check. */
  readonly loadable: boolean;
  readonly deadline: number;
}

export interface Member {
  readonly playerId: string;
  readonly team: number;
  readonly ticketId: string | null;
  /** The newest that was put in a token. */
  readonly generation: number;
  readonly presence: PlayerStatus["presence"];
  readonly graceEndsAt: number | null;
  /** Of one who came after the room began. `deadline` is set until the host has a seat ready. */
  readonly late?: { readonly name: string; readonly generation: number; readonly deadline: number | null };
  readonly kicked?: true;
}

export interface Seating {
  readonly phase: Phase;
  readonly playingSince: number | null;
  /** By team, the bots whose seats belong to no player. */
  readonly bots: readonly number[];
}

/** A started room that has no owner, and waits in the store for one. */
export interface Parking {
  readonly since: number;
  /** Its checkpoint is older than what its players saw. */
  readonly rewound: boolean;
  readonly hasCheckpoint: boolean;
  readonly from: Place;
  /** How often the game has thrown while loading it since. */
  readonly failedLoads?: number;
  /** How many hosts have been asked since, and have not taken it for any reason but a lack of room. */
  readonly attempts?: number;
}

/** A room that may be what brings its hosts down. It runs on trial until it is cleared or voided. */
export interface Suspicion {
  /** Hosts that were lost soon after they took it. */
  readonly crashes: number;
  /** Those of them that ran no other suspect. */
  readonly loneCrashes: number;
  /** Hosts that went silent while loading it, with no other suspect. They may only have lost their link. */
  readonly silencedHosts: readonly string[];
  /** How long it must run to be cleared. */
  readonly trialMs: number;
  /** No other suspect has shared the host of its present trial. */
  readonly isAlone: boolean;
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
  /** The last restore after a crash. Only replicas of release 0.1 read `failures`. */
  readonly restored: { readonly at: number; readonly failures: number } | null;
  readonly suspicion?: Suspicion | null;
  /** For a large checkpoint, the power of two that its size is under. Otherwise 0 or absent. */
  readonly checkpointSize?: number;
  readonly members: readonly Member[];
  /** Members who have yet to accept its ready check. */
  readonly unready: readonly string[];
  /** As its host last reported; null before that, and in a rated room, which takes nobody new. */
  readonly seating: Seating | null;
  /** Its result is stored, and its players are free. */
  readonly finished: boolean;
  /** A drain's deadline has passed. */
  readonly closing: boolean;
  /** Until then nothing is decided about it, because another host may yet report a newer copy. */
  readonly holdUntil: number;
  /** Arrivals that failed in a row, and when the next may begin. */
  readonly failures: number;
  readonly retryAt: number;
  /** Moves in a row whose target could not load it, or went silent while it did. */
  readonly failedMoves?: number;
  /** Versions whose hosts could not load it. */
  readonly refusedBy: readonly string[];
}

export interface CheckpointRecord {
  readonly bytes: Uint8Array;
}

const SMALL_CHECKPOINT_BYTES = 32 * 1024;

export const ALL_ROOMS = "rooms";
export const PARKED_ROOMS = "parked-rooms";
export const DOUBTED_ROOMS = "doubted-rooms";
export const SUSPECTED_ROOMS = "suspected-rooms";
export const ARRIVAL_DEADLINES = "arrival-deadlines";
export const INVITATION_DEADLINES = "invitation-deadlines";
export const BACKFILL_ROOMS = "backfill-rooms";
export const PUBLIC_ROOMS = "public-rooms";
export const rooms = new Table<RoomRecord>({
  name: "room",
  format: 1,
  entries(member, room) {
    const { spec, owner, arrival, parked, doubt } = room;
    const entries: IndexEntry[] = [{ index: ALL_ROOMS, member, score: 0 }];
    if (owner) entries.push({ index: ownedBy(owner.hostId), member, score: 0, weight: spec.load });
    if (arrival) {
      entries.push({ index: arrivingAt(arrival.hostId), member, score: 0, weight: spec.load });
      entries.push({ index: ARRIVAL_DEADLINES, member, score: arrival.deadline });
    }
    if (parked) entries.push({ index: PARKED_ROOMS, member, score: parked.since, weight: spec.load });
    if (doubt) entries.push({ index: DOUBTED_ROOMS, member, score: 0 });
    if (room.suspicion) entries.push({ index: SUSPECTED_ROOMS, member, score: trialEndOf(room) });
    if (wantsBackfill(room)) entries.push({ index: BACKFILL_ROOMS, member, score: 0 });
    const deadlines = room.members.flatMap(({ late }) => late?.deadline ?? []);
    if (deadlines.length > 0)
      entries.push({ index: INVITATION_DEADLINES, member, score: Math.min(...deadlines) });
    if (spec.access === "public" && !room.finished) {
      entries.push({ index: PUBLIC_QUOTA, member, score: 0 });
      if (!isStarting(room)) entries.push({ index: PUBLIC_ROOMS, member, score: 0 });
    }
    return entries;
  },
});
export const checkpoints = new Table<CheckpointRecord>({ name: "checkpoint", format: 1 });
/** From a checkpoint, or from a change of owner that none has followed yet. */
export type LifeSign = true | { readonly grantedAt: number };
/** Expires when a room's checkpoints stop, by the store's clock, which all replicas share. */
export const lifeSigns = new Table<LifeSign>({ name: "alive", format: 1 });

export const publicQuotaGuards = new Table<true>({ name: "public-quota", format: 1 });

/** A latecomer whose ticket still waits for the host. */
export function isInvited({ late }: Member): boolean {
  return late !== undefined && late.deadline !== null;
}

/** When a suspect that is running will have run for long enough. */
export function trialEndOf({ owner, restored, suspicion }: RoomRecord): number {
  return owner && suspicion ? (restored?.at ?? 0) + suspicion.trialMs : Number.MAX_SAFE_INTEGER;
}

/** Changes seldom, so that a room's record need not be rewritten with each checkpoint. */
export function checkpointSizeOf(bytes: Uint8Array | null): number {
  return bytes && bytes.length > SMALL_CHECKPOINT_BYTES ? 2 ** Math.ceil(Math.log2(bytes.length)) : 0;
}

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
    unready: [],
    seating: null,
    finished: false,
    closing: false,
    holdUntil: 0,
    failures: 0,
    retryAt: 0,
    refusedBy: [],
  };
}

export interface TeamVacancy {
  /** Seats that no player holds. */
  readonly free: number;
  /** Those of them that no bot drives. */
  readonly open: number;
}

/** By team; empty for a room that takes nobody new. */
export function vacanciesOf({ spec, seating, members, finished, closing }: RoomRecord): TeamVacancy[] {
  if (!seating || spec.rated || finished || closing || seating.phase === "finished") return [];
  if (seating.phase === "playing" && !spec.rules.joinInProgress) return [];
  // A room remembers everyone who was ever in it.
  const unnamed = MAX_PLAYERS_PER_ROOM - members.length;
  const held = new Map<number, number>();
  for (const { team, presence } of members)
    if (presence !== "gone") held.set(team, (held.get(team) ?? 0) + 1);
  return seating.bots.map((bots, team) => {
    const free = Math.min(unnamed, spec.teamSize - (held.get(team) ?? 0));
    return { free, open: Math.max(0, free - bots) };
  });
}

export function wantsBackfill(room: RoomRecord): boolean {
  if (room.spec.access !== "backfill" || !room.owner || room.arrival || room.doubt) return false;
  return vacanciesOf(room).some(({ free }) => free > 0);
}

/** Where a party goes: open seats before bots' seats, then the team that is shortest of players. */
export function bestTeam(
  teams: readonly TeamVacancy[],
  partySize: number,
): { team: number; rank: number } | undefined {
  let best: { team: number; rank: number } | undefined;
  for (const [team, { free, open }] of teams.entries()) {
    const rank = (open >= partySize ? 0 : MAX_PLAYERS_PER_ROOM) - free;
    if (free >= partySize && (!best || rank < best.rank)) best = { team, rank };
  }
  return best;
}
