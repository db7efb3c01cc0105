import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import type { Context } from "../core/context.js";
import type { PlayerNotices } from "../core/player-notices.js";
import type { Playlist } from "../core/settings.js";
import { SERVING, servingView } from "../fleet/host.js";
import { withdrawInvitations } from "../rooms/latecomers.js";
import { abortReservation } from "../rooms/moves.js";
import { markReady } from "../rooms/ready-check.js";
import { ownerOf } from "../rooms/room-state.js";
import { isIn, rooms, type RoomContext } from "../rooms/room.js";
import { assignmentOf, isHeld, type TokenContext } from "../rooms/seats.js";
import { channels } from "../store/channels.js";
import type { Tally } from "../store/store.js";
import { transact, type Transaction } from "../store/transaction.js";
import {
  closeTicket,
  hasMember,
  isOpen,
  players,
  poolOf,
  queueOf,
  TICKET_EXPIRIES,
  tickets,
  viewVersionsOn,
  type TicketRecord,
} from "../tickets/ticket.js";

/** How late a long poll can answer if a notice is lost. */
const MAX_REREAD_MS = 2000;
const EXPIRIES_PER_COMMIT = 256;

/** For reading a ticket, which may mean signing an assignment. */
export type AssignmentContext = TokenContext & Pick<Context, "store">;
/** For changing a ticket, which may change its room too. */
export type TicketContext = AssignmentContext & RoomContext;

export interface Opened {
  /** The ticket as its owner sees it. */
  readonly ticket: Ticket;
  /** False if the request repeats an earlier one. */
  readonly created: boolean;
}

/** Reading a ticket keeps it alive. In this file, a `playerId` of null is the backend, which may see any ticket. */
export function readTicket(
  context: AssignmentContext,
  playerId: string | null,
  ticketId: string,
): Promise<Ticket> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    return describeTicket(context, tx, renewed(context, tx, ticket), playerId);
  });
}

/** The player's latest ticket, whoever opened it, while it can be read. This too keeps it alive. */
export function currentTicket(context: AssignmentContext, playerId: string): Promise<Ticket | undefined> {
  return transact(context.store, async (tx) => {
    const ticketId = (await tx.peek(players, playerId))?.ticketId;
    const ticket = ticketId ? await tx.get(tickets, ticketId) : undefined;
    return ticket && describeTicket(context, tx, renewed(context, tx, ticket), playerId);
  });
}

/**
 * Long-polls a ticket, until its search ends, a ready check needs the player, the wait is over, or the caller
 * has gone.
 */
export async function awaitTicket(
  context: AssignmentContext,
  notices: PlayerNotices,
  { playerId, ticketId, waitMs }: { playerId: string | null; ticketId: string; waitMs: number },
  isAbandoned: () => boolean,
): Promise<Ticket> {
  return notices.poll(
    playerId ?? (await anyMemberOf(context, ticketId)),
    { waitMs, rereadMs: rereadMsOf(context) },
    () => readTicket(context, playerId, ticketId),
    (ticket) => endsWait(ticket, playerId) || isAbandoned(),
  );
}

/** Calls `open`, which makes a ticket for the player `memberId` and perhaps others, and then waits as `awaitTicket` does. */
export async function openAndAwait(
  context: AssignmentContext,
  notices: PlayerNotices,
  { playerId, memberId, waitMs }: { playerId: string | null; memberId: string; waitMs: number },
  open: () => Promise<Opened>,
  isAbandoned: () => boolean,
): Promise<Opened> {
  let opened: Opened | undefined;
  return notices.poll(
    memberId,
    { waitMs, rereadMs: rereadMsOf(context) },
    async (skipNotice) => {
      if (opened) return { ...opened, ticket: await readTicket(context, playerId, opened.ticket.id) };
      opened = await open();
      if (opened.created) skipNotice();
      return opened;
    },
    ({ ticket }) => endsWait(ticket, playerId) || isAbandoned(),
  );
}

function endsWait({ status, readyCheck }: Ticket, playerId: string | null): boolean {
  return status !== "searching" || (playerId !== null && readyCheck?.accepted === false);
}

/** Short enough that a long poll always keeps its ticket alive. */
function rereadMsOf({ settings }: Pick<Context, "settings">): number {
  return Math.min(MAX_REREAD_MS, (settings.matchmaking.ticketIdleSeconds * 1000) / 3);
}

/** Every member is notified of each change, so listening for one of them is enough. */
async function anyMemberOf({ store }: Pick<Context, "store">, ticketId: string): Promise<string> {
  const member = (await transact(store, (tx) => tx.peek(tickets, ticketId)))?.members[0];
  if (!member) throw new MatchfleetError("ticket_not_found", `There is no ticket ${ticketId}.`);
  return member.playerId;
}

