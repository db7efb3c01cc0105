import type { Phase } from "../../protocol/context.js";
import type { MatchHistory } from "../../protocol/rest.js";
import { CHECKPOINT_MS, type Build } from "../../runtime/link/messages.js";
import { MAX_PLAYERS_PER_ROOM, type PlayerStatus, type RoomSpec } from "../../runtime/link/room-status.js";
import { canSleep, keepsSeats } from "../../runtime/room-rules.js";
import type { Context } from "../core/context.js";
import { arrivingAt, orphanedAt, ownedBy, type StandbyHost } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import type { IndexEntry } from "../store/store.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";
import { withoutDetails } from "../tickets/player-details.js";
import { players, PUBLIC_QUOTA } from "../tickets/ticket.js";
import { seatsLeft } from "./roles.js";
import {
  decodeState,
  encodeState,
  ownerOf,
  parkingOf,
  silenceOf,
  targetOf,
  type RoomState,
  type State,
  type StoredState,
} from "./room-state.js";

export interface Member {
  readonly playerId: string;
  readonly team: number;
  readonly role?: string;
  readonly ticketId: string | null;
  /** The newest generation that was put in a join token. */
  readonly generation: number;
  readonly presence: PlayerStatus["presence"];
  readonly graceEndsAt: number | null;
  /** For a player who came after the room began. `deadline` is set until the host has a seat ready. */
  readonly late?: { readonly name: string; readonly generation: number; readonly deadline: number | null };
  readonly kicked?: true;
  readonly hasTurn?: boolean;
  /** The contract that the player came with, if it is not that of the room's build. */
  readonly viewVersion?: string;
  /** A latecomer's, in case the room is restored from before their invitation. As JSON text. */
  readonly data?: string;
  readonly claims?: string;
  /** In a room that is backfilled. */
  readonly avoid?: readonly string[];
}

export interface Seating {
  readonly phase: Phase;
  readonly playingSince: number | null;
  /** By team, the bots whose seats belong to no player. */
  readonly bots: readonly number[];
}

/** A room that may be what brings its hosts down. It runs on trial until it is cleared or voided. */
export interface Suspicion {
  /** Hosts that were lost soon after they took it. */
  readonly crashes: number;
  /** Those of the crashes in which the host ran no other suspect. */
  readonly loneCrashes: number;
  /** Hosts that went silent while loading it, with no other suspect. They may only have lost their link. */
  readonly silencedHosts: readonly string[];
  /** How long it must run to be cleared. */
  readonly trialMs: number;
  /** No other suspect has shared the host of its present trial. */
  readonly isAlone: boolean;
}

/** The host that is to keep a room's journal. While it is in the record, it may take the room over. */
export interface RoomStandby extends Omit<StandbyHost, "isLinked"> {
  /** Names this choice, and the reservation of its takeover. */
  readonly id: string;
  /** It holds only for this epoch, since a replica of release 0.1 leaves it in the record. */
  readonly epoch: number;
  /** Hosts that the owner could not use. */
  readonly tried: readonly string[];
  /** The next standby, which is sent the room too. It can take the room over only once it has been put in this one's place. */
  readonly successor?: RoomStandby;
}

export interface RoomRecord<Current extends RoomState = RoomState> {
  readonly spec: RoomSpec;
  readonly state: Current;
  /** Rises with each change of owner. Work that a host sends under an older epoch is refused. */
  readonly epoch: number;
  /** The build of the host that last ran the room, and so of its checkpoint. */
  readonly build: Build;
  /** A player has heard the room lately, so reports of silence are ignored until this time. */
  readonly trustedUntil: number;
  /** The last restore after a crash, of the host `from`. Only replicas of release 0.1 read `failures`. */
  readonly restored: { readonly at: number; readonly failures: number; readonly from?: string } | null;
  readonly suspicion?: Suspicion | null;
  /** Read it with `standbyOf`. */
  readonly standby?: RoomStandby | null;
  /** Read it with `historyOf`. Absent until the room first changes hosts. */
  readonly history?: MatchHistory;
  /** For a large checkpoint, the power of two that its size is under. Otherwise 0 or absent. */
  readonly checkpointSize?: number;
  readonly members: readonly Member[];
  /** As its host last reported; null before that, and in a rated room, which takes nobody new. */
  readonly seating: Seating | null;
  /** Its result is stored, and its players are free. */
  readonly finished: boolean;
  /** A drain's deadline has passed. */
  readonly closing: boolean;
  /** Its build has been rejected, and the previous one cannot load it as it stands. */
  readonly recalled?: boolean;
  /** Until this time nothing is decided about the room, because another host may yet report a newer copy. */
  readonly holdUntil: number;
  /** Moves or restores that failed in a row, and when the next may begin. */
  readonly failures: number;
  readonly retryAt: number;
  /** Moves in a row whose target could not load it, or went silent while it did. */
  readonly failedMoves?: number;
  /** Absent from the rooms of release 0.1. */
  readonly createdAt?: number;
  /** For a room that can sleep: when the archive last had a copy of it. */
  readonly copiedAt?: number;
  /** Versions whose hosts could not load it. */
  readonly refusedBy: readonly string[];
  /** The record as it was read. Writing over it keeps the fields of other releases, and their order. */
  readonly stored: object;
}

