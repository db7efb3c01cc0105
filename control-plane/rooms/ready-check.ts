import type { Context } from "../core/context.js";
import type { Transaction } from "../store/transaction.js";
import { closeTicket, placedTickets } from "../tickets/transitions.js";
import { notifyMembers, saveRoom } from "./room-writes.js";
import type { RoomRecord } from "./room.js";

/*
 * A ready check is a reservation of which the host is not yet told. So an accepted match has its
 * capacity, and a declined one is undone like any other room that did not start.
 */

export function markReady(context: Context, tx: Transaction, room: RoomRecord, playerId: string): void {
  if (!room.arrival || !room.unready.includes(playerId)) return;
  const unready = room.unready.filter((each) => each !== playerId);
  const deadline = context.clock.now() + context.settings.matchmaking.reservationSeconds * 1000;
  const arrival = unready.length > 0 ? room.arrival : { ...room.arrival, loadable: true, deadline };
  saveRoom(tx, room, { unready, arrival });
  notifyMembers(tx, room);
}

/** Whoever has not answered in time leaves the queue, and their party with them. */
export async function expireUnready(context: Context, tx: Transaction, room: RoomRecord): Promise<void> {
  const silent = room.members.filter(({ playerId }) => room.unready.includes(playerId));
  for (const ticket of await placedTickets(tx, silent)) closeTicket(context, tx, ticket, "expired");
}
