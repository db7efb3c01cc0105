import type { Playlist } from "../core/settings.js";
import { servesAll, type Venue } from "../fleet/host.js";
import { mustBeApart } from "../tickets/player-details.js";
import { viewVersionsOn, type TicketRecord } from "../tickets/ticket.js";
import { coverRoles, isTooLargeToSearch, kindOf, Lineup, placeParties } from "./role-teams.js";
import { BOTS, countBySize, fillTeams } from "./teams.js";

/** Bounds the search among ratings that each fit the anchor but not one another. */
const MAX_BACKTRACKS = 200;
/** Bounds how often one search finds that a party's roles are taken. */
const MAX_MISFITS = 1000;
const MIN_STEP_MS = 1000;
/** An older ticket is retried less often, so that a rating window which widens for ever stays cheap. */
const STEP_PER_AGE = 1 / 16;

interface Party {
  readonly ticket: TicketRecord;
  readonly size: number;
  readonly window: number;
  /** The same for parties that can take each other's seats. */
  readonly kind: string | number;
  readonly avoids: boolean;
}

/**
 * Forms a match of `anchor` and, after it, the oldest of `candidates` that fit, which must be in order of age. The match is
 * short of players only if no full one exists and bots may fill it.
 */
export function formGroup(
  playlist: Playlist,
  anchor: TicketRecord,
  candidates: readonly TicketRecord[],
  now: number,
): TicketRecord[] | undefined {
  const partyOf = (ticket: TicketRecord): Party => ({
    ticket,
    size: ticket.members.length,
    window: windowOf(playlist, ticket, now),
    kind: playlist.roles.length > 0 ? kindOf(ticket.members) : ticket.members.length,
    avoids: ticket.members.some(({ avoid }) => avoid),
  });
  const first = partyOf(anchor);
  const others = candidates.map(partyOf).filter((party) => party.ticket !== anchor && fits(first, party));
  const group =
    fullGroup(playlist, first, others) ??
    (now >= botsFillAt(playlist, anchor) ? greedyGroup(playlist, first, others) : undefined);
  return group?.map(({ ticket }) => ticket);
}

function fits(one: Party, other: Party): boolean {
  return (
    Math.abs(one.ticket.rating - other.ticket.rating) <= Math.min(one.window, other.window) &&
    !((one.avoids || other.avoids) && mustBeApart(one.ticket.members, other.ticket.members))
  );
}

function fitRoles(playlist: Playlist, group: readonly Party[]): boolean {
  if (playlist.roles.length === 0) return true;
  const parties = group.map(({ ticket }) => ticket.members);
  return placeParties(playlist, parties) !== undefined;
}

/** False only if no choice of `rest` completes the group. */
function mayFill(playlist: Playlist, group: readonly Party[], rest: readonly Party[]): boolean {
  if (!fillTeams(playlist, countBySize(group), countBySize(rest))) return false;
  if (playlist.roles.length === 0) return true;
  const parties = group.concat(rest).map(({ ticket }) => ticket.members);
  return coverRoles(playlist, parties);
}

function fullGroup(playlist: Playlist, first: Party, others: readonly Party[]): Party[] | undefined {
  if (!isTooLargeToSearch(playlist)) return searchGroup(playlist, first, others);
  const group = mayFill(playlist, [first], others) ? greedyGroup(playlist, first, others) : [];
  return group.reduce((sum, { size }) => sum + size, 0) === playlist.teams * playlist.teamSize
    ? group
    : undefined;
}

