import { isDeepStrictEqual } from "node:util";
import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyRules, LobbyView, MemberChoices } from "../../protocol/lobby.js";
import type { Context, Player } from "../core/context.js";
import { checkRoles } from "../matchmaking/check-draft.js";
import { knownPlaylist } from "../matchmaking/tickets.js";
import { detailsFor, detailsOf, withoutDetails } from "../tickets/player-details.js";
import type { LobbyContext, LobbyMemberRecord, LobbyRecord } from "./lobby.js";
import { changeLobby, requireLeader, requireOpen } from "./own-lobby.js";
import { stopSearching } from "./reconcile-lobby.js";

type Choices = MemberChoices & { readonly viewVersion?: string };

/** A lobby holds as many members as a room of its playlist has seats. */
export function seatsOf(context: Pick<Context, "settings">, playlist: string): number {
  const { teams, teamSize } = knownPlaylist(context, playlist);
  return teams * teamSize;
}

/** Another playlist has other teams and roles, so everyone chooses again. */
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
    const members = lobby.members.map(({ roles: _roles, ...member }) => ({
      ...member,
      team: null,
      ready: false,
    }));
    return { ...lobby, playlist, bots, members };
  });
}

/** A member who is no longer ready ends the lobby's search. */
export function changeChoices(context: LobbyContext, player: Player, choices: Choices): Promise<LobbyView> {
  return changeLobby(context, player.id, (lobby, tx) => {
    const changed = withChoices(context, lobby, player, choices);
    return choices.ready === false ? stopSearching(context, tx, changed) : changed;
  });
}

/** It also takes the member's claims anew from their token, so that they are fresh for each match. */
export function withChoices(
  context: Pick<Context, "settings">,
  lobby: LobbyRecord,
  player: Player,
  { data, roles, avoid, ...others }: Choices,
): LobbyRecord {
  if (roles) checkRoles(lobby.playlist, knownPlaylist(context, lobby.playlist), roles);
  const chosen = detailsFor(player, { data: data ?? undefined, roles, avoid });
  const members = lobby.members.map((member): LobbyMemberRecord => {
    if (member.playerId !== player.id) return member;
    if (others.team !== undefined && others.team !== member.team) checkTeam(context, lobby, others.team);
    const details = detailsOf({
      data: data === undefined ? member.data : chosen.data,
      claims: chosen.claims,
      roles: roles ? chosen.roles : member.roles,
      avoid: avoid ? chosen.avoid : member.avoid,
    });
    // The search would go on with the earlier choices.
    const isSame = (["data", "roles", "avoid"] as const).every((key) =>
      isDeepStrictEqual(details[key], member[key]),
    );
    if (lobby.state === "searching" && !isSame) requireOpen(lobby);
    return { ...withoutDetails(member), ...others, ...details };
  });
  return { ...lobby, members };
}

function checkTeam(context: Pick<Context, "settings">, lobby: LobbyRecord, team: number | null): void {
  requireOpen(lobby);
  if (team === null) return;
  const { teams, teamSize } = knownPlaylist(context, lobby.playlist);
  if (team >= teams) throw new MatchfleetError("invalid_request", `body.team: must be below ${teams}.`);
  if (lobby.members.filter((member) => member.team === team).length >= teamSize)
    throw new MatchfleetError("team_full", "That team is full.");
}
