import type { Context } from "../core/context.js";
import { retryDelayMs } from "../core/loop.js";
import type { AbortCause } from "../core/metrics.js";
import type { HostView } from "../fleet/fleet.js";
import { hosts } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { confirmTickets, requeueTickets } from "../tickets/transitions.js";
import { markGranted } from "./life-signs.js";
import { expireUnready } from "./ready-check.js";
import { deleteRoom, saveRoom } from "./room-writes.js";
import {
  checkpoints,
  checkpointSizeOf,
  isStarting,
  type Arrival,
  type Parking,
  type RoomRecord,
} from "./room.js";
import { suspicionAfterSilence } from "./suspicion.js";

/** How long a source has to reach this room in its line of moves. */
const MOVE_WAIT_MS = 30_000;

/** Takes capacity for a new, moving or parked room. `host` must have been read in this transaction. */
export async function reserve(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  host: HostView,
): Promise<void> {
  const record = await tx.get(hosts, host.id);
  if (!record) throw new Error(`Host ${host.id} was not read in this transaction.`);
  tx.put(hosts, host.id, record);
  const { playlists, matchmaking } = context.settings;
  const isAsking = room.unready.length > 0;
  const askSeconds = isAsking ? playlists[room.spec.playlist]?.readyCheckSeconds : undefined;
  const waitMs = room.owner ? MOVE_WAIT_MS : (askSeconds ?? matchmaking.reservationSeconds) * 1000;
  saveRoom(tx, room, {
    arrival: {
      arrivalId: context.newId(),
      hostId: host.id,
      url: host.url,
      build: host.build,
      loadable: !room.owner && !isAsking,
      deadline: context.clock.now() + waitMs,
    },
  });
}

/** How long a target has to load an export. The frozen source gives up a little sooner. */
const LOAD_WAIT_MS = 3000;
/** After this many in a row, a room stays away from the build that failed it. */
const MAX_FAILED_MOVES = 3;

export function storeExport(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  arrival: Arrival,
  bytes: Uint8Array,
): void {
  tx.put(checkpoints, room.spec.id, { bytes });
  saveRoom(tx, room, {
    arrival: { ...arrival, loadable: true, deadline: context.clock.now() + LOAD_WAIT_MS },
    checkpointSize: checkpointSizeOf(bytes),
  });
}

/** Makes the host that has prepared the room its owner. */
export async function commitArrival(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  arrival: Arrival,
): Promise<void> {
  if (isStarting(room)) await confirmTickets(context, tx, room.members);
  const { arrivalId, hostId, url, build } = arrival;
  // At least the time, so that a store which lost writes cannot issue an epoch twice.
  const epoch = Math.max(room.epoch + 1, context.clock.now());
  saveRoom(tx, room, {
    epoch,
    build,
    owner: { arrivalId, hostId, url, build },
    arrival: null,
    parked: null,
    doubt: null,
    trustedUntil: 0,
    restored: room.parked?.rewound ? { at: context.clock.now(), failures: 0 } : null,
    suspicion: room.parked?.rewound ? room.suspicion : null,
    refusedBy: room.refusedBy.filter((version) => version !== build.version),
    closing: false,
    failures: 0,
    ...(room.failedMoves && { failedMoves: 0 }),
  });
  markGranted(tx, room.spec.id, context.clock.now());
  tx.afterCommit(() => {
    const kind = kindOf(room);
    context.metrics.arrivals.inc({ kind, outcome: "committed" });
    if (room.parked?.rewound) context.metrics.rewinds.inc();
    const since = room.parked?.since ?? arrival.deadline - LOAD_WAIT_MS;
    if (kind !== "start")
      context.metrics.handover.observe({ kind }, Math.max(0, context.clock.now() - since) / 1000);
    context.logger.debug(
      { roomId: room.spec.id, kind, from: room.owner?.hostId, to: hostId, epoch },
      "room arrived",
    );
  });
}

/** Gives up a reservation. A new room's tickets return to the queue; any other room stays where it was. */
export async function abortArrival(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  cause: AbortCause,
  detail?: string,
): Promise<void> {
  const { arrival } = room;
  if (!arrival) return;
  const isPlayersChoice = cause === "cancelled" || cause === "unready";
  if (isStarting(room)) {
    if (cause === "unready") await expireUnready(context, tx, room);
    const hasStalled = cause === "hung" || (cause === "host_gone" && arrival.loadable);
    await requeueTickets(
      context,
      tx,
      room.members,
      isPlayersChoice ? "withdrawn" : hasStalled ? "stalled" : "failed",
    );
    await deleteRoom(tx, room);
  } else {
    const failures = room.failures + Number(cause !== "unavailable" && cause !== "host_gone");
    saveRoom(tx, room, {
      arrival: null,
      // The silence was the freeze, which is about to end.
      doubt: arrival.loadable ? null : room.doubt,
      failures,
      retryAt: context.clock.now() + retryDelayMs(failures),
      ...(room.parked
        ? afterFailedRestore(room, room.parked, arrival, cause)
        : afterFailedMove(room, arrival, cause)),
    });
    tx.notify(channels.fleet);
  }
  tx.afterCommit(() => {
    const kind = kindOf(room);
    context.metrics.arrivals.inc({ kind, outcome: cause });
    const level = isPlayersChoice ? "debug" : "warn";
    context.logger[level](
      { roomId: room.spec.id, kind, to: arrival.hostId, cause, detail },
      "room did not arrive",
    );
  });
}

function afterFailedMove(room: RoomRecord, arrival: Arrival, cause: AbortCause): Partial<RoomRecord> {
  // Until its host next sends a checkpoint.
  if (cause === "unsavable") return { build: { ...room.build, movable: false } };
  if (cause === "incompatible") return refusal(room, arrival);
  // A target that goes silent while it loads the room may have been killed by it.
  if (cause !== "failed" && cause !== "hung" && !(cause === "host_gone" && arrival.loadable)) return {};
  const failedMoves = (room.failedMoves ?? 0) + 1;
  return { failedMoves, ...(failedMoves >= MAX_FAILED_MOVES && refusal(room, arrival)) };
}

function afterFailedRestore(
  room: RoomRecord,
  parked: Parking,
  arrival: Arrival,
  cause: AbortCause,
): Partial<RoomRecord> {
  if (cause === "unavailable") return {};
  if (cause === "incompatible") return refusal(room, arrival);
  const tried = { ...parked, attempts: (parked.attempts ?? 0) + 1 };
  if (cause === "host_gone") return { parked: tried, suspicion: suspicionAfterSilence(room, arrival.hostId) };
  if (cause !== "failed" && cause !== "hung") return { parked: tried };
  return { ...refusal(room, arrival), parked: { ...tried, failedLoads: (parked.failedLoads ?? 0) + 1 } };
}

function refusal({ refusedBy }: RoomRecord, { build }: Arrival): Partial<RoomRecord> {
  return { refusedBy: [...new Set([...refusedBy, build.version])] };
}

function kindOf(room: RoomRecord): string {
  if (room.owner) return "move";
  return room.parked ? "restore" : "start";
}
