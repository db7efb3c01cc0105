import type { Context } from "../core/context.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { abortArrival } from "./arrivals.js";
import { withdrawInvitations } from "./latecomers.js";
import { ARRIVAL_DEADLINES, INVITATION_DEADLINES, rooms, type RoomRecord } from "./room.js";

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
    if (!room.arrival || room.arrival.deadline > now) return;
    await abortArrival(context, tx, room, room.unready.length > 0 ? "unready" : "expired");
  };
  return forEachRoom(context, ARRIVAL_DEADLINES, expire, now);
}

export function expireInvitations(context: Context): Promise<void> {
  const now = context.clock.now();
  const expire = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    await withdrawInvitations(context, tx, room, ({ late }) => (late?.deadline ?? Infinity) <= now);
  };
  return forEachRoom(context, INVITATION_DEADLINES, expire, now);
}
