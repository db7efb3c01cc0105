import type { Playlist } from "../core/settings.js";
import type { Venue } from "../fleet/host.js";
import { by, Ordered } from "../fleet/ordered.js";
import { bestTeam, seatParty, type PartySeats } from "../rooms/latecomers.js";
import type { TeamVacancy } from "../rooms/room.js";
import { MAX_AVOIDED, mustBeApart, type Avoider } from "../tickets/player-details.js";
import { MAX_PARTY_SIZE, poolOf, type Attributes, type TicketRecord } from "../tickets/ticket.js";

/** Rated: how many of each line are considered, among the oldest and on either side in rating. */
const MIN_CANDIDATES = 16;
/** How far down the lists backfill looks, past tickets that the first rooms cannot take. */
const BACKFILL_DEPTH = 8;

/** A running room that wants players. */
export interface Vacancy {
  readonly id: string;
  readonly hostId: string;
  readonly teams: readonly TeamVacancy[];
  /** Those who have a seat. */
  readonly players: readonly Avoider[];
  /** Nobody is put back into a room that they have left. */
  readonly formerPlayers: ReadonlySet<string>;
  /** After this time, too little of the match is left for a new player. */
  readonly until: number;
}

export interface Backfill {
  readonly ticket: TicketRecord;
  readonly vacancy: Vacancy;
  readonly seats: PartySeats;
}

/** A vacancy, ranked by its team that best suits a party of some size and role. */
interface Opening {
  readonly id: string;
  readonly vacancy: Vacancy;
  readonly rank: number;
}

/**
 * The tickets of one party size. With roles, those of them in which equally many members will play one role,
 * so that a crowd for another role never hides them. A ticket is then in a line for each of its roles.
 */
interface Line {
  readonly size: number;
  /** The key of the openings that may suit it. */
  readonly need: string;
  readonly byAge: Ordered<TicketRecord>;
  readonly byRating: Ordered<TicketRecord>;
}

export const byAge = by<TicketRecord>(({ createdAt }) => createdAt);
const byRating = by<TicketRecord>(({ rating }) => rating);
const byRank = by<Opening>(({ rank }) => rank);

/** The tickets and vacancies with the same playlist, venue and attributes, which may therefore be matched together. */
export class Pool {
  private readonly lines = new Map<string, Line>();
  private readonly openings = new Map<string, Ordered<Opening>>();
  /** The ids of the tickets that avoid somebody. */
  private readonly avoiders = new Set<string>();

  constructor(private readonly playlist: Playlist) {}

  get isEmpty(): boolean {
    return this.lines.size === 0 && this.openings.size === 0;
  }

  add(ticket: TicketRecord): void {
    if (ticket.members.some(({ avoid }) => avoid)) this.avoiders.add(ticket.id);
    for (const { key, need } of this.linesOf(ticket)) {
      let line = this.lines.get(key);
      if (!line) {
        const size = ticket.members.length;
        this.lines.set(
          key,
          (line = { size, need, byAge: new Ordered(byAge), byRating: new Ordered(byRating) }),
        );
      }
      line.byAge.add(ticket);
      if (this.playlist.rated) line.byRating.add(ticket);
    }
  }

  remove(ticket: TicketRecord): void {
    this.avoiders.delete(ticket.id);
    for (const { key } of this.linesOf(ticket)) {
      const line = this.lines.get(key);
      line?.byAge.delete(ticket);
      line?.byRating.delete(ticket);
      if (!line?.byAge.first) this.lines.delete(key);
    }
  }

  addVacancy(vacancy: Vacancy): void {
    for (const [need, opening] of openingsOf(vacancy)) {
      if (!this.openings.has(need)) this.openings.set(need, new Ordered(byRank));
      this.openings.get(need)!.add(opening);
    }
  }

  removeVacancy(vacancy: Vacancy): void {
    for (const [need, opening] of openingsOf(vacancy)) {
      const openings = this.openings.get(need);
      openings?.delete(opening);
      if (!openings?.first) this.openings.delete(need);
    }
  }

