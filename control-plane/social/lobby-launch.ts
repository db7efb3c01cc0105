import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyView } from "../../protocol/lobby.js";
import type { PlayerChoices, TicketRequest } from "../../protocol/rest.js";
import type { Player } from "../core/context.js";
import { hosts, servesAll, servingView } from "../fleet/host.js";
import { openTicket } from "../matchmaking/open-ticket.js";
import type { TicketContext } from "../matchmaking/tickets.js";
import type { Transaction } from "../store/transaction.js";
import { detailsOf } from "../tickets/player-details.js";
import { tickets, type Goal } from "../tickets/ticket.js";
import { withChoices } from "./lobby-choices.js";
import type { LobbyContext, LobbyMemberRecord, LobbyRecord } from "./lobby.js";
import { changeLobby, requireLeader, requireOpen } from "./own-lobby.js";
import { stopSearching } from "./reconcile-lobby.js";

type Launch = Omit<TicketRequest, "playlist" | keyof PlayerChoices>;

/** A private room of exactly the lobby's members, on the teams that they chose. */
export function startOwnRoom(context: TicketContext, player: Player, request: Launch): Promise<LobbyView> {
  return launch(context, player, request, ({ bots }) => ({ kind: "start", access: "private", bots }));
}

export function queueParty(context: TicketContext, player: Player, request: Launch): Promise<LobbyView> {
  return launch(context, player, request, () => ({ kind: "match" }));
}

/** Any member may cancel. It succeeds only if the lobby will not be matched. */
export function cancelSearch(context: LobbyContext, playerId: string): Promise<LobbyView> {
  return changeLobby(context, playerId, (lobby, tx) => {
    if (lobby.state === "playing")
      throw new MatchfleetError("already_matched", "A match has already been found; play it, or leave it.");
    return stopSearching(context, tx, lobby);
  });
}

function launch(
  context: TicketContext,
  player: Player,
  { viewVersion, attributes, latencies }: Launch,
  goalOf: (lobby: LobbyRecord) => Goal,
): Promise<LobbyView> {
  return changeLobby(context, player.id, async (lobby, tx) => {
    requireLeader(lobby, player.id);
    const goal = goalOf(lobby);
    if (lobby.ticketId !== null && (await tx.get(tickets, lobby.ticketId))?.goal.kind === goal.kind)
      return lobby;
    requireOpen(lobby);
    // Starting counts as the leader's being ready.
    const { members } = withChoices(context, lobby, player, {
      ready: true,
      ...(viewVersion !== undefined && { viewVersion }),
      ...(latencies && { latencies }),
    });
    requireReady(members);
    const [first = null] = await servedViewVersions(tx, members);
    const { ticket } = await openTicket(context, tx, {
      ownerId: player.id,
      members: members.map(({ playerId, name, team, ...member }) => ({
        playerId,
        name,
        ...(team !== null && goal.kind === "start" && { team }),
        ...detailsOf(member),
        ...(member.viewVersion && member.viewVersion !== first && { viewVersion: member.viewVersion }),
      })),
      playlist: lobby.playlist,
      viewVersion: first,
      attributes,
      latencies: worstLatencies(members),
      goal,
    });
    return { ...lobby, members, state: "searching", ticketId: ticket.id };
  });
}

function requireReady(members: readonly LobbyMemberRecord[]): void {
  const [first, ...others] = members.filter(({ ready, connected }) => !ready || !connected);
  if (!first) return;
  const who = others.length === 0 ? `${first.name} is` : `${first.name} and ${others.length} more are`;
  throw new MatchfleetError("not_ready", `${who} not ready, or not connected.`);
}

/** The members' view versions. If they differ, one host must serve them all. */
async function servedViewVersions(tx: Transaction, members: readonly LobbyMemberRecord[]): Promise<string[]> {
  const versions = [...new Set(members.flatMap((member) => member.viewVersion ?? []))];
  if (versions.length < 2) return versions;
  const candidates = await tx.peekIndex(hosts, servingView(versions[0]!));
  if (candidates.some((host) => servesAll(host, versions))) return versions;
  throw new MatchfleetError("outdated_client", "The members run different versions of the game.");
}

/** The worst latency to each region, among members who measured any. A region that one of them left out is dropped. */
function worstLatencies(members: readonly LobbyMemberRecord[]): Record<string, number> {
  const measured = members
    .map(({ latencies }) => new Map(Object.entries(latencies)))
    .filter(({ size }) => size);
  const shared = [...(measured[0]?.keys() ?? [])].filter((region) =>
    measured.every((each) => each.has(region)),
  );
  if (measured.length > 0 && shared.length === 0)
    throw new MatchfleetError("invalid_request", "There is no region that every member can reach.");
  return Object.fromEntries(
    shared.map((region) => [region, Math.max(...measured.map((each) => each.get(region) ?? 0))]),
  );
}
