import type { Playlist } from "../core/settings.js";
import { Matching, type RolePlayer } from "../rooms/roles.js";
import type { TicketRecord } from "../tickets/ticket.js";
import { placeParties, seatByRole, type Placement } from "./role-teams.js";

/** Bounds the search for many teams of many party sizes. Beyond it, the parties count as not fitting. */
const MAX_DEAD_ENDS = 500;
/** Enough to try every split of 8 against 8. Larger matches get the best that was found. */
const MAX_STEPS = 60_000;
/** A `spare` for `fillTeams` that stands for any number of bots. */
export const BOTS: readonly number[] = [0, 256];

export interface Shape {
  readonly teams: number;
  readonly teamSize: number;
  readonly roles?: readonly string[];
}

export interface Weighed {
  readonly size: number;
  /** Not negative. */
  readonly weight: number;
  /** Needed only if the teams have roles. */
  readonly members?: readonly RolePlayer[];
}

/**
 * The place of each member of a group, which must be in the order that `formGroup` gave. Rated teams are even
 * in rating, others in players.
 */
export function placementsOf(playlist: Playlist, group: readonly TicketRecord[]): Placement[] {
  const hasRoles = playlist.roles.length > 0;
  if (group[0]?.goal.kind === "start") {
    if (hasRoles) return seatByRole(playlist, group[0].members);
    return chosenTeams(playlist, group[0]).map((team) => ({ team }));
  }
  const parties = group.map(({ members, rating }) => ({
    size: members.length,
    weight: playlist.rated ? Math.round(rating * members.length) : members.length,
    members,
  }));
  const balanced = balanceTeams(playlist, parties);
  if (hasRoles) {
    const members = group.map((ticket) => ticket.members);
    const teams = balanced ?? placeParties(playlist, members);
    if (!teams) throw new Error("These parties do not fit the roles.");
    const players = members.flatMap((party, position) =>
      party.map(({ roles }) => ({ roles, team: teams[position] })),
    );
    return seatByRole(playlist, players);
  }
  const teams = balanced ?? anySplit(playlist, parties);
  return group.flatMap(({ members }, position) => members.map(() => ({ team: teams[position]! })));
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

export function countBySize(parties: readonly { readonly size: number }[]): number[] {
  const counts = [0];
  for (const { size } of parties) {
    while (counts.length <= size) counts.push(0);
    counts[size]!++;
  }
  return counts;
}

/**
 * Fills every team exactly, with all the parties of `needed` and any of `spare`, which are counts by
 * party size. Gives each team's party sizes, or undefined if it cannot be done.
 */
export function fillTeams(
  { teams, teamSize }: Shape,
  needed: readonly number[],
  spare: readonly number[],
): number[][] | undefined {
  const largest = Math.max(needed.length, spare.length) - 1;
  const left = Array.from({ length: largest + 1 }, (_, size) => (needed[size] ?? 0) + (spare[size] ?? 0));
  const isOwed = (size: number): boolean => left[size]! > (spare[size] ?? 0);
  const layout: number[][] = Array.from({ length: teams }, () => []);
  const deadEnds = new Set<string>();

  const place = (team: number, free: number, size: number, nextLargest: number): boolean => {
    left[size]!--;
    layout[team]!.push(size);
    if (complete(team, free - size, nextLargest)) return true;
    left[size]!++;
    layout[team]!.pop();
    return false;
  };
  const complete = (team: number, free: number, atMost: number): boolean => {
    if (free === 0) return begin(team + 1);
    for (let size = Math.min(free, atMost); size > 0; size--)
      if (left[size]! > 0 && place(team, free, size, size)) return true;
    return false;
  };
  const begin = (team: number): boolean => {
    const owed = left.findLastIndex((_, size) => isOwed(size));
    if (team === teams) return owed < 0;
    const state = `${team} ${left.join()}`;
    if (owed > teamSize || deadEnds.size >= MAX_DEAD_ENDS || deadEnds.has(state)) return false;
    // Teams are interchangeable, so the largest party that still needs a place may as well begin this one.
    if (owed > 0 ? place(team, teamSize, owed, largest) : complete(team, teamSize, largest)) return true;
    deadEnds.add(state);
    return false;
  };
  return begin(0) ? layout : undefined;
}

/**
 * Each party's team, such that the heaviest and the lightest team are as close as they can be. Undefined for
 * parties that fit so tightly that the search ran out before it had any split.
 */
export function balanceTeams(shape: Shape, parties: readonly Weighed[]): number[] | undefined {
  const { roles = [] } = shape;
  // Players with few roles go first, since the flexible ones fit whatever is left.
  const order = parties
    .map(({ size, weight, members = [] }, position) => {
      const choices = members.reduce((sum, member) => sum + (member.roles ?? roles).length, 0);
      return { size, weight, members, position, choices: Math.min(choices, size * roles.length) };
    })
    .sort((one, other) => other.size - one.size || one.choices - other.choices || other.weight - one.weight);
  const total = parties.reduce((sum, { weight }) => sum + weight, 0);
  const ideal = Number.isInteger(total) && total % shape.teams !== 0 ? 1 : 0;
  const teams = Array.from({ length: shape.teams }, (_, number) => ({
    number,
    free: shape.teamSize,
    weight: 0,
    seats: roles.length > 0 ? new Matching(roles) : undefined,
  }));
  const chosen: number[] = [];
  let best: { spread: number; chosen: number[] } | undefined;
  let steps = 0;

  const search = (next: number): void => {
    const lightestFirst = teams.toSorted((one, other) => one.weight - other.weight || other.free - one.free);
    const heaviest = lightestFirst.at(-1)!.weight;
    const party = order[next];
    steps += shape.teams / 2;
    if (!party) {
      const spread = heaviest - lightestFirst[0]!.weight;
      if (!best || spread < best.spread) best = { spread, chosen: [...chosen] };
      return;
    }
    // The lightest team cannot end above the mean.
    if (best && heaviest - total / shape.teams >= best.spread) return;
    for (const [rank, team] of lightestFirst.entries()) {
      if (steps > MAX_STEPS || (best && best.spread <= ideal)) return;
      const twin = lightestFirst[rank - 1];
      // With roles, two teams are alike only while both are empty.
      const isAlike =
        twin?.free === team.free &&
        twin.weight === team.weight &&
        (!team.seats || team.free === shape.teamSize);
      if (team.free < party.size || isAlike) continue;
      const seated = team.seats?.add(party.members);
      if (team.seats) steps += party.size;
      if (team.seats && !seated) continue;
      chosen[party.position] = team.number;
      team.free -= party.size;
      team.weight += party.weight;
      search(next + 1);
      team.free += party.size;
      team.weight -= party.weight;
      if (seated) team.seats?.remove(seated);
    }
  };
  search(0);
  return best?.chosen;
}

function anySplit(shape: Shape, parties: readonly Weighed[]): number[] {
  const layout = fillTeams(shape, countBySize(parties), BOTS);
  if (!layout) throw new Error("These parties do not fit the teams.");
  return parties.map(({ size }) => {
    const team = layout.findIndex((sizes) => sizes.includes(size));
    layout[team]!.splice(layout[team]!.indexOf(size), 1);
    return team;
  });
}
