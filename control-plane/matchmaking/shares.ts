import { hash } from "node:crypto";
import type { Pin, RosterRecord } from "../core/roster.js";
import { poolOf, type Attributes, type TicketRecord } from "../tickets/ticket.js";

/** How long tickets are counted before a pool may be moved. */
export const BALANCE_MS = 2000;
/** A pool with fewer new tickets in that time costs too little to be worth a move. */
const BUSY_TICKETS = 20;
/** A move makes every matcher read the queue again, so it must take this share off the busier replica's load. */
const MIN_RELIEF = 0.2;

/** Names a pool. Only tickets and vacancies of one pool can be matched together, so a pool is never split. */
export interface PoolName {
  readonly playlist: string;
  readonly attributes?: Attributes;
}

/** Which replica matches each pool. Every replica with the same roster comes to the same answers. */
export class Shares {
  private readonly playlists = new Map<string, { readonly turn: number; readonly replicaIds: string[] }>();
  private readonly pins: ReadonlyMap<string, string>;

  constructor(readonly roster: RosterRecord) {
    this.pins = new Map(roster.pins.map(({ key, replicaId }) => [key, replicaId]));
    for (const { id, playlists } of roster.replicas) {
      for (const name of playlists) {
        if (!this.playlists.has(name))
          this.playlists.set(name, { turn: this.playlists.size, replicaIds: [] });
        this.playlists.get(name)!.replicaIds.push(id);
      }
    }
  }

  replicasFor(playlist: string): readonly string[] {
    return this.playlists.get(playlist)?.replicaIds ?? [];
  }

  /** Playlists are dealt out in turn, and pools with attributes by their hash, unless they are pinned. */
  ownerOf(pool: PoolName): string | undefined {
    const { turn = 0, replicaIds = [] } = this.playlists.get(pool.playlist) ?? {};
    if (replicaIds.length <= 1) return replicaIds[0];
    const key = keyOf(pool);
    const place = Object.keys(pool.attributes ?? {}).length > 0 ? parseInt(key.slice(0, 8), 16) : turn;
    return this.pins.get(key) ?? replicaIds[place % replicaIds.length];
  }
}

/** Counts the tickets that are opened from some time on, to find a busy pool that another replica should take. */
export class Traffic {
  private readonly pools = new Map<string, { readonly pool: PoolName; readonly ticketIds: Set<string> }>();

  constructor(private readonly since: number) {}

  count({ id, playlist, attributes, createdAt }: TicketRecord): void {
    if (createdAt < this.since) return;
    const name = poolOf(playlist, attributes);
    if (!this.pools.has(name)) this.pools.set(name, { pool: { playlist, attributes }, ticketIds: new Set() });
    this.pools.get(name)!.ticketIds.add(id);
  }

  planMove(shares: Shares): Pin | undefined {
    const pools = Array.from(this.pools.values(), ({ pool, ticketIds }) => ({
      pool,
      tickets: ticketIds.size,
      owner: shares.ownerOf(pool),
    }));
    const loads = new Map<string | undefined, number>();
    const loadOf = (replicaId: string | undefined): number => loads.get(replicaId) ?? 0;
    for (const { owner, tickets } of pools) loads.set(owner, loadOf(owner) + tickets);

    const busy = pools.filter(({ tickets }) => tickets >= BUSY_TICKETS);
    for (const { pool, tickets, owner } of busy.sort((one, other) => other.tickets - one.tickets)) {
      const [idlest] = shares
        .replicasFor(pool.playlist)
        .toSorted((one, other) => loadOf(one) - loadOf(other));
      const busierAfter = Math.max(loadOf(owner) - tickets, loadOf(idlest) + tickets);
      if (idlest && busierAfter <= (1 - MIN_RELIEF) * loadOf(owner))
        return { key: keyOf(pool), replicaId: idlest };
    }
    return undefined;
  }
}

/** A digest, because players choose attributes, and the roster must stay small. */
function keyOf({ playlist, attributes = {} }: PoolName): string {
  return hash("sha1", poolOf(playlist, attributes));
}
