import type { Transaction } from "../store/transaction.js";
import { closeTicket, placedTickets } from "../tickets/ticket.js";
import { accepted } from "./room-state.js";
import { isIn, notifyMembers, saveRoom, type RoomContext, type RoomIn, type RoomRecord } from "./room.js";

/*
 * A ready check is a reservation of which the host is not yet told. So an accepted match has its
 * capacity, and a declined one is undone like any other room that did not start.
 */

export function markReady(context: RoomContext, tx: Transaction, room: RoomRecord, playerId: string): void {
  if (!isIn(room, "starting") || !room.state.unready.includes(playerId)) return;
  const deadline = context.clock.now() + context.settings.matchmaking.reservationSeconds * 1000;
  saveRoom(tx, room, { state: accepted(room.state, playerId, deadline) });
  notifyMembers(tx, room);
}

/** Whoever has not answered in time leaves the queue, and their party with them. */
export async function expireUnready(
  context: RoomContext,
  tx: Transaction,
  room: RoomIn<"starting">,
): Promise<void> {
  const silent = room.members.filter(({ playerId }) => room.state.unready.includes(playerId));
  for (const ticket of await placedTickets(tx, silent)) closeTicket(context, tx, ticket, "expired");
}
