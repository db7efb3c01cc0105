import { poolOf, type Attributes, type TicketRecord } from "../records/ticket.js";
import { Ordered } from "./ordered.js";
import { byAge, Pool } from "./pool.js";
import type { Playlist } from "./settings.js";
import type { Venue } from "./venues.js";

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
