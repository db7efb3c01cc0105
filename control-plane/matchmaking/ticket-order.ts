import { MatchfleetError } from "../../protocol/errors.js";
import type { Context, Player } from "../core/context.js";
import type { Playlist } from "../core/settings.js";
import { MAX_RATING } from "../results/ratings.js";
import type { Attributes, Goal, TicketMember } from "../tickets/ticket.js";

export const MAX_PARTY_SIZE = 32;

export interface TicketOrder {
  /** The player who asks, or null for the studio's backend. */
  readonly ownerId: string | null;
  readonly members: readonly TicketMember[];
  readonly playlist: string;
  readonly viewVersion?: string | null;
  readonly attributes?: Attributes;
  /** For a party, the worst of its members' in each region. */
  readonly latencies?: Readonly<Record<string, number>>;
  readonly goal: Goal;
}

export function alone({ id, name }: Player): Pick<TicketOrder, "ownerId" | "members"> {
  return { ownerId: id, members: [{ playerId: id, name }] };
}

export function playlistNamed({ settings }: Context, name: string): Playlist | undefined {
  return Object.hasOwn(settings.playlists, name) ? settings.playlists[name] : undefined;
}

export function knownPlaylist(context: Context, name: string): Playlist {
  const playlist = playlistNamed(context, name);
  if (playlist) return playlist;
  const known = Object.keys(context.settings.playlists).join(", ");
  throw new MatchfleetError("unknown_playlist", `There is no such playlist. The playlists are: ${known}.`);
}

/** Refuses an order that no state of the fleet could satisfy. */
export function checkOrder(
  context: Context,
  { playlist: name, members, goal, attributes = {} }: TicketOrder,
): Playlist {
  const playlist = knownPlaylist(context, name);
  checkAttributes(attributes);
  const { teams, teamSize } = playlist;
  if (members.length === 0 || new Set(members.map(({ playerId }) => playerId)).size < members.length)
    throw new MatchfleetError("invalid_request", "A ticket needs at least one player, and names each once.");
  const most = goal.kind === "start" ? teams * teamSize : Math.min(teamSize, MAX_PARTY_SIZE);
  if (members.length > most)
    throw new MatchfleetError(
      "party_too_large",
      `${name} takes ${most} players together, not ${members.length}.`,
    );
  for (const { team, rating } of members) {
    if (rating !== undefined && !(rating >= 0 && rating <= MAX_RATING))
      throw new MatchfleetError("invalid_request", `A rating must be from 0 to ${MAX_RATING}.`);
    if (team === undefined || goal.kind === "match") continue;
    if (!Number.isInteger(team) || team < 0 || team >= teams)
      throw new MatchfleetError("invalid_request", `The teams of ${name} are 0 to ${teams - 1}.`);
    if (members.filter((member) => member.team === team).length > teamSize)
      throw new MatchfleetError("team_full", `Team ${team} is full: its size is ${teamSize}.`);
  }
  return playlist;
}

/** Refuses what MessagePack, in the store and on links, would change or could not write. */
function checkAttributes(attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (/\p{Surrogate}/u.test(value))
      throw new MatchfleetError("invalid_request", `attributes.${name}: has half a character.`);
  }
  if (Object.hasOwn(attributes, "constructor") && attributes.toJSON)
    throw new MatchfleetError("invalid_request", "attributes: cannot have both constructor and toJSON.");
}

/** A client may still measure a region that has been closed, so only a list of nothing else is refused. */
export function knownLatencies(
  { settings }: Context,
  { latencies = {} }: TicketOrder,
): Record<string, number> {
  const { regions } = settings.matchmaking;
  const known = Object.entries(latencies).filter(([region]) => regions.includes(region));
  if (known.length > 0 || Object.keys(latencies).length === 0) return Object.fromEntries(known);
  const names = regions.join(", ") || "none";
  throw new MatchfleetError(
    "invalid_request",
    `latencies: names no region of this fleet, which has ${names}.`,
  );
}
