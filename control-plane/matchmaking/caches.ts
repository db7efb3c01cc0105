import type { Context } from "../core/context.js";
import { byRank, Capacity, costPerLoad } from "../fleet/capacity.js";
import { readFleet, readHosts, takesRooms, venueKey, type HostView, type Venue } from "../fleet/host.js";
import { regionOf } from "../fleet/regions.js";
import type { Ranked, Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { Transaction } from "../store/transaction.js";

const READS_PER_PASS = 1000;
const AUDIT_PAGE = 256;
/** How long a host's change can go unseen if no notice tells of it. */
const MAX_AGE_MS = 1000;
/** After a lost commit, a matcher prefers its own hosts for this long, until they are this much fuller than others. */
const KEEP_APART_MS = 10_000;
const KEEP_APART_SHARE = 0.1;

/** What becomes of a record that has been read. One that is `ignored` is read again only if a notice names it. */
export type Interest = "kept" | "ignored" | "gone";

/** A matcher's place among those that share the hosts. */
export interface Turn {
  readonly position: number;
  readonly matchers: number;
}

/**
 * Watches the records in some indexes, at a cost that does not grow with their number. Notices name the records
 * that changed. Notices can be lost, so an audit also walks the indexes, a page at a time, over and over.
 */
export class IndexWatcher<Value> {
  /** The id of each record that the caller keeps, with the last round of the audit that saw it. */
  private readonly kept = new Map<string, number>();
  private readonly ignored = new Map<string, number>();
  private readonly changed = new Set<string>();
  private readonly unfinished = new Map<string, Ranked | undefined>();
  private round = 0;
  /** Until this round is over, the audit runs on every update and not only when it is due. */
  private urgentRound = 1;

  /** `keep` is called with each record that is read. */
  constructor(
    private readonly store: Store,
    private readonly table: Table<Value>,
    private readonly indexes: readonly string[],
    private readonly keep: (id: string, value: Value | undefined) => Interest,
  ) {}

  /** True until a whole round of the audit has run, after the start or after notices were missed. */
  get isCatchingUp(): boolean {
    return this.round < this.urgentRound || (this.round === this.urgentRound && this.unfinished.size > 0);
  }

  /** The indexes are too long for one audit, and the last has not reached their end. */
  get isMidRound(): boolean {
    return this.unfinished.size > 0;
  }

  get hasBacklog(): boolean {
    return this.isCatchingUp || this.changed.size > 0;
  }

  reread(id: string): void {
    this.changed.add(id);
  }

  /** The caller has dropped this record. If it is still in an index, the audit will read it again. */
  forget(id: string): void {
    this.kept.delete(id);
  }

  recheckAll(): void {
    this.urgentRound = this.round + 1;
  }

  async update(isAuditDue: boolean): Promise<void> {
    if (isAuditDue || this.isCatchingUp) await this.audit();
    const ids: string[] = [];
    for (const id of this.changed) if (ids.push(id) === READS_PER_PASS) break;
    // Cleared before the read, so that a notice which arrives during the read causes another.
    for (const id of ids) this.changed.delete(id);
    try {
      const values = await new Transaction(this.store).peekMany(this.table, ids);
      for (const [position, id] of ids.entries()) {
        const interest = this.keep(id, values[position]);
        if (interest === "kept") this.kept.set(id, this.round);
        else this.kept.delete(id);
        if (interest === "ignored") this.ignored.set(id, this.round);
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
        if (this.kept.has(member)) this.kept.set(member, this.round);
        else if (this.ignored.has(member)) this.ignored.set(member, this.round);
        else this.changed.add(member);
      }
    }
    if (this.unfinished.size > 0) return;
    for (const [id, round] of this.kept) if (round < this.round) this.changed.add(id);
    for (const [id, round] of this.ignored) if (round < this.round) this.ignored.delete(id);
  }
}

interface VenueHosts {
  readonly venue: Venue;
  readonly capacity: Capacity;
}

/**
 * The matcher's ranked cache of hosts, so that placing a room costs the same however many there are. It only
 * proposes a host: the transaction that reserves capacity must read that host again.
 */
export class HostCache {
  private readonly hosts = new Map<string, HostView>();
  private readonly byVenue = new Map<string, VenueHosts>();
  private readonly changed = new Set<string>();
  private readonly relocated = new Map<string, Venue>();
  private fleetCostPerLoad = 0;
  private freshUntil = -Infinity;
  private apartUntil = -Infinity;
  /** The hosts that it leaves to other matchers, while they keep apart. */
  private othersHosts = new Set<string>();

  constructor(
    private readonly context: Pick<Context, "clock" | "settings" | "store">,
    private readonly turn: Turn,
  ) {}

  get venues(): Venue[] {
    return Array.from(this.byVenue.values(), ({ venue }) => venue);
  }

  venueOf(hostId: string, { build }: Pick<HostView, "build">): Venue {
    return {
      viewVersion: build.viewVersion,
      serves: this.hosts.get(hostId)?.serves,
      region: regionOf(this.context.settings.matchmaking, hostId),
    };
  }

  /** The new venue of each host whose contracts have changed since the last call. */
  takeRelocated(): Map<string, Venue> {
    const relocated = new Map(this.relocated);
    this.relocated.clear();
    return relocated;
  }

  isLinked(hostId: string): boolean {
    return this.hosts.get(hostId)?.heartbeat?.linked === true;
  }

  reread(hostId: string): void {
    // A stale cache is reloaded whole anyway, and this set would grow for as long as no ticket waits.
    if (this.isFresh) this.changed.add(hostId);
  }

  recheckAll(): void {
    this.freshUntil = -Infinity;
  }

  /** Matchers that all choose the least full host fail each other's commits, so each takes to hosts of its own. */
  keepApart(): void {
    if (this.turn.matchers === 1) return;
    const now = this.context.clock.elapsed();
    if (now >= this.apartUntil) this.recheckAll();
    this.apartUntil = now + KEEP_APART_MS;
  }

  async update(): Promise<void> {
    const tx = new Transaction(this.context.store);
    const ids = [...this.changed];
    // Cleared before the read, so that a notice which arrives during the read causes another.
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
    return this.byVenue.get(venueKey(venue))?.capacity.best(load) !== undefined;
  }

  /** Takes `load` from the best host of these venues, until that host is read again. */
  take(load: number, venues: readonly Venue[]): HostView | undefined {
    const [best] = venues
      .flatMap((venue) => this.byVenue.get(venueKey(venue))?.capacity.best(load) ?? [])
      .sort(byRank);
    if (best) this.venueHostsOf(best.host).capacity.set(best.host, best.taken + load);
    return best?.host;
  }

  private get isFresh(): boolean {
    return this.context.clock.elapsed() < this.freshUntil;
  }

  private async readWhole(tx: Transaction): Promise<void> {
    this.freshUntil = this.context.clock.elapsed() + MAX_AGE_MS;
    const fleet = await readFleet(tx);
    const { position, matchers } = this.turn;
    const dealt = this.context.clock.elapsed() < this.apartUntil ? fleet.filter(takesRooms) : [];
    this.othersHosts = new Set(dealt.filter((_, at) => at % matchers !== position).map(({ id }) => id));
    this.byVenue.clear();
    this.fleetCostPerLoad = costPerLoad(fleet);
    this.replace([...this.hosts.keys()], fleet);
  }

  private replace(ids: readonly string[], found: readonly HostView[]): void {
    const relocated = found.filter(({ id, serves }) => String(serves) !== String(this.hosts.get(id)?.serves));
    for (const id of ids) {
      const known = this.hosts.get(id);
      if (known) this.byVenue.get(venueKey(this.venueOf(id, known)))?.capacity.withdraw(known);
      this.hosts.delete(id);
    }
    for (const host of found) {
      this.hosts.set(host.id, host);
      this.venueHostsOf(host).capacity.set(host);
    }
    for (const host of relocated) this.relocated.set(host.id, this.venueOf(host.id, host));
  }

  private venueHostsOf(host: HostView): VenueHosts {
    const venue = this.venueOf(host.id, host);
    let entry = this.byVenue.get(venueKey(venue));
    if (!entry) {
      const handicapOf = ({ id }: HostView): number => (this.othersHosts.has(id) ? KEEP_APART_SHARE : 0);
      entry = { venue, capacity: new Capacity(this.fleetCostPerLoad, "newRooms", handicapOf) };
      this.byVenue.set(venueKey(venue), entry);
    }
    return entry;
  }
}