function searchGroup(playlist: Playlist, first: Party, others: readonly Party[]): Party[] | undefined {
  let [backtracks, misfits] = [0, 0];
  const extend = (group: Party[], missing: number, rest: readonly Party[]): Party[] | undefined => {
    if (!mayFill(playlist, group, rest)) return undefined;
    if (missing === 0) return group;
    // Kinds that cannot complete this group. Without this, a crowd of one kind would use up the search.
    const hopeless = new Set<Party["kind"]>();
    for (const [position, next] of rest.entries()) {
      if (hopeless.has(next.kind)) continue;
      const larger = [...group, next];
      if (!fitRoles(playlist, larger)) {
        if (++misfits > MAX_MISFITS) return undefined;
        hopeless.add(next.kind);
        continue;
      }
      const younger = rest
        .slice(position + 1)
        .filter(({ size, kind }) => size <= missing - next.size && !hopeless.has(kind));
      const fitting = younger.filter((party) => fits(next, party));
      const found = extend(larger, missing - next.size, fitting);
      if (found || ++backtracks > MAX_BACKTRACKS || misfits > MAX_MISFITS) return found;
      // Its rating and its list ruled nobody out, so another of its kind would do no better.
      if (fitting.length === younger.length) hopeless.add(next.kind);
    }
    return undefined;
  };
  const missing = playlist.teams * playlist.teamSize - first.size;
  return extend(
    [first],
    missing,
    others.filter(({ size }) => size <= missing),
  );
}

/** Takes each party in turn that still fits. The group may be short of players. */
function greedyGroup(playlist: Playlist, first: Party, others: readonly Party[]): Party[] {
  const group: Party[] = [];
  const lineup = isTooLargeToSearch(playlist) ? new Lineup(playlist) : undefined;
  const misfits = new Set<Party["kind"]>();
  for (const party of [first, ...others]) {
    if (misfits.has(party.kind) || !group.every((member) => fits(member, party))) continue;
    const larger = [...group, party];
    const hasSeats =
      lineup?.addAnywhere(party.ticket.members) ??
      (fillTeams(playlist, countBySize(larger), BOTS) && fitRoles(playlist, larger));
    if (hasSeats) group.push(party);
    else misfits.add(party.kind);
  }
  return group;
}

/** How far the rating of another ticket in the match may be from this ticket's. */
function windowOf({ rated, ratingWindow }: Playlist, ticket: TicketRecord, now: number): number {
  if (!rated) return Infinity;
  const { start, widenPerSecond, max } = ratingWindow;
  return Math.min(max || Infinity, start + (widenPerSecond * Math.max(0, now - ticket.createdAt)) / 1000);
}

function botsFillAt({ rated, botFillSeconds }: Playlist, ticket: TicketRecord): number {
  return rated ? Infinity : ticket.createdAt + botFillSeconds * 1000;
}

export function accepts(playlist: Playlist, ticket: TicketRecord, venue: Venue, now: number): boolean {
  return (
    servesAll({ build: venue, serves: venue.serves }, viewVersionsOn(ticket)) &&
    now >= acceptsRegionAt(playlist, ticket, venue.region)
  );
}

/** The time from which a ticket accepts a region; Infinity for never. */
function acceptsRegionAt({ latencyLimit }: Playlist, ticket: TicketRecord, region: string | null): number {
  const measured = Object.values(ticket.latencies);
  if (measured.length === 0) return -Infinity;
  const { startMs, widenMsPerSecond, maxMs } = latencyLimit;
  const latency = latencyTo(ticket, region);
  if (latency <= Math.max(startMs, Math.min(...measured))) return -Infinity;
  return latency > maxMs ? Infinity : ticket.createdAt + ((latency - startMs) / widenMsPerSecond) * 1000;
}

export function latencyTo({ latencies }: TicketRecord, region: string | null): number {
  return region !== null && Object.hasOwn(latencies, region) ? latencies[region]! : Infinity;
}

/** When waiting next improves a ticket's chances: a wider rating window, another region, or bots. */
export function nextChanceOf(playlist: Playlist, ticket: TicketRecord, now: number): number {
  if (ticket.retryAt > now) return ticket.retryAt;
  const step = now + Math.max(MIN_STEP_MS, (now - ticket.createdAt) * STEP_PER_AGE);
  const widens = windowOf(playlist, ticket, step) > windowOf(playlist, ticket, now);
  const regions = Object.keys(ticket.latencies).map((region) => acceptsRegionAt(playlist, ticket, region));
  return Math.min(
    ...[widens ? step : now, botsFillAt(playlist, ticket), ...regions].filter((at) => at > now),
  );
}
