import { regionOf } from "../matchmaking/venues.js";
import type { RoomRecord } from "../records/room.js";
import { takesRooms, type HostView } from "./fleet.js";

/** The fleet's free capacity, as one round of planning uses it up. */
export class Capacity {
  private constructor(private readonly loads: Map<HostView, number>) {}

  static of(fleet: readonly HostView[]): Capacity {
    return new Capacity(new Map(fleet.filter(takesRooms).map((host) => [host, host.load])));
  }

  copy(): Capacity {
    return new Capacity(new Map(this.loads));
  }

  withdraw(host: HostView): void {
    this.loads.delete(host);
  }

  has(load: number, suits: (host: HostView) => boolean): boolean {
    for (const [host, taken] of this.loads) if (taken + load <= host.capacity && suits(host)) return true;
    return false;
  }

  /** Takes `load` from the least-loaded host that fits and suits. One that is due to drain comes last. */
  take(load: number, suits: (host: HostView) => boolean): HostView | undefined {
    let best: { host: HostView; taken: number; rank: number } | undefined;
    for (const [host, taken] of this.loads) {
      if (taken + load > host.capacity || !suits(host)) continue;
      const rank = taken / host.capacity + (host.drain ? 1 : 0);
      if (!best || rank < best.rank) best = { host, taken, rank };
    }
    if (best) this.loads.set(best.host, best.taken + load);
    return best?.host;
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

/** Whether a host's build can take over a room that has started, with its players' clients unchanged. */
export function canLoad({ build }: HostView, room: RoomRecord): boolean {
  return (
    room.build.movable &&
    build.game === room.build.game &&
    build.viewVersion === room.build.viewVersion &&
    (build.stateVersion === room.build.stateVersion || build.upgrades) &&
    !room.refusedBy.includes(build.version)
  );
}
