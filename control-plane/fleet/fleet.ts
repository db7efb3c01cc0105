import type { HostListing } from "../../protocol/rest.js";
import { membersOf, type Transaction } from "../store/transaction.js";
import {
  ALL_HOSTS,
  arrivingAt,
  hosts,
  isDraining,
  ownedBy,
  pulses,
  spareHosts,
  THE_FLEET,
  type HostRecord,
  type Pulse,
} from "./host.js";

/** A host, with what it has taken. */
export interface HostView extends HostRecord {
  /** Absent once its lease has run out. */
  readonly pulse: Pulse | undefined;
  readonly ownedRooms: number;
  readonly arrivingRooms: number;
  readonly arrivingLoad: number;
  /** Arrivals included. */
  readonly load: number;
  /** Its GameServer is in the Fleet's pool. */
  readonly isSpare?: boolean;
}

export async function readFleet(tx: Transaction): Promise<HostView[]> {
  return readHosts(tx, await membersOf(tx.store, ALL_HOSTS));
}

export async function readHosts(tx: Transaction, ids: readonly string[]): Promise<HostView[]> {
  if (ids.length === 0) return [];
  // Records before tallies: capacity taken in between then shows as a changed record at the commit.
  await tx.prefetch(
    [spareHosts, THE_FLEET],
    ...ids.flatMap((id) => [[hosts, id] as const, [pulses, id] as const]),
  );
  const records = await tx.peekMany(hosts, ids);
  const beats = await tx.peekMany(pulses, ids);
  const spares = new Set(await tx.peek(spareHosts, THE_FLEET));
  const tallies = await tx.store.tally(ids.flatMap((id) => [arrivingAt(id), ownedBy(id)]));
  return records.flatMap((record, position) => {
    const [pulse, arriving, owned] = [beats[position], tallies[2 * position], tallies[2 * position + 1]];
    if (!record || !arriving || !owned) return [];
    // The host's own figure counts too: after a loss of the store it has rooms that no record shows yet.
    const load = Math.max(arriving.weight + owned.weight, pulse?.status.load ?? 0);
    return [
      {
        ...record,
        pulse,
        ownedRooms: owned.count,
        arrivingRooms: arriving.count,
        arrivingLoad: arriving.weight,
        load,
        isSpare: spares.has(record.id),
      },
    ];
  });
}

export function isEmpty(host: HostView): boolean {
  const { rooms = 0, handoffs = 0 } = host.pulse?.status ?? {};
  return host.ownedRooms + host.arrivingRooms + rooms + handoffs === 0;
}

export function slowRoomsOn({ pulse }: Pick<HostView, "pulse">): readonly string[] {
  return pulse?.status.slowRooms ?? [];
}

export function takesRooms(host: HostView): boolean {
  return host.pulse?.linked === true && host.ready && !isDraining(host);
}

export function stateOf(host: HostView): HostListing["state"] {
  if (!host.pulse) return "lost";
  if (isDraining(host)) return isEmpty(host) ? "drained" : "draining";
  if (!host.ready) return host.isSpare && host.duty !== "allocated" ? "spare" : "starting";
  return host.load >= host.capacity ? "full" : "ready";
}

export function listingOf(host: HostView, now: number): HostListing {
  const { id, capacity, url, pulse } = host;
  const drain =
    host.drain ?? (host.terminating ? { reason: "terminating", deadline: null, blockedBy: null } : null);
  return {
    id,
    state: stateOf(host),
    rooms: host.ownedRooms,
    arrivingRooms: host.arrivingRooms,
    load: host.load,
    capacity,
    players: pulse?.status.players ?? 0,
    ...(pulse?.status.pace && { pace: pulse.status.pace }),
    version: host.build.version,
    url,
    drain: drain && {
      reason: drain.reason,
      started: isDraining(host),
      blockedBy: drain.blockedBy,
      secondsLeft: drain.deadline === null ? null : Math.max(0, Math.ceil((drain.deadline - now) / 1000)),
    },
  };
}
