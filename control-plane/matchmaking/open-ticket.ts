import { isDeepStrictEqual } from "node:util";
import { MatchfleetError } from "../../protocol/errors.js";
import type { JoinRequest, PlayerChoices, RoomRequest, TicketRequest } from "../../protocol/rest.js";
import { canSleep, keepsSeats } from "../../runtime/room-rules.js";
import { checkedName } from "../auth/player-text.js";
import type { Context, Player } from "../core/context.js";
import { heartbeats } from "../fleet/host.js";
import { checkSeatLimit } from "../lasting/own-rooms.js";
import { ratingsForTicket } from "../results/ratings.js";
import { joinRoom, unknownRoom } from "../rooms/latecomers.js";
import { ownerOf } from "../rooms/room-state.js";
import { publicQuotaGuards, rooms } from "../rooms/room.js";
import { isHeld, lastSeatOf, releaseSeat } from "../rooms/seats.js";
import { transact, type Transaction } from "../store/transaction.js";
import { detailsFor, detailsOf } from "../tickets/player-details.js";
import {
  closeTicket,
  hasMember,
  isOpen,
  players,
  poolOf,
  PUBLIC_QUOTA,
  saveTicket,
  tickets,
  type TicketRecord,
} from "../tickets/ticket.js";
import { checkDraft, knownLatencies, type TicketDraft } from "./check-draft.js";
import { openLatencies } from "./open-regions.js";
import {
  checkedCounts,
  describeTicket,
  renewed,
  summarise,
  tallyQueue,
  type Opened,
  type QueueCounts,
  type TicketContext,
} from "./tickets.js";

const GUARD_MS = 60_000;

/** Queues one player. */
export function createTicket(
  context: TicketContext,
  player: Player,
  request: Omit<TicketRequest, "key">,
): Promise<Opened> {
  return transact(context.store, (tx) =>
    openTicket(context, tx, { ...request, ...alone(player, request), goal: { kind: "match" } }),
  );
}

export async function createPublicRoom(
  context: TicketContext,
  player: Player,
  request: RoomRequest,
): Promise<Opened> {
  const { title: given, bots = true, ...fields } = request;
  const title = given === undefined ? player.name : checkedName(given, "A room's title");
  const goal = { kind: "start", access: "public", bots, title } as const;
  return transact(context.store, (tx) =>
    openTicket(context, tx, { ...fields, ...alone(player, request), goal }),
  );
}

export function joinPublicRoom(
  context: TicketContext,
  player: Player,
  roomId: string,
  request: JoinRequest = {},
): Promise<Opened> {
  return transact(context.store, async (tx) => {
    const spec = (await tx.get(rooms, roomId))?.spec;
    if (spec?.access !== "public") throw unknownRoom();
    const goal = { kind: "join", roomId } as const;
    return openTicket(context, tx, { ...request, ...alone(player, request), playlist: spec.playlist, goal });
  });
}

/** Claims every member for one ticket inside the caller's commit, or refuses. */
export async function openTicket(
  context: TicketContext,
  tx: Transaction,
  draft: TicketDraft,
): Promise<Opened> {
  const { rated, rules } = checkDraft(context, draft);
  const latencies = await openLatencies(tx, knownLatencies(draft, context.settings.matchmaking.regions));
  const { ownerId, members, playlist, goal, viewVersion = null, attributes = {} } = draft;
  const playerIds = members.map(({ playerId }) => playerId);
  const [tallies] = await Promise.all([
    goal.kind === "join" ? [] : tallyQueue(tx, { playlist, attributes, viewVersion, members }),
    tx.getMany(players, playerIds),
  ]);
  for (const playerId of playerIds) {
    const same = await freePlayer(context, tx, draft, playerId);
    if (!same) continue;
    return { ticket: await describeTicket(context, tx, renewed(context, tx, same), ownerId), created: false };
  }

  if (keepsSeats({ rules }))
    await checkSeatLimit(context, playerIds, goal.kind === "join" ? goal.roomId : null);

  const now = context.clock.now();
  const ticket: TicketRecord = {
    id: context.newId(),
    playlist,
    ownerId,
    members,
    goal,
    rating: rated ? await meanRating(context, tx, draft) : 0,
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
    : enqueue(context, tx, ticket, checkedCounts(tallies)));
  const saved = await tx.peek(tickets, ticket.id);
  if (saved?.status === "matched")
    return { ticket: await describeTicket(context, tx, saved, ownerId), created: true };
  return { ticket: summarise(context, ticket, others + members.length), created: true };
}

export function alone(player: Player, choices: PlayerChoices): Pick<TicketDraft, "ownerId" | "members"> {
  const { id, name } = player;
  return { ownerId: id, members: [{ playerId: id, name, ...detailsFor(player, choices) }] };
}

