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
  /** After this, too little of its match is left. */
  readonly until: number;
}

export interface Backfill {
  readonly ticket: TicketRecord;
  readonly vacancy: Vacancy;
  readonly team: number;
}

interface Offer {
  readonly id: string;
  readonly vacancy: Vacancy;
  readonly team: number;
  readonly rank: number;
}

interface Shelf {
  readonly byAge: Ordered<TicketRecord>;
  readonly byRating: Ordered<TicketRecord>;
  readonly offers: Ordered<Offer>;
}

export const byAge = by<TicketRecord>(({ createdAt }) => createdAt);
const byRating = by<TicketRecord>(({ rating }) => rating);
const byRank = by<Offer>(({ rank }) => rank);

/** Tickets and rooms that differ only in what matching weighs: age, party size and rating. */
export class Pool {
  /** By party size. */
  private readonly shelves = new Map<number, Shelf>();

  constructor(private readonly playlist: Playlist) {}

  get isEmpty(): boolean {
    return [...this.shelves.values()].every((shelf) => !shelf.byAge.first && !shelf.offers.first);
  }

  add(ticket: TicketRecord): void {
    const shelf = this.shelf(ticket.members.length);
    shelf.byAge.add(ticket);
    if (this.playlist.rated) shelf.byRating.add(ticket);
  }

  remove(ticket: TicketRecord): void {
    const shelf = this.shelf(ticket.members.length);
    shelf.byAge.delete(ticket);
    shelf.byRating.delete(ticket);
  }

  addVacancy(vacancy: Vacancy): void {
    for (const [shelf, offer] of this.offersOf(vacancy)) shelf.offers.add(offer);
  }

  removeVacancy(vacancy: Vacancy): void {
    for (const [shelf, offer] of this.offersOf(vacancy)) shelf.offers.delete(offer);
  }

  /** A bounded choice of fellows for a ticket, oldest first. */
  candidatesFor(anchor: TicketRecord): TicketRecord[] {
    const { rated, teams, teamSize } = this.playlist;
    const found = [...this.shelves].flatMap(([size, shelf]) => {
      const count = Math.max(Math.floor((teams * teamSize) / size), rated ? MIN_CANDIDATES : 0);
      const nearest = rated
        ? [...shelf.byRating.takeBefore(count, anchor), ...shelf.byRating.take(count, anchor)]
        : [];
      return [...shelf.byAge.take(count), ...nearest];
    });
    return [...new Set(found)].sort(byAge);
  }

  /** The oldest ticket that some room has seats for, with the best such room. */
  nextBackfill(): Backfill | undefined {
    const found = [...this.shelves.values()].flatMap((shelf): Backfill[] => {
      const offers = shelf.offers.take(BACKFILL_DEPTH);
      for (const ticket of offers.length > 0 ? shelf.byAge.take(BACKFILL_DEPTH) : []) {
        const offer = offers.find(({ vacancy }) =>
          ticket.members.every(({ playerId }) => !vacancy.formerPlayers.has(playerId)),
        );
        if (offer) return [{ ticket, vacancy: offer.vacancy, team: offer.team }];
      }
      return [];
    });
    return found.sort((one, other) => byAge(one.ticket, other.ticket))[0];
  }

  private *offersOf(vacancy: Vacancy): Generator<[Shelf, Offer]> {
    for (let size = 1; size <= MAX_PARTY_SIZE; size++) {
      const place = bestTeam(vacancy.teams, size);
      if (!place) return;
      yield [this.shelf(size), { id: vacancy.id, vacancy, ...place }];
    }
  }

  private shelf(size: number): Shelf {
    let shelf = this.shelves.get(size);
    if (!shelf) {
      shelf = { byAge: new Ordered(byAge), byRating: new Ordered(byRating), offers: new Ordered(byRank) };
      this.shelves.set(size, shelf);
    }
    return shelf;
  }
}

/** One playlist at one venue. A ticket is in every lane that it accepts. */
export class Lane {
  /** Tickets whose chances are new. They keep their turn here while the venue is full. */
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

  /** Players choose attributes, so a pool must not outlast its last entry. */
  takeFromPool(attributes: Attributes, take: (pool: Pool) => void): void {
    const key = poolOf(this.name, attributes);
    const pool = this.pools.get(key);
    if (!pool) return;
    take(pool);
    if (pool.isEmpty) this.pools.delete(key);
  }
}