  /** A bounded choice of tickets that could play with `anchor`, oldest first. */
  candidatesFor(anchor: TicketRecord): TicketRecord[] {
    const { rated, teams, teamSize } = this.playlist;
    // Enough more to see past all whom one player can avoid.
    const spare = this.avoiders.size > 0 ? MAX_AVOIDED : 0;
    const found = [...this.lines.values()].flatMap((line) => {
      const count = Math.max(Math.floor((teams * teamSize) / line.size) + spare, rated ? MIN_CANDIDATES : 0);
      const nearest = rated
        ? [...line.byRating.takeBefore(count, anchor), ...line.byRating.take(count, anchor)]
        : [];
      return [...line.byAge.take(count), ...nearest];
    });
    return [...new Set(found)].sort(byAge);
  }

  /** The oldest ticket that some room has seats for, with the best such room. */
  nextBackfill(): Backfill | undefined {
    const found = [...this.lines.values()].flatMap((line): Backfill[] => {
      const openings = this.openings.get(line.need)?.take(BACKFILL_DEPTH) ?? [];
      for (const ticket of openings.length > 0 ? line.byAge.take(BACKFILL_DEPTH) : []) {
        for (const { vacancy } of openings) {
          const seats = mayJoin(ticket, vacancy) && seatParty(vacancy.teams, ticket.members);
          if (seats) return [{ ticket, vacancy, seats }];
        }
      }
      return [];
    });
    return found.sort(
      (one, other) => byAge(one.ticket, other.ticket) || one.seats.rank - other.seats.rank,
    )[0];
  }

  private linesOf({ members }: TicketRecord): { key: string; need: string }[] {
    if (this.playlist.roles.length === 0)
      return [{ key: needOf(members.length), need: needOf(members.length) }];
    return [...new Set(this.playlist.roles)].flatMap((role) => {
      const willing = members.filter(({ roles }) => roles?.includes(role) ?? true).length;
      const need = needOf(members.length, role);
      return willing > 0 ? { key: `${need} ${willing}`, need } : [];
    });
  }
}

function needOf(partySize: number, role?: string): string {
  return role === undefined ? String(partySize) : `${partySize} ${role}`;
}

function* openingsOf(vacancy: Vacancy): Generator<[need: string, Opening]> {
  for (const role of new Set(
    vacancy.teams.flatMap<string | undefined>(({ roles }) => roles ?? [undefined]),
  )) {
    const hasRole = ({ roles }: TeamVacancy): boolean => role === undefined || roles!.includes(role);
    for (let size = 1; size <= MAX_PARTY_SIZE; size++) {
      const best = bestTeam(vacancy.teams, size, hasRole);
      if (!best) break;
      yield [needOf(size, role), { id: vacancy.id, vacancy, rank: best.rank }];
    }
  }
}

function mayJoin({ members }: TicketRecord, { formerPlayers, players }: Vacancy): boolean {
  return members.every(({ playerId }) => !formerPlayers.has(playerId)) && !mustBeApart(members, players);
}

/** One playlist at one venue. A ticket is in every partition that it accepts. */
export class Partition {
  /** Tickets that are due for a try at a match. They keep their turn while the venue has no capacity. */
  readonly untried = new Ordered(byAge);
  private readonly pools = new Map<string, Pool>();

  constructor(
    readonly name: string,
    readonly playlist: Playlist,
    readonly venue: Venue,
  ) {}

  get isEmpty(): boolean {
    return this.pools.size === 0 && !this.untried.first;
  }

  poolFor(attributes: Attributes): Pool {
    const key = poolOf(this.name, attributes);
    let pool = this.pools.get(key);
    if (!pool) this.pools.set(key, (pool = new Pool(this.playlist)));
    return pool;
  }

  remove(ticket: TicketRecord): void {
    this.untried.delete(ticket);
    this.takeFromPool(ticket.attributes, (pool) => pool.remove(ticket));
  }

  /** Deletes a pool with its last entry: players choose attributes, so empty pools would pile up. */
  takeFromPool(attributes: Attributes, take: (pool: Pool) => void): void {
    const key = poolOf(this.name, attributes);
    const pool = this.pools.get(key);
    if (!pool) return;
    take(pool);
    if (pool.isEmpty) this.pools.delete(key);
  }
}
