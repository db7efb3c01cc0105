import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyRules, LobbyView, MemberChoices } from "../../protocol/lobby.js";
import type { Context } from "../core/context.js";
import { knownPlaylist } from "../matchmaking/tickets.js";
import type { LobbyContext, LobbyRecord } from "./lobby.js";
import { changeLobby, requireLeader, requireOpen } from "./own-lobby.js";
import { stopSearching } from "./reconcile-lobby.js";

/** A lobby holds as many members as a room of its playlist has seats. */
export function seatsOf(context: Pick<Context, "settings">, playlist: string): number {
  const { teams, teamSize } = knownPlaylist(context, playlist);
  return teams * teamSize;
}

/** Another playlist has other teams, so everyone chooses again. */
export function changeRules(
  context: LobbyContext,
  playerId: string,
  rules: Partial<LobbyRules>,
): Promise<LobbyView> {
  return changeLobby(context, playerId, (lobby) => {
    const { playlist = lobby.playlist, bots = lobby.bots } = rules;
    requireLeader(lobby, playerId);
    requireOpen(lobby);
    if (playlist === lobby.playlist) return { ...lobby, bots };
    const seats = seatsOf(context, playlist);
    if (lobby.members.length > seats) {
      const cause = `The lobby has ${lobby.members.length} players, and ${playlist} has room for ${seats}.`;
      throw new MatchfleetError("lobby_full", cause);
    }
    const members = lobby.members.map((member) => ({ ...member, team: null, ready: false }));
    return { ...lobby, playlist, bots, members };
  });
}

/** A member who is no longer ready ends the lobby's search. */
export function changeChoices(
  context: LobbyContext,
  playerId: string,
  choices: MemberChoices & { readonly viewVersion?: string },
): Promise<LobbyView> {
  return changeLobby(context, playerId, (lobby, tx) => {
    const members = lobby.members.map((member) => {
      if (member.playerId !== playerId) return member;
      if (choices.team !== undefined && choices.team !== member.team) checkTeam(context, lobby, choices.team);
      return { ...member, ...choices };
    });
    const changed = { ...lobby, members };
    return choices.ready === false ? stopSearching(context, tx, changed) : changed;
  });
}

function checkTeam(context: Pick<Context, "settings">, lobby: LobbyRecord, team: number | null): void {
  requireOpen(lobby);
  if (team === null) return;
  const { teams, teamSize } = knownPlaylist(context, lobby.playlist);
  if (team >= teams) throw new MatchfleetError("invalid_request", `body.team: must be below ${teams}.`);
  if (lobby.members.filter((member) => member.team === team).length >= teamSize)
    throw new MatchfleetError("team_full", "That team is full.");
}
