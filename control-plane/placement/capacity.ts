import { by, Ordered } from "../matchmaking/ordered.js";
import { regionOf } from "../matchmaking/venues.js";
import type { RoomRecord } from "../records/room.js";
import { takesRooms, type HostView } from "./fleet.js";
import { costPerLoad, rankingOf, type Ranking } from "./rank.js";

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

  constructor(private readonly fleetCostPerLoad: number) {}

  static of(fleet: readonly HostView[]): Capacity {
    const capacity = new Capacity(costPerLoad(fleet));
    for (const host of fleet) capacity.set(host);
    return capacity;
  }

  copy(): Capacity {
    const copy = new Capacity(this.fleetCostPerLoad);
    for (const { host, taken } of this.offers.values()) copy.set(host, taken);
    return copy;
  }

  /** Replaces what was known of this host. */
  set(host: HostView, taken = host.load): void {
    this.withdraw(host);
    if (!takesRooms(host) || taken >= host.capacity) return;
    const offer = { id: host.id, host, taken, ...rankingOf(host, taken, this.fleetCostPerLoad) };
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

  /** For a room that leaves a host. It changes region only if it has to, since its players chose that one. */
  takeNear(
    regions: readonly string[],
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

/** Whether a room that has started may be moved to this host. */
export function canLoad(host: HostView, room: RoomRecord): boolean {
  return room.build.movable && readsCheckpointOf(host, room) && !hasRefused(host, room);
}

/** Whether a host's build can take the room over, with its players' clients unchanged. */
export function readsCheckpointOf({ build }: HostView, { build: saved }: RoomRecord): boolean {
  const converts = build.stateVersion > saved.stateVersion ? build.upgrades : build.downgrades === true;
  return (
    build.game === saved.game &&
    build.viewVersion === saved.viewVersion &&
    (build.stateVersion === saved.stateVersion || converts)
  );
}

export function hasRefused({ build }: HostView, room: RoomRecord): boolean {
  return room.refusedBy.includes(build.version);
}
