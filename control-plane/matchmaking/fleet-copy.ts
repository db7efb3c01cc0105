import type { Context } from "../core/context.js";
import { byRank, Capacity, costPerLoad } from "../fleet/capacity.js";
import { readFleet, readHosts, regionOf, venueKey, type HostView, type Venue } from "../fleet/host.js";
import { Transaction } from "../store/transaction.js";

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
