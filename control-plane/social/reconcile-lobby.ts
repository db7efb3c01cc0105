import { isDeepStrictEqual } from "node:util";
import type { LobbyView } from "../../protocol/lobby.js";
import type { Context } from "../core/context.js";
import { withdrawTicket } from "../matchmaking/tickets.js";
import { rooms, type RoomContext } from "../rooms/room.js";
import { isHeld } from "../rooms/seats.js";
import { channels } from "../store/channels.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { players, tickets } from "../tickets/ticket.js";
import {
  lobbies,
  LOBBY_CHECKS,
  lobbyCodes,
  memberships,
  presences,
  renewPresence,
  type LobbyContext,
  type LobbyMemberRecord,
  type LobbyRecord,
  type Presence,
} from "./lobby.js";

const SWEEP_BATCH = 200;
/** How often a lobby is looked at while it depends on a ticket or a room, in case a notice is lost. */
const RECHECK_MS = 3000;
/** A lease ends by the store's clock, which may be behind ours. */
const MIN_CHECK_MS = 250;

/** What the store shows of one member. */
interface MemberStatus {
  readonly presence: Presence | undefined;
  /** The room that holds a seat for them, even while they are away from it. */
  readonly seat: { readonly roomId: string; readonly isAway: boolean } | undefined;
}

/** The state of the lobby's ticket: still open, matched to a room, or neither. */
type Search = "open" | { readonly roomId: string } | "over";

/** Reconciles the lobbies that nobody is asking about. Returns whether more are due. */
export async function sweepLobbies(context: LobbyContext): Promise<boolean> {
  const due = await membersOf(context.store, LOBBY_CHECKS, SWEEP_BATCH, context.clock.now());
  const sweep = (id: string): Promise<void> =>
    transact(context.store, async (tx) => {
      const stored = await tx.get(lobbies, id);
      if (stored) saveLobby(context, tx, stored, await reconcileLobby(context, tx, stored));
    });
  await Promise.all(due.map(sweep));
  return due.length === SWEEP_BATCH;
}

/** Brings a lobby up to date with its ticket, its members' seats and their leases. The caller saves it. */
export async function reconcileLobby(
  context: RoomContext,
  tx: Transaction,
  lobby: LobbyRecord,
): Promise<LobbyRecord> {
  // The ticket is read first: if it is matched, the seats that were written with it are then sure to be seen.
  const search = await searchOf(tx, lobby);
  const statuses = await statusesOf(context, tx, lobby);
  const awayMs = context.settings.lobbies.awaySeconds * 1000;
  const planned = planLobby(lobby, { search, statuses, now: context.clock.now() }, awayMs);
  return planned.members.length < lobby.members.length ? stopSearching(context, tx, planned) : planned;
}

async function searchOf(tx: Transaction, { ticketId }: LobbyRecord): Promise<Search> {
  const ticket = ticketId === null ? undefined : await tx.peek(tickets, ticketId);
  if (!ticket || ticket.status === "cancelled" || ticket.status === "expired") return "over";
  return ticket.status === "matched" && ticket.roomId !== null ? { roomId: ticket.roomId } : "open";
}

async function statusesOf(
  context: Pick<Context, "clock" | "settings">,
  tx: Transaction,
  { members }: LobbyRecord,
): Promise<MemberStatus[]> {
  await tx.prefetch(
    ...members.flatMap(({ playerId }) => [[presences, playerId] as const, [players, playerId] as const]),
  );
  const statuses: MemberStatus[] = [];
  for (const { playerId, isOnlyPlaying } of members) {
    const roomId = (await tx.peek(players, playerId))?.roomId;
    const room = roomId ? await tx.peek(rooms, roomId) : undefined;
    const member = room?.members.find((each) => each.playerId === playerId);
    const seat =
      room && member && isHeld({ room, member })
        ? { roomId: room.spec.id, isAway: member.presence === "away" }
        : undefined;
    // Somebody who did not poll during the match gets as long to come back as if they had just asked.
    if (isOnlyPlaying && !seat) await renewPresence(context, tx, playerId);
    statuses.push({ presence: await tx.peek(presences, playerId), seat });
  }
  return statuses;
}

