import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import type { Player } from "../auth/signer.js";
import type { Context } from "../context.js";
import type { PlayerNotices } from "../feed/player-notices.js";
import { channels } from "../records/channels.js";
import { pulses, SERVING, servingView } from "../records/host.js";
import { rooms } from "../records/room.js";
import { players, queueOf, tickets, type TicketRecord } from "../records/ticket.js";
import { abortArrival } from "../rooms/arrivals.js";
import { assignmentOf } from "../rooms/assignments.js";
import { isHeld, lastSeatOf, releaseSeat, type Seat } from "../rooms/seats.js";
import type { Playlist } from "../settings.js";
import { transact, type Transaction } from "../store/transaction.js";
import { closeTicket } from "./ticket-writes.js";

/** Bounds what a lost notice costs a long poll. */
const MAX_REREAD_MS = 2000;

export interface TicketRequest {
  readonly playlist: string;
  readonly viewVersion?: string;
}

export function createTicket(
  context: Context,
  player: Player,
  request: TicketRequest,
): Promise<{ ticket: Ticket; created: boolean }> {
  const { playlist } = request;
  if (!playlistNamed(context, playlist)) {
    const known = Object.keys(context.settings.playlists).join(", ");
    throw new MatchfleetError("unknown_playlist", `There is no such playlist. The playlists are: ${known}.`);
  }
  return transact(context.store, async (tx) => {
    const claim = await tx.get(players, player.id);
    const earlier = claim?.ticketId ? await tx.get(tickets, claim.ticketId) : undefined;
    const seat = await lastSeatOf(tx, player.id);
    const isUnused = seat !== undefined && isHeld(seat) && seat.member.presence === "expected";
    // A client that was told it is outdated comes back updated, and must not be held to its old ticket.
    const isReplaced =
      earlier?.status === "searching" && earlier.viewVersion !== (request.viewVersion ?? null);
    if (isReplaced) closeTicket(context, tx, earlier, "cancelled");
    else if (earlier?.playlist === playlist && (isOpen(earlier) || isUnused)) {
      return { ticket: await describe(context, tx, renewed(context, tx, earlier)), created: false };
    } else if (earlier && isOpen(earlier)) {
      throw new MatchfleetError(
        "already_queued",
        `You are queued for ${earlier.playlist}; cancel ticket ${earlier.id} first.`,
      );
    }
    if (seat) await giveUpSeat(tx, seat);
    return { ticket: await enqueue(context, tx, player, request), created: true };
  });
}

/** A seat on a lost host holds nobody back. */
async function giveUpSeat(tx: Transaction, seat: Seat): Promise<void> {
  const { owner, spec } = seat.room;
  if (isHeld(seat) && (!owner || (await tx.peek(pulses, owner.hostId)))) {
    throw new MatchfleetError(
      "already_in_room",
      `You have a seat in room ${spec.id}; rejoin or leave it first.`,
    );
  }
  releaseSeat(tx, seat);
}

async function enqueue(
  context: Context,
  tx: Transaction,
  player: Player,
  request: TicketRequest,
): Promise<Ticket> {
  const { playlist, viewVersion = null } = request;
  const { ticketIdleSeconds, maxTicketsPerPlaylist } = context.settings.matchmaking;
  const waiting = await checkQueue(tx, playlist, viewVersion);
  if (waiting >= maxTicketsPerPlaylist) {
    throw new MatchfleetError(
      "unavailable",
      `The queue is at its limit of ${maxTicketsPerPlaylist} tickets.`,
      5,
    );
  }
  const now = context.clock.now();
  const ticket: TicketRecord = {
    id: context.newId(),
    playlist,
    playerId: player.id,
    name: player.name,
    viewVersion,
    status: "searching",
    roomId: null,
    createdAt: now,
    closedAt: null,
    expiresAt: now + ticketIdleSeconds * 1000,
    failures: 0,
    retryAt: 0,
  };
  tx.put(tickets, ticket.id, ticket);
  tx.put(players, player.id, { ticketId: ticket.id, roomId: null });
  tx.notify(channels.matching);
  return summarise(context, ticket, waiting + 1);
}

