import type { Playlist } from "../core/settings.js";
import type { Venue } from "../fleet/host.js";
import type { TicketRecord } from "../tickets/ticket.js";
import { BOTS, countBySize, fillTeams } from "./teams.js";

/** Bounds the search among ratings that each fit the anchor but not one another. */
const MAX_BACKTRACKS = 200;
const MIN_STEP_MS = 1000;
/** An older ticket is retried less often, so that a rating window which widens for ever stays cheap. */
const STEP_PER_AGE = 1 / 16;

interface Party {
  readonly ticket: TicketRecord;
  readonly size: number;
  readonly window: number;
}

/**
 * Forms a match of `anchor` and the oldest of `candidates` that fit, which must be in order of age. The match is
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
  });
  const first = partyOf(anchor);
  const others = candidates.map(partyOf).filter((party) => party.ticket !== anchor && fits(first, party));
  const group =
    fullGroup(playlist, first, others) ??
    (now >= botsFillAt(playlist, anchor) ? shortGroup(playlist, first, others) : undefined);
  return group?.map(({ ticket }) => ticket);
}

function fits(one: Party, other: Party): boolean {
  return Math.abs(one.ticket.rating - other.ticket.rating) <= Math.min(one.window, other.window);
}

function fullGroup(playlist: Playlist, first: Party, others: readonly Party[]): Party[] | undefined {
  let backtracks = 0;
  const extend = (group: Party[], missing: number, rest: readonly Party[]): Party[] | undefined => {
    if (!fillTeams(playlist, countBySize(group), countBySize(rest))) return undefined;
    if (missing === 0) return group;
    for (const [position, next] of rest.entries()) {
      const younger = rest
        .slice(position + 1)
        .filter((party) => party.size <= missing - next.size && fits(next, party));
      const found = extend([...group, next], missing - next.size, younger);
      if (found || ++backtracks > MAX_BACKTRACKS) return found;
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

function shortGroup(playlist: Playlist, first: Party, others: readonly Party[]): Party[] {
  const group = [first];
  for (const party of others)
    if (fillTeams(playlist, countBySize([...group, party]), BOTS)) group.push(party);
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
    (ticket.viewVersion ?? venue.viewVersion) === venue.viewVersion &&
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
