import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import { describeTicket, summarise, type AssignmentContext } from "../matchmaking/tickets.js";
import { isHeld, lastSeatOf } from "../rooms/seats.js";
import { transact } from "../store/transaction.js";
import { isOpen, players, tickets } from "../tickets/ticket.js";
import { lobbies, memberships } from "./lobby.js";

/**
 * The ticket that a client can take up after a reload: one that still searches, or whose seat the player has yet to
 * take. A lobby's ticket is left to the lobby. Finding a ticket does not keep it alive.
 */
export function findSearch(context: AssignmentContext, playerId: string): Promise<Ticket> {
  return transact(context.store, async (tx) => {
    const ticketId = (await tx.peek(players, playerId))?.ticketId;
    const ticket = ticketId ? await tx.peek(tickets, ticketId) : undefined;
    const lobbyId = await tx.peek(memberships, playerId);
    const lobby = lobbyId ? await tx.peek(lobbies, lobbyId) : undefined;
    const seat = await lastSeatOf(tx, playerId);
    const isAwaited =
      seat && isHeld(seat) && seat.member.presence === "expected" && seat.room.spec.id !== lobby?.roomId;
    if (!ticket || ticket.id === lobby?.ticketId || !(isOpen(ticket) || isAwaited))
      throw new MatchfleetError("ticket_not_found", "You have no search under way.");
    return describeTicket(context, tx, ticket, playerId).catch((error: unknown) => {
      // A ticket that no host can serve must still be found, or it could not be withdrawn.
      if (error instanceof MatchfleetError && error.code === "outdated_client")
        return summarise(context, ticket, 0);
      throw error;
    });
  });
}