export type RoomIn<Kind extends RoomState["kind"]> = RoomRecord<State<Kind>>;
export type OwnedRoom = RoomIn<"running" | "moving">;
export type ReservedRoom = RoomIn<"starting" | "moving" | "restoring">;
type StoredRoom = Omit<RoomRecord, "state" | "stored"> & StoredState;

/** What it takes to change a room, and to log and count the change. */
export type RoomContext = Pick<
  Context,
  "archive" | "clock" | "settings" | "logger" | "metrics" | "sendWebhook"
>;

const SMALL_CHECKPOINT_BYTES = 32 * 1024;
/** A room's checkpoints count as stopped after this long. */
export const LIFE_SIGN_MS = 2 * CHECKPOINT_MS;
/** Long enough for a host or a player to give up on a dead replica, and reach another. */
export const RECONNECT_MS = 15_000;

/** How soon a room that was put to sleep because it could not run is tried again, if no player asks for it. */
export const RETRY_WAKE_MS = 60_000;
/** If builds have refused it, it is tried only on another, which is looked for this often. */
export const BLOCKED_WAKE_MS = 15 * 60_000;

export const ALL_ROOMS = "rooms";
export const PARKED_ROOMS = "parked-rooms";
export const SILENT_ROOMS = "doubted-rooms";
export const SUSPECTED_ROOMS = "suspected-rooms";
export const RESERVATION_DEADLINES = "arrival-deadlines";
export const INVITATION_DEADLINES = "invitation-deadlines";
export const BACKFILL_ROOMS = "backfill-rooms";
export const PUBLIC_ROOMS = "public-rooms";
export const RETIRED_ROOMS = "retired-rooms";
/** The rooms that can sleep and are awake, by `copiedAt`. */
export const AWAKE_ROOMS = "awake-rooms";
export const seatsKeptFor = (playerId: string): string => `seats:${playerId}`;
export const roomWithKey = (playlist: string, key: string): string => `key:${playlist}:${key}`;
export const rooms = new Table<RoomRecord>({
  name: "room",
  format: 1,
  codec: { decode: decodeRoom, encode: encodeRoom },
  entries(member, room) {
    const { spec } = room;
    const [owner, target, parking] = [ownerOf(room), targetOf(room), parkingOf(room)];
    const entries: IndexEntry[] = [{ index: ALL_ROOMS, member, score: 0 }];
    if (owner) entries.push({ index: ownedBy(owner.hostId), member, score: 0, weight: spec.load });
    if (target) {
      entries.push({ index: arrivingAt(target.hostId), member, score: 0, weight: spec.load });
      entries.push({ index: RESERVATION_DEADLINES, member, score: target.deadline });
    }
    if (parking) {
      const index = parking.sleep ? RETIRED_ROOMS : PARKED_ROOMS;
      entries.push({ index, member, score: parking.since, weight: spec.load });
    }
    if (!room.finished) entries.push(...lastingEntries(member, room));
    const standby = parking && standbyOf(room);
    if (standby) entries.push({ index: orphanedAt(standby.hostId), member, score: 0 });
    if (silenceOf(room)) entries.push({ index: SILENT_ROOMS, member, score: 0 });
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
export const checkpoints = new Table<{
  readonly bytes: Uint8Array;
  readonly journal?: Uint8Array;
  /** The owner played on after the journal's end. */
  readonly isPartial?: boolean;
}>({ name: "checkpoint", format: 1 });
/** Written with each checkpoint, and at a change of owner to cover the wait for the new owner's first. */
export type LifeSign = true | { readonly grantedAt: number };
/** Expires when a room's checkpoints stop, by the store's clock, which all replicas share. */
export const lifeSigns = new Table<LifeSign>({ name: "alive", format: 1 });
export const publicQuotaGuards = new Table<true>({ name: "public-quota", format: 1 });

function lastingEntries(member: string, room: RoomRecord): IndexEntry[] {
  const { spec, copiedAt = room.createdAt ?? 0 } = room;
  const indexes = isStarting(room) ? [] : keptMembers(room).map(({ playerId }) => seatsKeptFor(playerId));
  if (spec.key !== undefined) indexes.push(roomWithKey(spec.playlist, spec.key));
  const entries = indexes.map((index) => ({ index, member, score: 0 }));
  return canSleep(spec) ? [...entries, { index: AWAKE_ROOMS, member, score: copiedAt }] : entries;
}

/** The members whose seats wait for them however long they are away. */
export function keptMembers({ spec, members }: Pick<RoomRecord, "spec" | "members">): Member[] {
  return keepsSeats(spec) ? members.filter((member) => member.presence !== "gone" && !isInvited(member)) : [];
}

/** Whether the archive has a row for it, or will have. */
export function isLasting(spec: RoomSpec): boolean {
  return spec.key !== undefined || canSleep(spec);
}

export function nameOf({ spec }: Pick<RoomRecord, "spec">, { playerId, late }: Member): string {
  return (late ?? spec.players.find((each) => each.playerId === playerId))?.name ?? "";
}

function decodeRoom(stored: StoredRoom): RoomRecord {
  const { owner, arrival, parked, doubt, unready, ...rest } = stored;
  return { ...rest, state: decodeState({ owner, arrival, parked, doubt, unready }), stored };
}

function encodeRoom({ state, stored, ...rest }: RoomRecord): StoredRoom {
  return { ...stored, ...rest, ...encodeState(state) };
}

export function isIn<Kind extends RoomState["kind"]>(
  room: RoomRecord,
  ...kinds: Kind[]
): room is RoomIn<Kind> {
  return kinds.some((kind) => kind === room.state.kind);
}

export function isOwnedBy(room: RoomRecord, hostId: string): room is OwnedRoom {
  return ownerOf(room)?.hostId === hostId;
}

export function isReservedAt(room: RoomRecord, hostId: string): room is ReservedRoom {
  return targetOf(room)?.hostId === hostId;
}

export function standbyOf({ standby, epoch }: RoomRecord): RoomStandby | null {
  return standby?.epoch === epoch ? standby : null;
}

/** What is left when the standby is given up. */
export function successorOf(room: RoomRecord): RoomStandby | null {
  return standbyOf(room)?.successor ?? null;
}

export function historyOf({ history, build }: RoomRecord): MatchHistory {
  return history ?? { builds: [build.version], moves: 0, takeovers: 0, rewinds: 0 };
}

export function isStarting(room: RoomRecord): boolean {
  return isIn(room, "new", "starting");
}

/** A latecomer whose ticket still waits for the host. */
export function isInvited({ late }: Member): boolean {
  return late !== undefined && late.deadline !== null;
}

/** When a suspect that is running will have run for long enough. */
export function trialEndOf(room: RoomRecord): number {
  const { restored, suspicion } = room;
  return ownerOf(room) && suspicion ? (restored?.at ?? 0) + suspicion.trialMs : Number.MAX_SAFE_INTEGER;
}

/** Rounded, so that a room's record need not be rewritten with each checkpoint. */
export function checkpointSizeOf(bytes: Uint8Array | null): number {
  return bytes && bytes.length > SMALL_CHECKPOINT_BYTES ? 2 ** Math.ceil(Math.log2(bytes.length)) : 0;
}

export function newRoom(
  spec: RoomSpec,
  build: Build,
  members: Member[],
  unready: string[] = [],
): RoomIn<"new"> {
  const room = decodeRoom({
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
    unready,
    seating: null,
    finished: false,
    closing: false,
    holdUntil: 0,
    failures: 0,
    retryAt: 0,
    refusedBy: [],
  });
  return room as RoomIn<"new">;
}

export interface TeamVacancy {
  /** Seats that no player holds. */
  readonly free: number;
  /** Those of them that no bot drives. */
  readonly open: number;
  /** The role of each seat that no player holds, in a room with roles. */
  readonly roles?: readonly string[];
}

/** By team; empty for a room that takes nobody new. */
export function vacanciesOf({ spec, build, seating, members, finished, closing }: RoomRecord): TeamVacancy[] {
  if (!seating || spec.rated || finished || closing || seating.phase === "finished") return [];
  if (seating.phase === "playing" && !spec.rules.joinInProgress) return [];
  // A host of release 0.1 cannot forget the players who have left.
  const unnamed = MAX_PLAYERS_PER_ROOM - (build.lasts ? 0 : members.length);
  const held = seating.bots.map((): Member["role"][] => []);
  for (const { team, role, presence } of members) if (presence !== "gone") held[team]?.push(role);
  return seating.bots.map((bots, team) => {
    const free = Math.min(unnamed, spec.teamSize - held[team]!.length);
    return { free, open: Math.max(0, free - bots), roles: spec.roles && seatsLeft(spec.roles, held[team]!) };
  });
}

export function wantsBackfill(room: RoomRecord): room is RoomIn<"running"> {
  if (room.spec.access !== "backfill" || !isIn(room, "running") || room.state.silence) return false;
  return vacanciesOf(room).some(({ free }) => free > 0);
}

/** Writes a change, and tells every host that had or has a part in the room. */
export function saveRoom(tx: Transaction, room: RoomRecord, change: Partial<RoomRecord>): RoomRecord {
  const changed = { ...room, ...change };
  if (change.members) changed.members = change.members.map(trimmedIfGone);
  tx.put(rooms, room.spec.id, changed);
  notifyHosts(tx, room);
  notifyHosts(tx, changed);
  const [before, after] = [hostsOf(room), hostsOf(changed)];
  // The matcher made the reservation of a starting room, and needs no notice of it.
  for (const hostId of isStarting(changed) ? [] : [...before, ...after])
    if (before.includes(hostId) !== after.includes(hostId)) tx.notify(channels.capacity, hostId);
  if (wantsBackfill(room) || wantsBackfill(changed)) tx.notify(channels.vacancies, room.spec.id);
  if (keepsPlayersWaiting(room) && !keepsPlayersWaiting(changed)) notifyMembers(tx, room);
  return changed;
}

/** A player who has left stays in the record, but what they brought need not. */
function trimmedIfGone(member: Member): Member {
  return member.presence === "gone" && (member.data ?? member.claims ?? member.avoid)
    ? withoutDetails(member)
    : member;
}

export async function deleteRoom(tx: Transaction, room: RoomRecord): Promise<void> {
  const roomId = room.spec.id;
  await deleteClaims(tx, roomId, room.members);
  tx.delete(rooms, roomId);
  tx.delete(checkpoints, roomId);
  tx.delete(lifeSigns, roomId);
  if (keepsPlayersWaiting(room)) notifyMembers(tx, room);
  notifyHosts(tx, room);
  if (wantsBackfill(room)) tx.notify(channels.vacancies, roomId);
  for (const hostId of hostsOf(room)) tx.notify(channels.capacity, hostId);
}

export async function deleteClaims(
  tx: Transaction,
  roomId: string,
  members: readonly Member[],
): Promise<void> {
  const playerIds = members.map((member) => member.playerId);
  const claims = await tx.peekMany(players, playerIds);
  playerIds.forEach((playerId, position) => {
    if (claims[position]?.roomId === roomId) tx.delete(players, playerId);
  });
}

/** The players of a silent or parked room hold a request open until the room is back or gone. */
export function keepsPlayersWaiting(room: RoomRecord): boolean {
  return Boolean(silenceOf(room) ?? parkingOf(room));
}

/** The hosts whose capacity the room takes. */
function hostsOf(room: RoomRecord): string[] {
  return [ownerOf(room), targetOf(room)].flatMap((place) => place?.hostId ?? []);
}

function notifyHosts(tx: Transaction, room: RoomRecord): void {
  const [owner, target] = [ownerOf(room), targetOf(room)];
  if (owner) tx.notify(channels.host(owner.hostId), room.spec.id);
  if (target?.loadable) tx.notify(channels.host(target.hostId), room.spec.id);
  const standby = !owner && standbyOf(room);
  if (standby) tx.notify(channels.host(standby.hostId), room.spec.id);
}

export function notifyMembers(tx: Transaction, { members }: RoomRecord): void {
  for (const { playerId } of members) tx.notify(channels.players, playerId);
}
