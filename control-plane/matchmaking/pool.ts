import type { Playlist } from "../core/settings.js";
import type { Venue } from "../fleet/host.js";
import { by, Ordered } from "../fleet/ordered.js";
import { bestTeam, type TeamVacancy } from "../rooms/room.js";
import { MAX_PARTY_SIZE, poolOf, type Attributes, type TicketRecord } from "../tickets/ticket.js";

/** Rated: how many of each party size are considered, among the oldest and on either side in rating. */
const MIN_CANDIDATES = 16;
/** How far down the lists backfill looks, past players who have already been in the first rooms. */
const BACKFILL_DEPTH = 8;

/** A running room that wants players. */
export interface Vacancy {
  readonly id: string;
  readonly hostId: string;
  readonly teams: readonly TeamVacancy[];
  /** Nobody is put back into a room that they have left. */
  readonly formerPlayers: ReadonlySet<string>;
  /** After this time, too little of the match is left for a new player. */
  readonly until: number;
}

export interface Backfill {
  readonly ticket: TicketRecord;
  readonly vacancy: Vacancy;
  readonly team: number;
}

/** The team of a vacancy that best suits a party of some size. */
interface Opening {
  readonly id: string;
  readonly vacancy: Vacancy;
  readonly team: number;
  readonly rank: number;
}

/** The tickets of one party size, and the openings for them. */
interface SizeGroup {
  readonly byAge: Ordered<TicketRecord>;
  readonly byRating: Ordered<TicketRecord>;
  readonly openings: Ordered<Opening>;
}

export const byAge = by<TicketRecord>(({ createdAt }) => createdAt);
const byRating = by<TicketRecord>(({ rating }) => rating);
const byRank = by<Opening>(({ rank }) => rank);

/** The tickets and vacancies with the same playlist, venue and attributes, which may therefore be matched together. */
export class Pool {
  private readonly bySize = new Map<number, SizeGroup>();

  constructor(private readonly playlist: Playlist) {}

  get isEmpty(): boolean {
    return [...this.bySize.values()].every((group) => !group.byAge.first && !group.openings.first);
  }

  add(ticket: TicketRecord): void {
    const group = this.groupOf(ticket.members.length);
    group.byAge.add(ticket);
    if (this.playlist.rated) group.byRating.add(ticket);
  }

  remove(ticket: TicketRecord): void {
    const group = this.groupOf(ticket.members.length);
    group.byAge.delete(ticket);
    group.byRating.delete(ticket);
  }

  addVacancy(vacancy: Vacancy): void {
    for (const [group, opening] of this.openingsOf(vacancy)) group.openings.add(opening);
  }

  removeVacancy(vacancy: Vacancy): void {
    for (const [group, opening] of this.openingsOf(vacancy)) group.openings.delete(opening);
  }

  /** A bounded choice of tickets that could play with `anchor`, oldest first. */
  candidatesFor(anchor: TicketRecord): TicketRecord[] {
    const { rated, teams, teamSize } = this.playlist;
    const found = [...this.bySize].flatMap(([size, group]) => {
      const count = Math.max(Math.floor((teams * teamSize) / size), rated ? MIN_CANDIDATES : 0);
      const nearest = rated
        ? [...group.byRating.takeBefore(count, anchor), ...group.byRating.take(count, anchor)]
        : [];
      return [...group.byAge.take(count), ...nearest];
    });
    return [...new Set(found)].sort(byAge);
  }

  /** The oldest ticket that some room has seats for, with the best such room. */
  nextBackfill(): Backfill | undefined {
    const found = [...this.bySize.values()].flatMap((group): Backfill[] => {
      const openings = group.openings.take(BACKFILL_DEPTH);
      for (const ticket of openings.length > 0 ? group.byAge.take(BACKFILL_DEPTH) : []) {
        const opening = openings.find(({ vacancy }) =>
          ticket.members.every(({ playerId }) => !vacancy.formerPlayers.has(playerId)),
        );
        if (opening) return [{ ticket, vacancy: opening.vacancy, team: opening.team }];
      }
      return [];
    });
    return found.sort((one, other) => byAge(one.ticket, other.ticket))[0];
  }

  private *openingsOf(vacancy: Vacancy): Generator<[SizeGroup, Opening]> {
    for (let size = 1; size <= MAX_PARTY_SIZE; size++) {
      const place = bestTeam(vacancy.teams, size);
      if (!place) return;
      yield [this.groupOf(size), { id: vacancy.id, vacancy, ...place }];
    }
  }

  private groupOf(size: number): SizeGroup {
    let group = this.bySize.get(size);
    if (!group) {
      group = { byAge: new Ordered(byAge), byRating: new Ordered(byRating), openings: new Ordered(byRank) };
      this.bySize.set(size, group);
    }
    return group;
  }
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
