import type { Context } from "../core/context.js";
import { retryDelayMs } from "../core/loop.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { players, tickets, type TicketRecord } from "./ticket.js";

/** How long a ticket can still be read once it has left the queue for good. */
const CLOSED_TICKET_MS = 5 * 60_000;

/** A member of a room, as far as tickets are concerned. */
interface TicketHolder {
  readonly ticketId: string | null;
}
/** A ticket's attributes may be what makes `create` hang or crash, and each try harms a host's other rooms. */
const MAX_STALLS = 3;

/** Writes a ticket whose status is new, and tells its members and the matcher. */
export function saveTicket(tx: Transaction, ticket: TicketRecord): void {
  tx.put(tickets, ticket.id, ticket, ticket.closedAt === null ? undefined : CLOSED_TICKET_MS);
  for (const { playerId } of ticket.members) tx.notify(channels.players, playerId);
  if (ticket.roomId === null) tx.notify(channels.queue, ticket.id);
}

export function closeTicket(
  context: Pick<Context, "clock" | "metrics">,
  tx: Transaction,
  ticket: TicketRecord,
  status: "matched" | "cancelled" | "expired",
): void {
  const { id: ticketId, playlist } = ticket;
  const roomId = status === "matched" ? ticket.roomId : null;
  const closedAt = context.clock.now();
  saveTicket(tx, { ...ticket, status, roomId, closedAt });
  // An open ticket is its members' one claim, so the ticket's own version guards their records.
  for (const { playerId } of ticket.members)
    tx.put(players, playerId, { ticketId, roomId }, roomId === null ? CLOSED_TICKET_MS : undefined);
  tx.afterCommit(() => {
    context.metrics.tickets.inc({ playlist, status });
    if (status === "matched")
      context.metrics.ticketWait.observe({ playlist }, (closedAt - ticket.createdAt) / 1000);
  });
}

export async function confirmTickets(
  context: Pick<Context, "clock" | "metrics">,
  tx: Transaction,
  members: readonly TicketHolder[],
): Promise<void> {
  for (const ticket of await placedTickets(tx, members)) closeTicket(context, tx, ticket, "matched");
}

/** They keep their age, and so their place. One that asked for this very room has nothing left to wait for. */
export async function requeueTickets(
  context: Pick<Context, "clock" | "metrics">,
  tx: Transaction,
  members: readonly TicketHolder[],
  cause: "withdrawn" | "failed" | "stalled",
): Promise<void> {
  const now = context.clock.now();
  const failed = cause !== "withdrawn";
  for (const ticket of await placedTickets(tx, members)) {
    const stalls = (ticket.stalls ?? 0) + Number(cause === "stalled");
    const failures = ticket.failures + (failed ? 1 : 0);
    const retryAt = failed ? now + retryDelayMs(ticket.failures) : now;
    if (ticket.goal.kind === "join" || stalls >= MAX_STALLS) closeTicket(context, tx, ticket, "expired");
    else
      saveTicket(tx, {
        ...ticket,
        status: "searching",
        roomId: null,
        failures,
        retryAt,
        ...(stalls > 0 && { stalls }),
      });
  }
}

export async function placedTickets(
  tx: Transaction,
  members: readonly TicketHolder[],
): Promise<TicketRecord[]> {
  const found = await tx.getMany(tickets, [...new Set(members.flatMap((member) => member.ticketId ?? []))]);
  return found.filter((ticket): ticket is TicketRecord => ticket?.status === "placed");
}
