import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyRules, LobbyView } from "../../protocol/lobby.js";
import type { PlayerChoices } from "../../protocol/rest.js";
import type { Context, Player } from "../core/context.js";
import { knownPlaylist } from "../matchmaking/tickets.js";
import type { RoomContext } from "../rooms/room.js";
import { checkAllowance } from "../store/allowance.js";
import { transact, type Transaction } from "../store/transaction.js";
import { seatsOf, withChoices } from "./lobby-choices.js";
import {
  claimCode,
  lobbies,
  lobbyCodes,
  memberships,
  normaliseCode,
  type LobbyContext,
  type LobbyMemberRecord,
  type LobbyRecord,
} from "./lobby.js";
import { changeLobby, lobbyOf, requireLeader, requireOpen, applyToLobby } from "./own-lobby.js";
import { stopSearching } from "./reconcile-lobby.js";

const MAX_KICKED = 64;

export function createLobby(
  context: LobbyContext & Pick<Context, "newId" | "newSeed">,
  player: Player,
  { playlist, bots = true, ...choices }: LobbyRules & PlayerChoices,
): Promise<LobbyView> {
  knownPlaylist(context, playlist);
  return transact(context.store, async (tx) => {
    if (await lobbyOf(tx, player.id)) throw alreadyInLobby();
    const id = context.newId();
    const stored: LobbyRecord = {
      id,
      code: await claimCode(context, tx, id),
      revision: 0,
      state: "open",
      playlist,
      bots,
      leaderId: player.id,
      ticketId: null,
      roomId: null,
      members: [],
      kicked: [],
      checkAt: 0,
    };
    return applyToLobby(context, tx, { stored, playerId: player.id }, (lobby) =>
      withChoices(context, admit(tx, lobby, player), player, choices),
    );
  });
}

/** Joining one's own lobby again changes only one's choices. */
export async function joinLobby(
  context: LobbyContext,
  player: Player,
  typed: string,
  choices: PlayerChoices = {},
): Promise<LobbyView> {
  const code = normaliseCode(typed);
  const { failedJoinsPerMinute: most } = context.settings.lobbies;
  const guesses = { key: `lobby-codes:${player.id}`, perMinute: most, burst: most, unit: "unknown codes" };
  const joined = await transact(context.store, async (tx) => {
    const spendGuess = await checkAllowance(tx, guesses, context.clock.now());
    const own = await lobbyOf(tx, player.id);
    if (own && own.code !== code) throw alreadyInLobby();
    const choose = (lobby: LobbyRecord): LobbyRecord => withChoices(context, lobby, player, choices);
    if (own) return applyToLobby(context, tx, { stored: own, playerId: player.id }, choose);

    const lobbyId = await tx.get(lobbyCodes, code);
    const stored = lobbyId === undefined ? undefined : await tx.get(lobbies, lobbyId);
    if (!stored) {
      // Not thrown here, or the guess would not be committed.
      spendGuess();
      return null;
    }
    return applyToLobby(context, tx, { stored, playerId: player.id }, (lobby) => {
      if (lobby.kicked.includes(player.id))
        throw new MatchfleetError("lobby_unavailable", "You were kicked from this lobby.");
      requireOpen(lobby);
      if (lobby.members.length >= seatsOf(context, lobby.playlist))
        throw new MatchfleetError("lobby_full", "That lobby is full.");
      return choose(admit(tx, lobby, player));
    });
  });
  if (!joined) throw new MatchfleetError("lobby_not_found", "No lobby has this code.");
  return joined;
}

/** Ends the lobby's search, if it has one. A seat in a running room stays the player's. */
export async function leaveLobby(context: LobbyContext, playerId: string): Promise<void> {
  await transact(context.store, async (tx) => {
    const stored = await lobbyOf(tx, playerId);
    if (stored)
      await applyToLobby(context, tx, { stored, playerId }, (lobby) => remove(context, tx, lobby, playerId));
  });
}

export function kickMember(context: LobbyContext, playerId: string, kickedId: string): Promise<LobbyView> {
  return changeLobby(context, playerId, (lobby, tx) => {
    requireLeader(lobby, playerId);
    if (kickedId === playerId)
      throw new MatchfleetError("invalid_request", "A leader cannot kick themselves; leave instead.");
    if (!lobby.members.some((member) => member.playerId === kickedId)) return lobby;
    return remove(
      context,
      tx,
      { ...lobby, kicked: [...lobby.kicked, kickedId].slice(-MAX_KICKED) },
      kickedId,
    );
  });
}

function admit(tx: Transaction, lobby: LobbyRecord, { id, name }: Player): LobbyRecord {
  const member: LobbyMemberRecord = {
    playerId: id,
    name,
    team: null,
    ready: false,
    connected: true,
    viewVersion: null,
    latencies: {},
    awaySince: null,
    isOnlyPlaying: false,
  };
  tx.put(memberships, id, lobby.id);
  return { ...lobby, members: [...lobby.members, member] };
}

function remove(context: RoomContext, tx: Transaction, lobby: LobbyRecord, id: string): Promise<LobbyRecord> {
  const members = lobby.members.filter((member) => member.playerId !== id);
  return stopSearching(context, tx, { ...lobby, members });
}

function alreadyInLobby(): MatchfleetError {
  return new MatchfleetError("already_in_lobby", "You are in a lobby; leave it first.");
}
