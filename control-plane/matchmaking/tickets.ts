import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket, TicketRequest } from "../../protocol/rest.js";
import type { Context, Player } from "../core/context.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { withdrawInvitations } from "../rooms/latecomers.js";
import { abortReservation } from "../rooms/moves.js";
import { markReady } from "../rooms/ready-check.js";
import { isIn, rooms } from "../rooms/room.js";
import { transact, type Transaction } from "../store/transaction.js";
import {
  hasMember,
  isOpen,
  players,
  TICKET_EXPIRIES,
  tickets,
  type TicketRecord,
} from "../tickets/ticket.js";
import { closeTicket } from "../tickets/transitions.js";
import { openTicket, type Opened } from "./open-ticket.js";
import { alone } from "./ticket-order.js";
import { describeTicket, renewed } from "./ticket-views.js";

/** Bounds what a lost notice costs a long poll. */
const MAX_REREAD_MS = 2000;
const EXPIRIES_PER_COMMIT = 256;

/** Queues one player. */
export function createTicket(context: Context, player: Player, request: TicketRequest): Promise<Opened> {
  return transact(context.store, (tx) =>
    openTicket(context, tx, { ...request, ...alone(player), goal: { kind: "match" } }),
  );
}

/** Asking keeps a ticket alive. Here and below, a `playerId` of null is the backend, which may see any ticket. */
export function readTicket(context: Context, playerId: string | null, ticketId: string): Promise<Ticket> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    return describeTicket(context, tx, renewed(context, tx, ticket), playerId);
  });
}

/** The player's latest ticket, whoever opened it, while it can be read. This too keeps it alive. */
export function currentTicket(context: Context, playerId: string): Promise<Ticket | undefined> {
  return transact(context.store, async (tx) => {
    const ticketId = (await tx.peek(players, playerId))?.ticketId;
    const ticket = ticketId ? await tx.get(tickets, ticketId) : undefined;
    return ticket && describeTicket(context, tx, renewed(context, tx, ticket), playerId);
  });
}

/** The ticket, as soon as its search ends or needs the player, the wait is over, or nobody waits any more. */
export function awaitTicket(
  context: Context,
  notices: PlayerNotices,
  { playerId, ticketId, waitMs }: { playerId: string; ticketId: string; waitMs: number },
  isAbandoned: () => boolean,
): Promise<Ticket> {
  const rereadMs = Math.min(MAX_REREAD_MS, (context.settings.matchmaking.ticketIdleSeconds * 1000) / 3);
  const read = (): Promise<Ticket> => readTicket(context, playerId, ticketId);
  return notices.poll(
    playerId,
    { waitMs, rereadMs },
    read,
    ({ status, readyCheck }) => status !== "searching" || readyCheck?.accepted === false || isAbandoned(),
  );
}

/** Answers a ready check. Safe to repeat. */
export function acceptMatch(context: Context, playerId: string, ticketId: string): Promise<Ticket> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    if (ticket.roomId === null)
      throw new MatchfleetError("no_ready_check", "The ticket has no match to accept.");
    const room = await tx.get(rooms, ticket.roomId);
    if (room) markReady(context, tx, room, playerId);
    return describeTicket(context, tx, renewed(context, tx, ticket), playerId);
  });
}

/** Succeeds only if its members will not be matched: a room that is still starting is given up. */
export function cancelTicket(context: Context, playerId: string | null, ticketId: string): Promise<void> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    if (ticket.status === "matched") {
      throw new MatchfleetError("already_matched", "The ticket is matched; play, or leave the room.");
    }
    await withdrawTicket(context, tx, ticketId);
  });
}

/** Cancels a ticket inside the caller's commit. One that is matched or closed stays as it is. */
export async function withdrawTicket(context: Context, tx: Transaction, ticketId: string): Promise<void> {
  const ticket = await tx.get(tickets, ticketId);
  if (!ticket || !isOpen(ticket)) return;
  closeTicket(context, tx, ticket, "cancelled");
  const room = ticket.roomId ? await tx.get(rooms, ticket.roomId) : undefined;
  if (room && isIn(room, "starting")) await abortReservation(context, tx, room, "cancelled");
  else if (room) await withdrawInvitations(context, tx, room, (member) => member.ticketId === ticketId);
}

/** Returns whether more may be due. */
export function expireTickets(context: Context): Promise<boolean> {
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const due = await tx.peekIndex(tickets, TICKET_EXPIRIES, EXPIRIES_PER_COMMIT, now);
    for (const ticket of due) {
      if (ticket.status === "searching" && ticket.expiresAt <= now)
        closeTicket(context, tx, ticket, "expired");
    }
    return due.length === EXPIRIES_PER_COMMIT;
  });
}

async function ownTicket(tx: Transaction, playerId: string | null, ticketId: string): Promise<TicketRecord> {
  const ticket = await tx.get(tickets, ticketId);
  if (!ticket || (playerId !== null && !hasMember(ticket, playerId)))
    throw new MatchfleetError("ticket_not_found", "You have no such ticket.");
  return ticket;
}
