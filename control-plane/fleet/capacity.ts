import { slowRoomsOn, takesRooms, type HostView } from "./host.js";
import { by, Ordered } from "./ordered.js";
import { regionOf, type Regions } from "./regions.js";

/** Step time up to this share of the period says more about the machine's noise than about its rooms. */
const QUIET_STEP_PERCENT = 10;
/** The rest of the period is for reading input, for checkpoints and for peaks. */
const FULL_STEP_PERCENT = 70;
const STRUGGLING_LATE_PERCENT = 50;
/** What a host's part in a trial adds to its tier. No room goes to a host whose tier is infinite. */
const TRIAL_TIERS = {
  newRooms: { open: -1, closed: 8, rejected: Infinity },
  runningRooms: { open: 8, closed: 8, rejected: 16 },
};

export interface Ranking {
  /** 0 for a host that keeps up, 1 for one that struggles, 2 more if it is due to drain, 4 more with a slow room. */
  readonly tier: number;
  /** How full it is, by declared load or by measured cost, whichever is more. */
  readonly share: number;
}

/** The declared load in a host's last heartbeat, and its measured step time expressed in units of load. */
function lastMeasured({ heartbeat, capacity }: HostView): { declared: number; cost: number } {
  const { load: declared = 0, pace } = heartbeat?.status ?? {};
  const busyPercent = declared > 0 ? Math.max(0, (pace?.stepPercent ?? 0) - QUIET_STEP_PERCENT) : 0;
  return { declared, cost: (capacity * busyPercent) / (FULL_STEP_PERCENT - QUIET_STEP_PERCENT) };
}

/** What one unit of declared load has been measured to cost, over these hosts. */
export function costPerLoad(fleet: readonly HostView[]): number {
  let [declaredSum, costSum] = [0, 0];
  for (const { declared, cost } of fleet.map(lastMeasured)) {
    declaredSum += declared;
    costSum += cost;
  }
  return declaredSum > 0 ? costSum / declaredSum : 0;
}

/**
 * How a host ranks with `load` taken. Load that no heartbeat has measured yet is priced at the host's cost per
 * load, or the fleet's if that is more. Otherwise a burst would all go to the host that measured lightest.
 */
function rankingOf(host: HostView, load: number, fleetCostPerLoad: number): Ranking {
  const { declared, cost } = lastMeasured(host);
  const expected = cost + Math.max(0, load - declared) * Math.max(costPerLoad([host]), fleetCostPerLoad);
  const isLate = (host.heartbeat?.status.pace?.latePercent ?? 0) >= STRUGGLING_LATE_PERCENT;
  const isStruggling = isLate || expected >= host.capacity;
  return {
    tier: Number(isStruggling) + (host.drain ? 2 : 0) + (slowRoomsOn(host).length > 0 ? 4 : 0),
    share: Math.max(load, expected) / host.capacity,
  };
}

/** A host that has capacity left. */
export interface Offer extends Ranking {
  readonly id: string;
  readonly host: HostView;
  readonly taken: number;
}

const byShare = by<Offer>(({ share }) => share);
export const byRank = (one: Offer, other: Offer): number => one.tier - other.tier || byShare(one, other);

/** Free capacity, as planning uses it up. Declared load decides what fits, and `rankingOf` what comes first. */
export class Capacity {
  private readonly offers = new Map<string, Offer>();
  private readonly ranked = new Ordered(byRank);

  constructor(
    private readonly fleetCostPerLoad: number,
    private readonly use: keyof typeof TRIAL_TIERS = "runningRooms",
    /** How much fuller than it is a host should rank. */
    private readonly handicapOf: (host: HostView) => number = () => 0,
  ) {}

  static of(fleet: readonly HostView[]): Capacity {
    const capacity = new Capacity(costPerLoad(fleet));
    for (const host of fleet) capacity.set(host);
    return capacity;
  }

  /** Replaces what was known of this host. */
  set(host: HostView, taken = host.load): void {
    this.withdraw(host);
    const trialTier = host.trial ? TRIAL_TIERS[this.use][host.trial] : 0;
    if (!takesRooms(host) || taken >= host.capacity || trialTier === Infinity) return;
    const { tier, share } = rankingOf(host, taken, this.fleetCostPerLoad);
    const offer = { id: host.id, host, taken, tier: tier + trialTier, share: share + this.handicapOf(host) };
    this.offers.set(host.id, offer);
    this.ranked.add(offer);
  }

  withdraw({ id }: HostView): void {
    const offer = this.offers.get(id);
    if (offer) this.ranked.delete(offer);
    this.offers.delete(id);
  }

  best(load: number, suits: (host: HostView) => boolean = () => true): Offer | undefined {
    return this.ranked.find(({ host, taken }) => taken + load <= host.capacity && suits(host));
  }

  /** Takes `load` from the best host that fits and suits. */
  take(load: number, suits?: (host: HostView) => boolean): HostView | undefined {
    const offer = this.best(load, suits);
    if (offer) this.set(offer.host, offer.taken + load);
    return offer?.host;
  }

  /** How many of these loads, largest first, would find no host. It takes nothing. */
  countUnplaced(loads: readonly number[], suits: (host: HostView) => boolean): number {
    const used: Offer[] = [];
    let tooLarge = Infinity;
    for (const load of loads) {
      const offer = load < tooLarge && this.best(load, suits);
      if (offer) {
        used.push(offer);
        this.set(offer.host, offer.taken + load);
      } else tooLarge = load;
    }
    for (const { host, taken } of used.toReversed()) this.set(host, taken);
    return loads.length - used.length;
  }

  freeOn(suits: (host: HostView) => boolean): number {
    let free = 0;
    for (const { host, taken } of this.offers.values()) if (suits(host)) free += host.capacity - taken;
    return free;
  }

  /** Like `take`, but prefers the region of the host that the room leaves, which its players chose. */
  takeNear(
    regions: Regions,
    hostId: string,
    load: number,
    suits: (host: HostView) => boolean,
  ): HostView | undefined {
    const home = regionOf(regions, hostId);
    if (home === null) return this.take(load, suits);
    return (
      this.take(load, (host) => suits(host) && regionOf(regions, host.id) === home) ?? this.take(load, suits)
    );
  }
}
