import type { Context } from "../core/context.js";
import { byRank, Capacity, costPerLoad } from "../fleet/capacity.js";
import { readFleet, readHosts, regionOf, venueKey, type HostView, type Venue } from "../fleet/host.js";
import type { Ranked, Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { Transaction } from "../store/transaction.js";


const READS_PER_PASS = 1000;
const AUDIT_PAGE = 256;

/**
 * Follows the records of some indexes at a cost that does not grow with them. Notices name the ones that
 * changed. Since notices can be lost, an audit also walks the indexes, a page at a time and for ever.
 */
export class Follower<Value> {
  /** Each record that the keeper has, with the last round of the audit that saw it. */
  private readonly held = new Map<string, number>();
  private readonly changed = new Set<string>();
  private readonly unfinished = new Map<string, Ranked | undefined>();
  private round = 0;
  /** Until this round is over, the audit does not wait for its turn. */
  private urgentRound = 1;

  /** `keep` is given each reading, and says whether it now has that record. */
  constructor(
    private readonly store: Store,
    private readonly table: Table<Value>,
    private readonly indexes: readonly string[],
    private readonly keep: (id: string, value: Value | undefined) => boolean,
  ) {}

  /** Whether it has yet to read all that was there when it began, or when notices were last missed. */
  get isCatchingUp(): boolean {
    return this.round < this.urgentRound || (this.round === this.urgentRound && this.unfinished.size > 0);
  }

  get hasBacklog(): boolean {
    return this.isCatchingUp || this.changed.size > 0;
  }

  reread(id: string): void {
    this.changed.add(id);
  }

  /** The keeper has let go of it. If it is still in an index, the audit brings it back. */
  forget(id: string): void {
    this.held.delete(id);
  }

  recheckAll(): void {
    this.urgentRound = this.round + 1;
  }

  async update(isAuditDue: boolean): Promise<void> {
    if (isAuditDue || this.isCatchingUp) await this.audit();
    const ids: string[] = [];
    for (const id of this.changed) if (ids.push(id) === READS_PER_PASS) break;
    // Before the reading, so that a notice which comes during it counts.
    for (const id of ids) this.changed.delete(id);
    try {
      const values = await new Transaction(this.store).peekMany(this.table, ids);
      for (const [position, id] of ids.entries()) {
        if (this.keep(id, values[position])) this.held.set(id, this.round);
        else this.held.delete(id);
      }
    } catch (error) {
      for (const id of ids) this.changed.add(id);
      throw error;
    }
  }

  private async audit(): Promise<void> {
    if (this.unfinished.size === 0) {
      this.round++;
      for (const index of this.indexes) this.unfinished.set(index, undefined);
    }
    const pages = await Promise.all(
      [...this.unfinished].map(async ([index, after]) => ({
        index,
        page: await this.store.range(index, { after, limit: AUDIT_PAGE }),
      })),
    );
    for (const { index, page } of pages) {
      if (page.length < AUDIT_PAGE) this.unfinished.delete(index);
      else this.unfinished.set(index, page.at(-1));
      for (const { member } of page) {
        if (this.held.has(member)) this.held.set(member, this.round);
        else this.changed.add(member);
      }
    }
    if (this.unfinished.size > 0) return;
    for (const [id, round] of this.held) if (round < this.round) this.changed.add(id);
  }
}


/** How long a lost notice or a change of pace can go unseen. */
const MAX_AGE_MS = 1000;

interface Site {
  readonly venue: Venue;
  readonly capacity: Capacity;
}

/**
 * The matcher's ranked copy of the fleet, so that placing a room costs the same however many hosts there are.
 * It only proposes a host: whoever reserves must read that host again, in the transaction that commits.
 */
export class FleetCopy {
  private readonly hosts = new Map<string, HostView>();
  private readonly sites = new Map<string, Site>();
  private readonly changed = new Set<string>();
  private fleetCostPerLoad = 0;
  private freshUntil = -Infinity;

  constructor(private readonly context: Context) {}

  get venues(): Venue[] {
    return Array.from(this.sites.values(), ({ venue }) => venue);
  }

  venueOf(hostId: string, { build }: Pick<HostView, "build">): Venue {
    return {
      viewVersion: build.viewVersion,
      region: regionOf(this.context.settings.matchmaking.regions, hostId),
    };
  }

  isLinked(hostId: string): boolean {
    return this.hosts.get(hostId)?.heartbeat?.linked === true;
  }

  reread(hostId: string): void {
    // A stale copy is read whole, and nobody empties this set while no ticket waits.
    if (this.isFresh) this.changed.add(hostId);
  }

  recheckAll(): void {
    this.freshUntil = -Infinity;
  }

  async update(): Promise<void> {
    const tx = new Transaction(this.context.store);
    const ids = [...this.changed];
    // Before the reading, so that a notice which comes during it counts.
    this.changed.clear();
    try {
      if (this.isFresh) this.replace(ids, await readHosts(tx, ids));
      else await this.readWhole(tx);
    } catch (error) {
      this.recheckAll();
      throw error;
    }
  }

  has(load: number, venue: Venue): boolean {
    return this.sites.get(venueKey(venue))?.capacity.best(load) !== undefined;
  }

  /** Takes `load` from the best host of these venues, until that host is read again. */
  take(load: number, venues: readonly Venue[]): HostView | undefined {
    const [best] = venues
      .flatMap((venue) => this.sites.get(venueKey(venue))?.capacity.best(load) ?? [])
      .sort(byRank);
    if (best) this.siteOf(best.host).capacity.set(best.host, best.taken + load);
    return best?.host;
  }

  private get isFresh(): boolean {
    return this.context.clock.elapsed() < this.freshUntil;
  }

  private async readWhole(tx: Transaction): Promise<void> {
    this.freshUntil = this.context.clock.elapsed() + MAX_AGE_MS;
    const fleet = await readFleet(tx);
    this.hosts.clear();
    this.sites.clear();
    this.fleetCostPerLoad = costPerLoad(fleet);
    this.replace([], fleet);
  }

  private replace(ids: readonly string[], found: readonly HostView[]): void {
    for (const id of ids) {
      const known = this.hosts.get(id);
      if (known) this.siteOf(known).capacity.withdraw(known);
      this.hosts.delete(id);
    }
    for (const host of found) {
      this.hosts.set(host.id, host);
      this.siteOf(host).capacity.set(host);
    }
  }

  private siteOf(host: HostView): Site {
    const venue = this.venueOf(host.id, host);
    let site = this.sites.get(venueKey(venue));
    if (!site)
      this.sites.set(venueKey(venue), (site = { venue, capacity: new Capacity(this.fleetCostPerLoad) }));
    return site;
  }
}
