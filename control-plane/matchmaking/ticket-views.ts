import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import type { Context } from "../core/context.js";
import { SERVING, servingView } from "../fleet/host.js";
import { ownerOf } from "../rooms/room-state.js";
import { rooms } from "../rooms/room.js";
import { assignmentOf, isHeld } from "../rooms/seats.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { isOpen, poolOf, queueOf, tickets, type TicketRecord } from "../tickets/ticket.js";
import { playlistNamed } from "./ticket-order.js";

/** Puts off a ticket's expiry. It grants a third more than is due, so that most readings need not write. */
export function renewed(context: Context, tx: Transaction, ticket: TicketRecord): TicketRecord {
  const idleMs = context.settings.matchmaking.ticketIdleSeconds * 1000;
  const now = context.clock.now();
  if (!isOpen(ticket) || ticket.expiresAt >= now + idleMs - idleMs / 10) return ticket;
  const longer = { ...ticket, expiresAt: now + idleMs + idleMs / 3 };
  if (ticket.expiresAt > now) {
    // The matcher may have read this ticket, and its commit must still succeed.
    tx.touch(tickets, ticket.id, longer);
  } else {
    // The matcher has let go of an overdue ticket, and a commit that would expire it must fail.
    tx.put(tickets, ticket.id, longer);
    tx.notify(channels.queue, ticket.id);
  }
  return longer;
}

/** The ticket as one of its members sees it. The backend, as null, gets no assignment. */
export async function describeTicket(
  context: Context,
  tx: Transaction,
  ticket: TicketRecord,
  playerId: string | null,
): Promise<Ticket> {
  if (ticket.status === "searching") {
    const { pooled } = await checkQueue(tx, ticket);
    return summarise(context, ticket, ticket.goal.kind === "match" ? pooled : ticket.members.length);
  }
  const room = ticket.roomId ? await tx.peek(rooms, ticket.roomId) : undefined;
  const found = room?.members.filter(({ presence }) => presence !== "gone").length ?? 0;
  const summary = summarise(context, ticket, found);
  if (room?.state.kind === "starting" && room.state.unready.length > 0) {
    const { target, unready } = room.state;
    const readyCheck = {
      secondsLeft: Math.max(0, target.deadline - context.clock.now()) / 1000,
      accepted: !unready.some((each) => each === playerId),
      playersAccepted: found - unready.length,
    };
    return { ...summary, readyCheck };
  }
  const member = room?.members.find((each) => each.playerId === playerId);
  const owner = room && ownerOf(room);
  if (ticket.status !== "matched" || !owner || !member || !isHeld({ room, member })) return summary;
  return { ...summary, assignment: await assignmentOf(context, room, owner, member) };
}

export function summarise(context: Context, ticket: TicketRecord, found: number): Ticket {
  const playlist = playlistNamed(context, ticket.playlist);
  const playersNeeded = playlist ? playlist.teams * playlist.teamSize : 0;
  return {
    id: ticket.id,
    status: ticket.status === "placed" ? "searching" : ticket.status,
    playlist: ticket.playlist,
    waitedSeconds: Math.max(0, (ticket.closedAt ?? context.clock.now()) - ticket.createdAt) / 1000,
    playersFound: Math.min(found, playersNeeded),
    playersNeeded,
    ...(ticket.status === "matched" && ticket.roomId !== null && { roomId: ticket.roomId }),
  };
}

/**
 * Counts the tickets in its queue and the players in its pool.
 * Refuses a client that would wait for ever because no host shares its view.
 */
export async function checkQueue(
  tx: Transaction,
  { playlist, attributes, viewVersion }: TicketRecord,
): Promise<{ queued: number; pooled: number }> {
  const fitting = viewVersion === null ? SERVING : servingView(viewVersion);
  const indexes = [queueOf(playlist), poolOf(playlist, attributes), SERVING, fitting];
  const [queue, pool, all, same] = await tx.store.tally(indexes);
  if (all?.count && !same?.count) {
    throw new MatchfleetError(
      "outdated_client",
      "The fleet runs another version of the game; update or reload the client.",
    );
  }
  return { queued: queue?.count ?? 0, pooled: pool?.weight ?? 0 };
}
