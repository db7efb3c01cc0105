import type { Context } from "../context.js";
import { channels } from "../records/channels.js";
import { lifeSigns, SUSPECTED_ROOMS, trialEndOf, type RoomRecord } from "../records/room.js";
import { saveRoom } from "../rooms/room-writes.js";
import { forEachRoom } from "../rooms/sweep-rooms.js";
import type { Transaction } from "../store/transaction.js";

/** Ends the trials of rooms that have run for long enough, on hosts that are still alive. */
export function clearSuspects(context: Context): Promise<void> {
  const now = context.clock.now();
  const clear = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    if (trialEndOf(room) > now || (await tx.peek(lifeSigns, room.spec.id)) !== true) return;
    saveRoom(tx, room, { suspicion: null });
    tx.notify(channels.fleet);
  };
  return forEachRoom(context, SUSPECTED_ROOMS, clear, now);
}