/** Answers a ready check. Safe to repeat. */
export function acceptMatch(context: TicketContext, playerId: string, ticketId: string): Promise<Ticket> {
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
export function cancelTicket(
  context: TicketContext,
  playerId: string | null,
  ticketId: string,
): Promise<void> {
  return transact(context.store, async (tx) => {
    const ticket = await ownTicket(tx, playerId, ticketId);
    if (ticket.status === "matched") {
      throw new MatchfleetError("already_matched", "The ticket is matched; play, or leave the room.");
    }
    await withdrawTicket(context, tx, ticketId);
  });
}

/** Cancels a ticket inside the caller's commit. One that is matched or closed stays as it is. */
export async function withdrawTicket(context: RoomContext, tx: Transaction, ticketId: string): Promise<void> {
  const ticket = await tx.get(tickets, ticketId);
  if (!ticket || !isOpen(ticket)) return;
  closeTicket(context, tx, ticket, "cancelled");
  const room = ticket.roomId ? await tx.get(rooms, ticket.roomId) : undefined;
  if (room && isIn(room, "starting")) await abortReservation(context, tx, room, "cancelled");
  else if (room) await withdrawInvitations(context, tx, room, (member) => member.ticketId === ticketId);
}

/** Returns whether more may be due. */
export function expireTickets(context: Pick<Context, "clock" | "metrics" | "store">): Promise<boolean> {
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

/** Postpones a ticket's expiry. It adds a third more than `ticketIdleSeconds`, so that most reads need no write. */
export function renewed(
  context: Pick<Context, "clock" | "settings">,
  tx: Transaction,
  ticket: TicketRecord,
): TicketRecord {
  const idleMs = context.settings.matchmaking.ticketIdleSeconds * 1000;
  const now = context.clock.now();
  if (!isOpen(ticket) || ticket.expiresAt >= now + idleMs - idleMs / 10) return ticket;
  const longer = { ...ticket, expiresAt: now + idleMs + idleMs / 3 };
  if (ticket.expiresAt > now) {
    // The matcher may have read this ticket, and its commit must still succeed.
    tx.touch(tickets, ticket.id, longer);
  } else {
    // The matcher has dropped this overdue ticket and must be told. A commit that is expiring it must fail.
    tx.put(tickets, ticket.id, longer);
    tx.notify(channels.queue, ticket.id);
  }
  return longer;
}

/** The ticket as one of its members sees it. The backend, as null, gets no assignment. */
export async function describeTicket(
  context: TokenContext,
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

export function summarise(
  context: Pick<Context, "clock" | "settings">,
  ticket: TicketRecord,
  found: number,
): Ticket {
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

export interface QueueCounts {
  readonly queued: number;
  readonly pooled: number;
}

type Queued = Pick<TicketRecord, "playlist" | "attributes" | "viewVersion" | "members">;

/**
 * Counts the tickets in its queue and the players in its pool.
 * Refuses a client that would wait for ever because no host serves its contract.
 */
export async function checkQueue(tx: Transaction, ticket: Queued): Promise<QueueCounts> {
  return checkedCounts(await tallyQueue(tx, ticket));
}

/** The reading of `checkQueue`, for a caller that sends it with other reads and then calls `checkedCounts`. */
export function tallyQueue(tx: Transaction, ticket: Queued): Promise<Tally[]> {
  const { playlist, attributes } = ticket;
  const fitting = viewVersionsOn(ticket).map(servingView);
  return tx.store.tally([queueOf(playlist), poolOf(playlist, attributes), SERVING, ...fitting]);
}

export function checkedCounts([queue, pool, all, ...serving]: readonly Tally[]): QueueCounts {
  if (all?.count && serving.some(({ count }) => count === 0)) {
    throw new MatchfleetError(
      "outdated_client",
      "The fleet runs another version of the game; update or reload the client.",
    );
  }
  return { queued: queue?.count ?? 0, pooled: pool?.weight ?? 0 };
}

function playlistNamed({ settings }: Pick<Context, "settings">, name: string): Playlist | undefined {
  return Object.hasOwn(settings.playlists, name) ? settings.playlists[name] : undefined;
}

export function knownPlaylist(context: Pick<Context, "settings">, name: string): Playlist {
  const playlist = playlistNamed(context, name);
  if (playlist) return playlist;
  const known = Object.keys(context.settings.playlists).join(", ");
  throw new MatchfleetError("unknown_playlist", `There is no such playlist. The playlists are: ${known}.`);
}
