import type { MatchHistory } from "../../protocol/rest.js";
import type { Build } from "../../runtime/link/messages.js";
import { withoutPlayerData } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { retryDelayMs } from "../core/loop.js";
import type { AbortCause } from "../core/metrics.js";
import { addressOf, hosts, type HostView } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { confirmTickets, requeueTickets } from "../tickets/ticket.js";
import { expireUnready } from "./ready-check.js";
import { membersUnder, servesRoom } from "./room-contracts.js";
import {
  committed,
  exported,
  moveAborted,
  ownerOf,
  parkingOf,
  reserved,
  restoreAborted,
} from "./room-state.js";
import {
  checkpoints,
  checkpointSizeOf,
  deleteRoom,
  historyOf,
  lifeSigns,
  RECONNECT_MS,
  saveRoom,
  type ReservedRoom,
  type RoomContext,
  type RoomIn,
  type RoomRecord,
} from "./room.js";
import { suspicionAfterSilence } from "./suspicion.js";

/*
 * A move takes a running room from one host to another. After each step, plan-room.ts works out the next.
 *
 * 1. `reserve` holds capacity on the target. The source is told `move`, and freezes the room.
 * 2. `storeExport` keeps the frozen room as its checkpoint. The target is told `prepare`, and loads it.
 * 3. `commitReservation` raises the epoch. The target is told `own`, and the source `redirect`.
 *
 * Before step 3, `abortReservation` can undo it all, and the source is told `resume`.
 * A start and a restore are moves with no source, so they skip step 2.
 */

/** How long a source has to reach this room in its line of moves. */
const MOVE_WAIT_MS = 30_000;
/** How long a target has to load an export. The frozen source gives up a little sooner. */
const LOAD_WAIT_MS = 3000;
/** After this many in a row, a room stays away from the build that failed it. */
const MAX_FAILED_MOVES = 3;
const MAX_REMEMBERED_BUILDS = 16;
/** The `kind` in metrics and logs. */
const KINDS = { starting: "start", moving: "move", restoring: "restore" };

/** Whether a running room may be moved to this host. */
export function canLoad(host: HostView, room: RoomRecord): boolean {
  return room.build.movable && readsCheckpointOf(host, room) && !hasRefused(host, room);
}

/** Whether a host's build can take the room over, with its players' clients unchanged. */
export function readsCheckpointOf(host: HostView, room: RoomRecord): boolean {
  return readsStateOf(host.build, room.build) && servesRoom(host, room);
}

export function readsStateOf(build: Build, saved: Build): boolean {
  const converts = build.stateVersion > saved.stateVersion ? build.upgrades : build.downgrades === true;
  return build.game === saved.game && (build.stateVersion === saved.stateVersion || converts);
}

/** A room on trial keeps the checkpoint that it came with, so a proven build may read it whatever its `stateVersion`. */
export function mayReturnTo(host: HostView, room: RoomRecord): boolean {
  return !host.trial && room.build.movable && host.build.game === room.build.game && servesRoom(host, room);
}

/** A host of release 0.1 replays no journal, and would undo all that the room has done on trial. */
export function mayRecallTo(host: HostView, room: RoomRecord): boolean {
  return !room.recalled && host.heartbeat?.status.record !== undefined && mayReturnTo(host, room);
}

export function hasRefused({ build }: HostView, room: RoomRecord): boolean {
  return room.refusedBy.includes(build.version);
}

