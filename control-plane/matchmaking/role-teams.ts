import type { Playlist } from "../core/settings.js";
import { Matching, seatsLeft, type RolePlayer } from "../rooms/roles.js";

/** In a larger room, parties take their teams in turn, and no other arrangement is searched for. */
const MAX_SEARCHED_SEATS = 24;
/** Bounds that search. Beyond it, the parties count as not fitting. */
const MAX_DEAD_ENDS = 128;

type RoleShape = Pick<Playlist, "teams" | "roles">;
type Party = readonly RolePlayer[];

/** A player who must be on this team or, without one, on any. */
interface TeamPlayer extends RolePlayer {
  readonly team?: number;
}

export interface Placement {
  readonly team: number;
  /** In a playlist with roles. */
  readonly role?: string;
}

/** A room's seats, each of a role and a team, as they fill. A player with no team is moved to any as needed. */
export class Lineup {
  private readonly names: readonly string[];
  /** By role, then by team, the number that stands for such a seat. */
  private readonly kinds: ReadonlyMap<string, readonly number[]>;
  private readonly seats: Matching<number>;
  /** The same players, with no regard to teams. It finds out far sooner that a role is full. */
  private readonly roles: Matching<string>;
  /** By team, the players who must be on it. */
  private readonly counts: number[];

  constructor(private readonly shape: RoleShape) {
    const { teams, roles } = shape;
    this.counts = Array.from({ length: teams }, () => 0);
    this.names = [...new Set(roles)];
    this.kinds = new Map(
      this.names.map((role, index) => [role, this.counts.map((_, team) => index * teams + team)]),
    );
    this.seats = new Matching(roles.flatMap((role) => this.kinds.get(role)!));
    this.roles = new Matching(seatsOf(shape));
  }

  /** The teams worth trying for a party, the emptiest first. A lone player needs none. */
  teamsFor({ length }: Party): (number | undefined)[] {
    const { counts, shape } = this;
    if (length === 1) return [undefined];
    // One empty team is as good as another.
    return [...counts.keys()]
      .sort((one, other) => counts[one]! - counts[other]!)
      .filter(
        (team, rank) => (rank === 0 || counts[team]! > 0) && counts[team]! + length <= shape.roles.length,
      );
  }

  /** Seats the whole party, or nobody. `roles` gives its roles as they are when it is called. */
  add(party: Party, team?: number): { roles(): string[]; undo(): void } | undefined {
    const byRole = this.roles.add(party);
    const bySeat = byRole && this.seats.add(party.map(({ roles }) => ({ roles: this.kindsOf(roles, team) })));
    if (!bySeat) return void this.roles.remove(byRole ?? []);
    if (team !== undefined) this.counts[team]! += party.length;
    return {
      roles: () => bySeat.map(({ kind }) => this.names[Math.floor(kind! / this.shape.teams)]!),
      undo: () => {
        this.roles.remove(byRole);
        this.seats.remove(bySeat);
        if (team !== undefined) this.counts[team]! -= party.length;
      },
    };
  }

  /** Seats a party on the first team that takes it. */
  addAnywhere(party: Party): boolean {
    return this.teamsFor(party).some((team) => this.add(party, team));
  }

  private kindsOf(roles = this.names, team?: number): number[] {
    const accepted = roles.map((role) => this.kinds.get(role) ?? []);
    return team === undefined
      ? ([] as number[]).concat(...accepted)
      : accepted.flatMap((byTeam) => byTeam[team] ?? []);
  }
}

export function isTooLargeToSearch({ teams, roles }: RoleShape): boolean {
  return teams * roles.length > MAX_SEARCHED_SEATS;
}

/** The same for two parties that can take each other's seats. */
export function kindOf(party: Party): string {
  return party
    .map(({ roles }) => roles?.toSorted().join() ?? "")
    .sort()
    .join(" ");
}

/** Whether these parties could fill every seat, if none had to stay together. */
export function coverRoles(shape: RoleShape, parties: readonly Party[]): boolean {
  const matching = new Matching(seatsOf(shape));
  return parties.some((party) => party.some((player) => matching.add([player]) && matching.freeSeats === 0));
}

/**
 * A team for each party but the lone players, such that every player can have one of their roles. The same
 * parties in the same order always get the same answer.
 */
export function placeParties(
  shape: RoleShape,
  parties: readonly Party[],
): (number | undefined)[] | undefined {
  if (!new Matching(seatsOf(shape)).add(parties.flat())) return undefined;
  const chosen = parties.map((): number | undefined => undefined);
  if (parties.every(({ length }) => length === 1)) return chosen;
  const lineup = new Lineup(shape);
  let deadEnds = 0;
  const search = (next: number): boolean => {
    const party = parties[next];
    if (!party) return true;
    for (const team of lineup.teamsFor(party)) {
      if (deadEnds > MAX_DEAD_ENDS) return false;
      chosen[next] = team;
      const added = lineup.add(party, team);
      if (added && search(next + 1)) return true;
      added?.undo();
    }
    deadEnds++;
    return false;
  };
  return search(0) ? chosen : undefined;
}

/** The first player for whom no seat is left that suits them. */
export function findUnseated<Player extends TeamPlayer>(
  shape: RoleShape,
  players: readonly Player[],
): Player | undefined {
  const lineup = new Lineup(shape);
  return players.find((player) => !lineup.add([player], player.team));
}

/** Each player's team and role. Those without a team are spread evenly. Throws if a player has no seat. */
export function seatByRole(shape: RoleShape, players: readonly TeamPlayer[]): Placement[] {
  const lineup = new Lineup(shape);
  const roles = players.map((player) => lineup.add([player], player.team)).map((added) => added?.roles()[0]);
  if (roles.includes(undefined)) throw new Error("These players do not fit the roles.");
  const open = Array.from({ length: shape.teams }, () => shape.roles);
  const placements: Placement[] = [];
  const place = (position: number, team: number): void => {
    open[team] = seatsLeft(open[team]!, [roles[position]]);
    placements[position] = { team, role: roles[position] };
  };
  for (const [position, { team }] of players.entries()) if (team !== undefined) place(position, team);
  // Role by role, or the last players could find seats of their role only on the fullest team.
  for (const role of new Set(roles)) {
    for (const position of players.keys()) {
      if (placements[position] || roles[position] !== role) continue;
      const free = open.map((seats) => (seats.includes(role!) ? seats.length : 0));
      place(position, free.indexOf(Math.max(...free)));
    }
  }
  return placements;
}

function seatsOf({ teams, roles }: RoleShape): string[] {
  return ([] as string[]).concat(...Array.from({ length: teams }, () => roles));
}
