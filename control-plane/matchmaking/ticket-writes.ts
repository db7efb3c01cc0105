import type { Context } from "../context.js";
import { channels } from "../records/channels.js";
import type { RoomRecord } from "../records/room.js";
import { players, tickets, type TicketRecord } from "../records/ticket.js";
import { retryDelayMs } from "../rooms/retry-delay.js";
import type { Transaction } from "../store/transaction.js";

/** How long a ticket can still be read once it has left the queue for good. */
const CLOSED_TICKET_MS = 5 * 60_000;

export function closeTicket(
  context: Context,
  tx: Transaction,
  ticket: TicketRecord,
  status: "matched" | "cancelled" | "expired",
): void {
  const { id, playerId, playlist, roomId } = ticket;
  const closedAt = context.clock.now();
  tx.put(tickets, id, { ...ticket, status, closedAt }, CLOSED_TICKET_MS);
  // An open ticket is its player's one claim, so the ticket's own version guards the player's record.
  if (status === "matched") tx.put(players, playerId, { ticketId: id, roomId });
  else tx.delete(players, playerId);
  tx.notify(channels.players, playerId);
  tx.afterCommit(() => {
    context.metrics.tickets.inc({ playlist, status });
    if (status === "matched")
      context.metrics.ticketWait.observe({ playlist }, (closedAt - ticket.createdAt) / 1000);
  });
}

export async function confirmTickets(context: Context, tx: Transaction, room: RoomRecord): Promise<void> {
  for (const ticket of await placedTickets(tx, room)) closeTicket(context, tx, ticket, "matched");
}

/** They keep their age, and so their place. */
export async function requeueTickets(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  failed: boolean,
): Promise<void> {
  const now = context.clock.now();
  for (const ticket of await placedTickets(tx, room)) {
    const failures = ticket.failures + (failed ? 1 : 0);
    const retryAt = failed ? now + retryDelayMs(ticket.failures) : now;
    tx.put(tickets, ticket.id, { ...ticket, status: "searching", roomId: null, failures, retryAt });
  }
}

async function placedTickets(tx: Transaction, room: RoomRecord): Promise<TicketRecord[]> {
  const found = await tx.getMany(
    tickets,
    room.members.flatMap((member) => member.ticketId ?? []),
  );
  return found.filter((ticket): ticket is TicketRecord => ticket?.status === "placed");
}
