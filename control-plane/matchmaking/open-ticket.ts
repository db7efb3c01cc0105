import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import type { Context } from "../core/context.js";
import { heartbeats } from "../fleet/host.js";
import { ratingOf } from "../results/ratings.js";
import { joinRoom } from "../rooms/latecomers.js";
import { ownerOf } from "../rooms/room-state.js";
import { publicQuotaGuards } from "../rooms/room.js";
import { isHeld, lastSeatOf, releaseSeat } from "../rooms/seats.js";
import type { Transaction } from "../store/transaction.js";
import {
  hasMember,
  isOpen,
  players,
  poolOf,
  PUBLIC_QUOTA,
  tickets,
  type TicketRecord,
} from "../tickets/ticket.js";
import { closeTicket, saveTicket } from "../tickets/transitions.js";
import { checkOrder, knownLatencies, type TicketOrder } from "./ticket-order.js";
import { checkQueue, describeTicket, renewed, summarise } from "./ticket-views.js";

const GUARD_MS = 60_000;

export interface Opened {
  /** As its owner sees it. */
  readonly ticket: Ticket;
  /** False if the same was asked for before. */
  readonly created: boolean;
}

/** Claims every member for one ticket inside the caller's commit, or refuses. */
export async function openTicket(context: Context, tx: Transaction, order: TicketOrder): Promise<Opened> {
  const { rated } = checkOrder(context, order);
  const latencies = knownLatencies(context, order);
  const { ownerId, members, playlist, goal, viewVersion = null, attributes = {} } = order;
  const playerIds = members.map(({ playerId }) => playerId);
  await tx.getMany(players, playerIds);
  for (const playerId of playerIds) {
    const same = await freePlayer(context, tx, order, playerId);
    if (same)
      return {
        ticket: await describeTicket(context, tx, renewed(context, tx, same), ownerId),
        created: false,
      };
  }

  const now = context.clock.now();
  const ticket: TicketRecord = {
    id: context.newId(),
    playlist,
    ownerId,
    members,
    goal,
    rating: rated ? await meanRating(tx, order) : 0,
    viewVersion,
    attributes,
    latencies,
    status: "searching",
    roomId: null,
    createdAt: now,
    closedAt: null,
    expiresAt: now + context.settings.matchmaking.ticketIdleSeconds * 1000,
    failures: 0,
    retryAt: 0,
  };
  for (const playerId of playerIds) tx.put(players, playerId, { ticketId: ticket.id, roomId: null });
  const others = await (goal.kind === "join"
    ? joinRoom(context, tx, ticket, goal.roomId)
    : enqueue(context, tx, ticket));
  return { ticket: summarise(context, ticket, others + members.length), created: true };
}

/** Ends what a player was doing, or refuses. Returns their ticket instead if the order only repeats it. */
async function freePlayer(
  context: Context,
  tx: Transaction,
  order: TicketOrder,
  playerId: string,
): Promise<TicketRecord | undefined> {
  const ticketId = (await tx.get(players, playerId))?.ticketId;
  const earlier = ticketId ? await tx.get(tickets, ticketId) : undefined;
  const seat = await lastSeatOf(tx, playerId);
  const isUnused = seat !== undefined && isHeld(seat) && seat.member.presence === "expected";
  const who = playerId === order.ownerId ? "You are" : `Player ${playerId} is`;

  if (earlier && isReplacedBy(earlier, order)) closeTicket(context, tx, earlier, "cancelled");
  else if (earlier && isRepeatedBy(earlier, order) && (isOpen(earlier) || isUnused)) return earlier;
  else if (earlier && isOpen(earlier)) {
    const which = playerId === order.ownerId || order.ownerId === null ? `ticket ${earlier.id}` : "that";
    throw new MatchfleetError(
      "already_queued",
      `${who} queued for ${earlier.playlist}; cancel ${which} first.`,
    );
  }
  if (!seat) return undefined;
  const { spec } = seat.room;
  const owner = ownerOf(seat.room);
  // A seat on a lost host holds nobody back.
  if (isHeld(seat) && (!owner || (await tx.peek(heartbeats, owner.hostId))))
    throw new MatchfleetError(
      "already_in_room",
      `${who} seated in room ${spec.id}; rejoin or leave it first.`,
    );
  releaseSeat(tx, seat);
  return undefined;
}

/** A client that was told it is outdated comes back updated, and must not be held to its old ticket. */
function isReplacedBy(earlier: TicketRecord, order: TicketOrder): boolean {
  if (earlier.status !== "searching" || earlier.ownerId !== order.ownerId || !hasSameMembers(earlier, order))
    return false;
  const isOtherPool =
    poolOf(order.playlist, earlier.attributes) !== poolOf(order.playlist, order.attributes ?? {});
  return (
    earlier.viewVersion !== (order.viewVersion ?? null) ||
    (earlier.playlist === order.playlist && isOtherPool)
  );
}

function isRepeatedBy(earlier: TicketRecord, order: TicketOrder): boolean {
  const aimOf = ({ goal }: Pick<TicketOrder, "goal">): string =>
    goal.kind === "join" ? `join ${goal.roomId}` : goal.kind === "start" ? goal.access : goal.kind;
  return (
    earlier.playlist === order.playlist && aimOf(earlier) === aimOf(order) && hasSameMembers(earlier, order)
  );
}

function hasSameMembers(earlier: TicketRecord, { members }: TicketOrder): boolean {
  return (
    earlier.members.length === members.length && members.every(({ playerId }) => hasMember(earlier, playerId))
  );
}

async function meanRating(tx: Transaction, { members, playlist }: TicketOrder): Promise<number> {
  const each = await Promise.all(
    members.map(async ({ playerId, rating }) => rating ?? (await ratingOf(tx, playerId, playlist)).rating),
  );
  return each.reduce((sum, rating) => sum + rating, 0) / members.length;
}

/** Returns how many players wait for the same kind of match. */
async function enqueue(context: Context, tx: Transaction, ticket: TicketRecord): Promise<number> {
  const { maxTicketsPerPlaylist: most } = context.settings.matchmaking;
  const { queued, pooled } = await checkQueue(tx, ticket);
  if (queued >= most)
    throw new MatchfleetError("unavailable", `The queue is at its limit of ${most} tickets.`, 5);
  if (ticket.goal.kind === "start" && ticket.goal.access === "public") await takePublicQuota(context, tx);
  saveTicket(tx, ticket);
  return ticket.goal.kind === "match" ? pooled : 0;
}

async function takePublicQuota({ settings }: Context, tx: Transaction): Promise<void> {
  const { maxPublicRooms: most } = settings.matchmaking;
  // Read before the tally and then written, so that two takers of the last place cannot both commit.
  await tx.get(publicQuotaGuards, "");
  const [taken] = await tx.store.tally([PUBLIC_QUOTA]);
  if ((taken?.count ?? 0) >= most)
    throw new MatchfleetError(
      "too_many_rooms",
      `The room list is at its limit of ${most} rooms; join one instead.`,
    );
  tx.put(publicQuotaGuards, "", true, GUARD_MS);
}