/** Holds capacity for a room on `host`, which must have been read in this transaction. */
export async function reserve(
  { clock, settings, newId }: Pick<Context, "clock" | "settings" | "newId">,
  tx: Transaction,
  room: RoomIn<"new" | "running" | "parked">,
  { id: hostId, build, ...host }: HostView,
): Promise<void> {
  const record = await tx.get(hosts, hostId);
  if (!record) throw new Error(`Host ${hostId} was not read in this transaction.`);
  // Rewritten unchanged, so that two commits cannot both take the same free capacity.
  tx.put(hosts, hostId, record);
  const { state, spec } = room;
  const isMove = state.kind === "running";
  const isAsking = state.kind === "new" && state.unready.length > 0;
  const askSeconds = isAsking ? settings.playlists[spec.playlist]?.readyCheckSeconds : undefined;
  const waitMs = isMove ? MOVE_WAIT_MS : (askSeconds ?? settings.matchmaking.reservationSeconds) * 1000;
  const [loadable, deadline] = [!isMove && !isAsking, clock.now() + waitMs];
  saveRoom(tx, room, {
    state: reserved(state, { arrivalId: newId(), hostId, ...addressOf(host), build, loadable, deadline }),
  });
}

/** What a host is to load of the room, if the store has it. */
export async function readSaved(
  tx: Transaction,
  roomId: string,
  table = checkpoints,
): Promise<{ checkpoint: Uint8Array; journal?: Uint8Array; isPartial?: boolean } | undefined> {
  const saved = await tx.peek(table, roomId);
  if (!saved) return undefined;
  const { bytes, journal, isPartial } = saved;
  return { checkpoint: bytes, ...(journal && { journal }), ...(isPartial && { isPartial }) };
}

export function storeExport(tx: Transaction, room: RoomIn<"moving">, bytes: Uint8Array, now: number): void {
  tx.put(checkpoints, room.spec.id, { bytes });
  saveRoom(tx, room, {
    state: exported(room.state, now + LOAD_WAIT_MS),
    checkpointSize: checkpointSizeOf(bytes),
  });
}

/** Makes the target, which has the room ready, its owner. `isReplayed` is its status' `replayed`. */
export async function commitReservation(
  context: RoomContext,
  tx: Transaction,
  room: ReservedRoom,
  isReplayed?: boolean,
): Promise<void> {
  const { clock, metrics, logger } = context;
  const { state, spec } = room;
  if (state.kind === "starting") await confirmTickets(context, tx, room.members);
  const { hostId, build, deadline } = state.target;
  // The target's link commits this, and goes on to send `own`. A notice would have it sign and send that again.
  if (state.kind === "starting") tx.withhold(channels.host(hostId), spec.id);
  const parking = parkingOf(room);
  const now = clock.now();
  // At least the time, so that a store which lost writes cannot issue an epoch twice.
  const epoch = Math.max(room.epoch + 1, now);
  // Players go on from the checkpoint alone, so no later restore may replay what came after it before.
  const isSkipped = (parking?.hasJournal || parking?.failedLoads) && isReplayed === undefined;
  const saved = isSkipped ? await tx.peek(checkpoints, spec.id) : undefined;
  if (saved?.journal) tx.put(checkpoints, spec.id, { bytes: saved.bytes });
  const isWake = parking?.wakeId !== undefined;
  const hasCrashed = parking?.rewound === true && !parking.return && !isWake;
  const how = parking?.rewound && !isReplayed ? "rewinds" : hasCrashed ? "takeovers" : "moves";
  saveRoom(tx, room, {
    spec: withoutPlayerData(spec),
    state: committed(state),
    epoch,
    build,
    members: membersUnder(build, room),
    trustedUntil: 0,
    restored: hasCrashed ? { at: now, failures: 0, from: parking.from.hostId } : null,
    suspicion: hasCrashed ? room.suspicion : null,
    refusedBy: room.refusedBy.filter((version) => version !== build.version),
    closing: false,
    failures: 0,
    ...(room.failedMoves && { failedMoves: 0 }),
    ...(room.recalled && { recalled: false }),
    ...(room.standby && { standby: null }),
    ...(state.kind !== "starting" && { history: historyAfter(room, how, isWake && how === "moves" ? 0 : 1) }),
  });
  // The room is silent until the target gets `own`, which may be held up in a replica that has stopped.
  tx.put(lifeSigns, spec.id, { grantedAt: now }, RECONNECT_MS);
  tx.afterCommit(() => {
    const kind = isWake ? "wake" : parking?.return ? "return" : isReplayed ? "takeover" : KINDS[state.kind];
    metrics.arrivals.inc({ kind, outcome: "committed" });
    if (how === "rewinds") metrics.rewinds.inc();
    const since = parking?.since ?? deadline - LOAD_WAIT_MS;
    if (kind !== "start") metrics.handover.observe({ kind }, Math.max(0, clock.now() - since) / 1000);
    logger.debug({ roomId: spec.id, kind, from: ownerOf(room)?.hostId, to: hostId, epoch }, "room arrived");
  });
}