/** Frees a player from their earlier ticket or seat, or refuses. Returns the earlier ticket if this one repeats it. */
async function freePlayer(
  context: Pick<Context, "clock" | "metrics">,
  tx: Transaction,
  draft: TicketDraft,
  playerId: string,
): Promise<TicketRecord | undefined> {
  const ticketId = (await tx.get(players, playerId))?.ticketId;
  const earlier = ticketId ? await tx.get(tickets, ticketId) : undefined;
  const seat = await lastSeatOf(tx, playerId);
  const isUnused = seat !== undefined && isHeld(seat) && seat.member.presence === "expected";
  const who = playerId === draft.ownerId ? "You are" : `Player ${playerId} is`;

  if (earlier && isReplacedBy(earlier, draft)) closeTicket(context, tx, earlier, "cancelled");
  else if (earlier && isRepeatedBy(earlier, draft) && (isOpen(earlier) || isUnused)) return earlier;
  else if (earlier && isOpen(earlier)) {
    const which = playerId === draft.ownerId || draft.ownerId === null ? `ticket ${earlier.id}` : "that";
    throw new MatchfleetError(
      "already_queued",
      `${who} queued for ${earlier.playlist}; cancel ${which} first.`,
    );
  }
  if (!seat) return undefined;
  const { spec } = seat.room;
  const isOwnKey = spec.key !== undefined && draft.goal.kind === "join" && draft.goal.roomId === spec.id;
  if (canSleep(spec) || isOwnKey) return undefined;
  const owner = ownerOf(seat.room);
  // A seat on a lost host does not stop the player from queueing again.
  if (isHeld(seat) && (!owner || (await tx.peek(heartbeats, owner.hostId))))
    throw new MatchfleetError(
      "already_in_room",
      `${who} seated in room ${spec.id}; rejoin or leave it first.`,
    );
  releaseSeat(tx, seat);
  return undefined;
}

/** A client that comes back updated, or with other choices, must not be held to its old ticket. */
function isReplacedBy(earlier: TicketRecord, draft: TicketDraft): boolean {
  if (earlier.status !== "searching" || earlier.ownerId !== draft.ownerId || !hasSameMembers(earlier, draft))
    return false;
  const isOtherPool =
    poolOf(draft.playlist, earlier.attributes) !== poolOf(draft.playlist, draft.attributes ?? {});
  return (
    earlier.viewVersion !== (draft.viewVersion ?? null) ||
    (earlier.playlist === draft.playlist && isOtherPool) ||
    (isRepeatedBy(earlier, draft) && !hasSameDetails(earlier, draft))
  );
}

function hasSameDetails(earlier: TicketRecord, draft: TicketDraft): boolean {
  const byPlayer = ({ members }: Pick<TicketDraft, "members">): unknown =>
    new Map(members.map((member) => [member.playerId, detailsOf(member)]));
  return isDeepStrictEqual(byPlayer(earlier), byPlayer(draft));
}

function isRepeatedBy(earlier: TicketRecord, draft: TicketDraft): boolean {
  const aimOf = ({ goal }: Pick<TicketDraft, "goal">): string =>
    goal.kind === "join" ? `join ${goal.roomId}` : goal.kind === "start" ? goal.access : goal.kind;
  return (
    earlier.playlist === draft.playlist && aimOf(earlier) === aimOf(draft) && hasSameMembers(earlier, draft)
  );
}

function hasSameMembers(earlier: TicketRecord, { members }: TicketDraft): boolean {
  return (
    earlier.members.length === members.length && members.every(({ playerId }) => hasMember(earlier, playerId))
  );
}

async function meanRating(
  context: TicketContext,
  tx: Transaction,
  { members, playlist }: TicketDraft,
): Promise<number> {
  const keys = members.flatMap(({ playerId, rating }) =>
    rating === undefined ? { playlist, playerId } : [],
  );
  const each = [
    ...members.flatMap(({ rating }) => rating ?? []),
    ...(await ratingsForTicket(context, tx, keys)),
  ];
  return each.reduce((sum, rating) => sum + rating, 0) / members.length;
}

/** Returns how many players wait for the same kind of match. */
async function enqueue(
  context: Pick<Context, "settings">,
  tx: Transaction,
  ticket: TicketRecord,
  { queued, pooled }: QueueCounts,
): Promise<number> {
  const { maxTicketsPerPlaylist: most, maxPublicRooms } = context.settings.matchmaking;
  if (queued >= most)
    throw new MatchfleetError("unavailable", `The queue is at its limit of ${most} tickets.`, 5);
  if (ticket.goal.kind === "start" && ticket.goal.access === "public")
    await takePublicQuota(tx, maxPublicRooms);
  saveTicket(tx, ticket);
  return ticket.goal.kind === "match" ? pooled : 0;
}

async function takePublicQuota(tx: Transaction, most: number): Promise<void> {
  // The guard record is read before the count and then written, so two requests for the last place cannot both
  // commit.
  await tx.get(publicQuotaGuards, "");
  const [taken] = await tx.store.tally([PUBLIC_QUOTA]);
  if ((taken?.count ?? 0) >= most)
    throw new MatchfleetError(
      "too_many_rooms",
      `The room list is at its limit of ${most} rooms; join one instead.`,
    );
  tx.put(publicQuotaGuards, "", true, GUARD_MS);
}
