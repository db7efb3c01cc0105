import type { Context } from "../context.js";
import { canLoad, Capacity } from "../placement/capacity.js";
import { readFleet } from "../placement/fleet.js";
import { reserve } from "../placement/reserve.js";
import { ARRIVAL_DEADLINES, checkpoints, PARKED_ROOMS, rooms, type RoomRecord } from "../records/room.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { abortArrival } from "./arrivals.js";
import { voidRoom } from "./results.js";

const MAX_FAILED_RESTORES = 3;
const ROOMS_PER_SWEEP = 1000;

/** Changes the rooms in an index, each in a commit of its own, so that a busy one holds up no other. */
export async function forEachRoom(
  context: Context,
  index: string,
  change: (tx: Transaction, room: RoomRecord) => Promise<void>,
  maxScore?: number,
): Promise<void> {
  const roomIds = await membersOf(context.store, index, ROOMS_PER_SWEEP, maxScore);
  const changeOne = (roomId: string): Promise<void> =>
    transact(context.store, async (tx) => {
      const room = await tx.get(rooms, roomId);
      if (room) await change(tx, room);
    });
  await Promise.all(roomIds.map(changeOne));
}

export function expireArrivals(context: Context): Promise<void> {
  const now = context.clock.now();
  const expire = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    if (room.arrival && room.arrival.deadline <= now) await abortArrival(context, tx, room, "expired");
  };
  return forEachRoom(context, ARRIVAL_DEADLINES, expire, now);
}

/** Finds each parked room a host, or voids it as the last resort. */
export function restoreParkedRooms(context: Context): Promise<void> {
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const parked = await tx.peekIndex(rooms, PARKED_ROOMS, ROOMS_PER_SWEEP);
    const due = parked.filter(
      (room) => room.parked && !room.arrival && now >= Math.max(room.holdUntil, room.retryAt),
    );
    if (due.length === 0) return;

    const capacity = Capacity.of(await readFleet(tx));
    const saved = await tx.peekMany(
      checkpoints,
      due.map((room) => room.spec.id),
    );
    for (const [position, room] of due.entries()) {
      const obstacle = lastingObstacle(context, room, saved[position] !== undefined);
      const host = obstacle ? undefined : capacity.take(room.spec.load, (each) => canLoad(each, room));
      if (host) await reserve(context, tx, room, host);
      else if (obstacle) await voidRoom(context, tx, room, obstacle);
    }
  });
}

function lastingObstacle(context: Context, room: RoomRecord, hasCheckpoint: boolean): string | undefined {
  const { restoreSeconds } = context.settings.fleet;
  if (!hasCheckpoint) return "Its host is gone, and there is no checkpoint of it.";
  if (room.failures >= MAX_FAILED_RESTORES) return `${MAX_FAILED_RESTORES} attempts to restore it failed.`;
  if (context.clock.now() - (room.parked?.since ?? 0) > restoreSeconds * 1000) {
    return `No host could take it within ${restoreSeconds} s.`;
  }
  return undefined;
}
