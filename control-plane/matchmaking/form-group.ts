import type { Playlist } from "../core/settings.js";
import type { TicketRecord } from "../tickets/ticket.js";
import { balanceTeams, BOTS, countBySize, fillTeams } from "./teams.js";
import { botsFillAt, windowOf } from "./widening.js";

/** Bounds the search among ratings that each fit the anchor but not one another. */
const MAX_BACKTRACKS = 200;

interface Party {
  readonly ticket: TicketRecord;
  readonly size: number;
  readonly window: number;
}

/**
 * A match for `anchor`, with the oldest of `candidates` that allow one. It is short of players only
 * if no full one can be had and bots may fill it. `candidates` is in order of age.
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

/** The team of each member of each ticket. Rated teams are even in rating, others in players. */
export function teamsOf(playlist: Playlist, group: readonly TicketRecord[]): number[][] {
  if (group[0]?.goal.kind === "start") return [chosenTeams(playlist, group[0])];
  const parties = group.map(({ members: { length: size }, rating }) => ({
    size,
    weight: playlist.rated ? Math.round(rating * size) : size,
  }));
  return balanceTeams(playlist, parties).map((team, position) => group[position]!.members.map(() => team));
}

function chosenTeams({ teams }: Playlist, { members }: TicketRecord): number[] {
  const sizes = Array.from(
    { length: teams },
    (_, team) => members.filter((each) => each.team === team).length,
  );
  return members.map(({ team }) => {
    if (team !== undefined) return team;
    const smallest = sizes.indexOf(Math.min(...sizes));
    sizes[smallest]!++;
    return smallest;
  });
}