/** Asking keeps a ticket alive. */
export function readTicket(context: Context, playerId: string, ticketId: string): Promise<Ticket> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    return describe(context, tx, renewed(context, tx, ticket));
  });
}

/** The ticket, as soon as it is no longer searching, the wait is over, or nobody waits any more. */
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
    ({ status }) => status !== "searching" || isAbandoned(),
  );
}

/** Succeeds only if the player will not be matched: a room that is still starting is given up. */
export function cancelTicket(context: Context, playerId: string, ticketId: string): Promise<void> {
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
  const room = ticket.roomId ? await tx.get(rooms, ticket.roomId) : undefined;
  if (room) await abortArrival(context, tx, room, "cancelled");
  closeTicket(context, tx, { ...ticket, roomId: null }, "cancelled");
}

async function ownTicket(tx: Transaction, playerId: string, ticketId: string): Promise<TicketRecord> {
  const ticket = await tx.get(tickets, ticketId);
  if (ticket?.playerId !== playerId)
    throw new MatchfleetError("ticket_not_found", "You have no such ticket.");
  return ticket;
}

function isOpen(ticket: TicketRecord): boolean {
  return ticket.status === "searching" || ticket.status === "placed";
}

/** Writes seldom, since every write can cost the matcher a commit; so it grants a third more than is due. */
function renewed(context: Context, tx: Transaction, ticket: TicketRecord): TicketRecord {
  const idleMs = context.settings.matchmaking.ticketIdleSeconds * 1000;
  const due = context.clock.now() + idleMs;
  if (!isOpen(ticket) || ticket.expiresAt >= due - idleMs / 10) return ticket;
  const longer = { ...ticket, expiresAt: due + idleMs / 3 };
  tx.put(tickets, ticket.id, longer);
  return longer;
}

async function describe(context: Context, tx: Transaction, ticket: TicketRecord): Promise<Ticket> {
  if (ticket.status === "searching")
    return summarise(context, ticket, await checkQueue(tx, ticket.playlist, ticket.viewVersion));
  const room = ticket.roomId ? await tx.peek(rooms, ticket.roomId) : undefined;
  const summary = summarise(context, ticket, room?.members.length ?? 0);
  const member = room?.members.find((each) => each.playerId === ticket.playerId);
  if (ticket.status !== "matched" || !room?.owner || !member || !isHeld({ room, member })) return summary;
  return { ...summary, assignment: await assignmentOf(context, room, room.owner, member) };
}

function summarise(context: Context, ticket: TicketRecord, found: number): Ticket {
  const playlist = playlistNamed(context, ticket.playlist);
  const playersNeeded = playlist ? playlist.teams * playlist.teamSize : 0;
  return {
    id: ticket.id,
    status: ticket.status === "placed" ? "searching" : ticket.status,
    playlist: ticket.playlist,
    waitedSeconds: Math.max(0, (ticket.closedAt ?? context.clock.now()) - ticket.createdAt) / 1000,
    playersFound: Math.min(found, playersNeeded),
    playersNeeded,
  };
}

/** Counts who is waiting, and refuses a client that would wait for ever because no host shares its view. */
async function checkQueue(tx: Transaction, playlist: string, viewVersion: string | null): Promise<number> {
  const fitting = viewVersion === null ? SERVING : servingView(viewVersion);
  const [queue, all, same] = await tx.store.tally([queueOf(playlist), SERVING, fitting]);
  if (all?.count && !same?.count) {
    throw new MatchfleetError(
      "outdated_client",
      "The fleet runs another version of the game; update or reload the client.",
    );
  }
  return queue?.count ?? 0;
}

function playlistNamed({ settings }: Context, name: string): Playlist | undefined {
  return Object.hasOwn(settings.playlists, name) ? settings.playlists[name] : undefined;
}
