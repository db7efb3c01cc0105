import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyView } from "../../protocol/lobby.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { renewed } from "../matchmaking/tickets.js";
import type { RoomContext } from "../rooms/room.js";
import { transact, type Transaction } from "../store/transaction.js";
import { tickets } from "../tickets/ticket.js";
import {
  lobbies,
  memberships,
  renewalMs,
  renewPresence,
  shortenPresence,
  type LobbyContext,
  type LobbyRecord,
} from "./lobby.js";
import { reconcileLobby, saveLobby, viewOf } from "./reconcile-lobby.js";

type Change = (lobby: LobbyRecord, tx: Transaction) => LobbyRecord | Promise<LobbyRecord>;

/** A lobby is reached only through the caller's own membership, so no id leads to somebody else's. */
export async function lobbyOf(tx: Transaction, playerId: string): Promise<LobbyRecord | undefined> {
  const lobbyId = await tx.get(memberships, playerId);
  return lobbyId === undefined ? undefined : tx.get(lobbies, lobbyId);
}

/** Keeps the player's place and the lobby's ticket alive, and applies the change to the lobby as it is now. */
export async function applyToLobby(
  context: RoomContext,
  tx: Transaction,
  { stored, playerId }: { readonly stored: LobbyRecord; readonly playerId: string },
  change?: Change,
): Promise<LobbyView> {
  await renewPresence(context, tx, playerId);
  let lobby = await reconcileLobby(context, tx, stored);
  if (change) lobby = await reconcileLobby(context, tx, await change(lobby, tx));
  const ticket = lobby.ticketId === null ? undefined : await tx.peek(tickets, lobby.ticketId);
  if (ticket) renewed(context, tx, ticket);
  return viewOf(context, saveLobby(context, tx, stored, lobby), playerId);
}

export function changeLobby(context: LobbyContext, playerId: string, change?: Change): Promise<LobbyView> {
  return transact(context.store, async (tx) => {
    const stored = await lobbyOf(tx, playerId);
    if (!stored) throw new MatchfleetError("no_lobby", "You are not in a lobby.");
    return applyToLobby(context, tx, { stored, playerId }, change);
  });
}

export function findLobby(context: LobbyContext, playerId: string): Promise<LobbyView | null> {
  return transact(context.store, async (tx) => {
    const stored = await lobbyOf(tx, playerId);
    return stored ? applyToLobby(context, tx, { stored, playerId }) : null;
  });
}

/** Long-polls the player's lobby, until it is past `revision`, the wait is over, or the caller has gone. */
export function awaitLobby(
  context: LobbyContext,
  notices: PlayerNotices,
  { playerId, revision, waitMs }: { playerId: string; revision?: number; waitMs: number },
  isAbandoned: () => boolean,
): Promise<LobbyView> {
  return notices.poll(
    playerId,
    { waitMs, rereadMs: renewalMs(context) },
    () => changeLobby(context, playerId),
    (lobby) => lobby.revision !== revision || isAbandoned(),
  );
}

/** Called when a member's event socket has closed. */
export function noteDeparture(context: LobbyContext, playerId: string): Promise<void> {
  return transact(context.store, async (tx) => {
    const stored = await lobbyOf(tx, playerId);
    if (!stored) return;
    await shortenPresence(context, tx, playerId);
    saveLobby(context, tx, stored, await reconcileLobby(context, tx, stored));
  });
}

export function requireLeader(lobby: LobbyRecord, playerId: string): void {
  if (lobby.leaderId !== playerId) throw new MatchfleetError("not_leader", "Only the leader may do this.");
}

export function requireOpen({ state }: LobbyRecord): void {
  if (state === "open") return;
  const doing = state === "searching" ? "looking for a match" : "in a match";
  throw new MatchfleetError("lobby_unavailable", `The lobby is ${doing}.`);
}