/** The lobby as it should be now. Members whose time is up are left out. */
function planLobby(
  lobby: LobbyRecord,
  world: { readonly search: Search; readonly statuses: readonly MemberStatus[]; readonly now: number },
  awayMs: number,
): LobbyRecord {
  const { search, statuses, now } = world;
  const roomId = typeof search === "object" ? search.roomId : lobby.roomId;
  const isPlaying = statuses.some(({ seat }) => seat?.roomId === roomId);
  const state = search === "open" ? "searching" : isPlaying ? "playing" : "open";
  const checks = state === "open" ? [] : [now + RECHECK_MS];
  const members: LobbyMemberRecord[] = [];

  lobby.members.forEach((member, position) => {
    const { presence, seat } = statuses[position] ?? {};
    const isOnlyPlaying = !presence && seat?.isAway === false;
    const awaySince = presence || seat ? null : (member.awaySince ?? now);
    if (awaySince !== null && now >= awaySince + awayMs) return;
    checks.push(presence?.until ?? (awaySince === null ? now + RECHECK_MS : awaySince + awayMs));
    const ready = member.ready && typeof search !== "object";
    members.push({ ...member, ready, connected: !!presence || isOnlyPlaying, awaySince, isOnlyPlaying });
  });

  const leader = members.find((member) => member.playerId === lobby.leaderId);
  const successor = members.find((member) => member.connected) ?? leader ?? members[0];
  return {
    ...lobby,
    state,
    ticketId: state === "searching" ? lobby.ticketId : null,
    roomId: state === "playing" ? roomId : null,
    leaderId: leader?.connected ? leader.playerId : (successor?.playerId ?? lobby.leaderId),
    members,
    checkAt: Math.max(now + MIN_CHECK_MS, Math.min(...checks)),
  };
}

export async function stopSearching(
  context: RoomContext,
  tx: Transaction,
  lobby: LobbyRecord,
): Promise<LobbyRecord> {
  if (lobby.ticketId === null) return lobby;
  await withdrawTicket(context, tx, lobby.ticketId);
  return { ...lobby, state: "open", ticketId: null };
}

/** Writes what differs from `stored`, tells the members, and closes a lobby that is empty. */
export function saveLobby(
  context: Pick<Context, "clock" | "settings">,
  tx: Transaction,
  stored: LobbyRecord,
  lobby: LobbyRecord,
): LobbyRecord {
  const isVisibleChange = !isDeepStrictEqual(viewOf(context, stored, ""), viewOf(context, lobby, ""));
  const saved = { ...lobby, revision: stored.revision + (isVisibleChange ? 1 : 0) };
  const isRescheduled = stored.checkAt <= context.clock.now() || lobby.checkAt < stored.checkAt;
  if (!isRescheduled && isDeepStrictEqual(stored, { ...saved, checkAt: stored.checkAt })) return stored;

  const staying = new Set(lobby.members.map((member) => member.playerId));
  for (const { playerId } of stored.members.filter((member) => !staying.has(member.playerId))) {
    tx.delete(memberships, playerId);
    tx.delete(presences, playerId);
  }
  for (const { playerId } of isVisibleChange ? [...stored.members, ...lobby.members] : []) {
    tx.notify(channels.players, playerId);
  }
  if (staying.size > 0) tx.put(lobbies, lobby.id, saved);
  else {
    tx.delete(lobbies, lobby.id);
    tx.delete(lobbyCodes, lobby.code);
  }
  return saved;
}

export function viewOf({ settings }: Pick<Context, "settings">, lobby: LobbyRecord, you: string): LobbyView {
  const { id, code, revision, state, playlist, bots, leaderId, ticketId, roomId } = lobby;
  // A playlist can be taken out of the settings while a lobby has it.
  const { teams = 0, teamSize = 0, roles = [] } = settings.playlists[playlist] ?? {};
  const members = lobby.members.map(({ playerId, name, team, ready, connected, roles: chosen }) => ({
    playerId,
    name,
    team,
    ready,
    connected,
    ...(chosen && { roles: chosen }),
  }));
  const rules = { playlist, teams, teamSize, ...(roles.length > 0 && { roles }), bots };
  return { id, code, revision, state, ...rules, leaderId, you, members, ticketId, roomId };
}