function historyAfter(
  room: ReservedRoom,
  how: "moves" | "takeovers" | "rewinds",
  count: number,
): MatchHistory {
  const history = historyOf(room);
  const { version } = room.state.target.build;
  const builds = history.builds.at(-1) === version ? history.builds : [...history.builds, version];
  return { ...history, builds: builds.slice(-MAX_REMEMBERED_BUILDS), [how]: history[how] + count };
}

/** A starting room is deleted, and its tickets return to the queue. Any other stays where it was. */
export async function abortReservation(
  context: RoomContext,
  tx: Transaction,
  room: ReservedRoom,
  cause: AbortCause,
  detail?: string,
): Promise<void> {
  const { state, spec } = room;
  const isPlayersChoice = cause === "cancelled" || cause === "unready";
  if (state.kind === "starting") {
    if (cause === "unready") await expireUnready(context, tx, { ...room, state });
    const hasStalled = cause === "hung" || (cause === "host_gone" && state.target.loadable);
    const failure = hasStalled ? "stalled" : "failed";
    await requeueTickets(context, tx, room.members, isPlayersChoice ? "withdrawn" : failure);
    await deleteRoom(tx, room);
  } else {
    const failures = room.failures + Number(cause !== "unavailable" && cause !== "host_gone");
    const change =
      state.kind === "moving"
        ? { state: moveAborted(state), ...afterFailedMove(room, cause) }
        : afterFailedRestore({ ...room, state }, cause, detail);
    saveRoom(tx, room, { ...change, failures, retryAt: context.clock.now() + retryDelayMs(failures) });
    tx.notify(channels.fleet);
  }
  tx.afterCommit(() => {
    const kind = KINDS[state.kind];
    context.metrics.arrivals.inc({ kind, outcome: cause });
    const fields = { roomId: spec.id, kind, to: state.target.hostId, cause, detail };
    context.logger[isPlayersChoice ? "debug" : "warn"](fields, "room did not arrive");
  });
}

function afterFailedMove(room: ReservedRoom, cause: AbortCause): Partial<RoomRecord> {
  // The room becomes movable again with the next checkpoint that its host sends.
  if (cause === "unsavable") return { build: { ...room.build, movable: false } };
  if (cause === "incompatible") return refusal(room);
  // A target that goes silent while it loads the room may have been killed by it.
  const mayHaveCrashed = cause === "host_gone" && room.state.target.loadable;
  if (cause !== "failed" && cause !== "hung" && !mayHaveCrashed) return {};
  const failedMoves = (room.failedMoves ?? 0) + 1;
  return { failedMoves, ...(failedMoves >= MAX_FAILED_MOVES && refusal(room)) };
}

function afterFailedRestore(
  room: RoomIn<"restoring">,
  cause: AbortCause,
  detail?: string,
): Partial<RoomRecord> {
  const { state } = room;
  if (cause === "unavailable") return { state: restoreAborted(state, "declined") };
  if (cause === "incompatible") return { state: restoreAborted(state, "declined", detail), ...refusal(room) };
  if (cause === "failed" || cause === "hung")
    return { state: restoreAborted(state, "failed", detail), ...refusal(room) };
  const suspicion = cause === "host_gone" && { suspicion: suspicionAfterSilence(room, state.target.hostId) };
  return { state: restoreAborted(state, "unfinished"), ...suspicion };
}

function refusal({ refusedBy, state }: ReservedRoom): Partial<RoomRecord> {
  return { refusedBy: [...new Set([...refusedBy, state.target.build.version])] };
}
