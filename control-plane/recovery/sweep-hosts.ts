import type { Context } from "../core/context.js";
import { relieveHost } from "../drains/relieve-host.js";
import { readHosts, slowRoomsOn, type HostView } from "../fleet/fleet.js";
import { ALL_HOSTS, arrivingAt, hosts, ownedBy, pulses } from "../fleet/host.js";
import { forgetHostIfBare } from "../fleet/registration.js";
import { abortArrival } from "../rooms/arrivals.js";
import { loseRoom } from "../rooms/ownership.js";
import { forEachRoom } from "../rooms/sweep-rooms.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";

/** How long a lost host that has no rooms stays in the listing. */
const EMPTY_LOST_HOST_MS = 30_000;

/** Deals with hosts that are quiet, or held up by a slow room. `watchedMs` is how long the leader has been able to hear them. */
export async function sweepHosts(context: Context, watchedMs: number): Promise<void> {
  const { lostHostSeconds, settleSeconds } = context.settings.fleet;
  const now = context.clock.now();
  for (const host of await transact(context.store, readTroubled)) {
    const slowRooms = slowRoomsOn(host).length;
    if (host.pulse?.linked && slowRooms > 0 && host.ownedRooms > slowRooms) await relieveHost(context, host);
    // Otherwise each source would freeze a room, and wait for a target that is not there.
    if (host.arrivingRooms > 0 && !host.pulse?.linked) await abortArrivalsAt(context, host.id);
    if (host.pulse || watchedMs < settleSeconds * 1000) continue;

    if (host.lostAt === null) await markLost(context, host.id);
    else if (Math.min(now - host.lostAt, watchedMs) >= patienceMs(host, lostHostSeconds * 1000)) {
      await retireHost(context, host.id);
    }
  }
}

async function readTroubled(tx: Transaction): Promise<HostView[]> {
  const ids = await membersOf(tx.store, ALL_HOSTS);
  const beats = await tx.peekMany(pulses, ids);
  return readHosts(
    tx,
    ids.filter((_, position) => !beats[position]?.linked || beats[position].status.slowRooms?.length),
  );
}

/** A silent host may only be cut off from the control plane, and still be serving its players. */
function patienceMs(host: HostView, lostHostMs: number): number {
  return host.ownedRooms > 0 ? lostHostMs : Math.min(lostHostMs, EMPTY_LOST_HOST_MS);
}

function markLost(context: Context, hostId: string): Promise<void> {
  return transact(context.store, async (tx) => {
    const host = await tx.get(hosts, hostId);
    if (!host || (await tx.get(pulses, hostId))) return;
    tx.put(hosts, hostId, { ...host, lostAt: context.clock.now() });
    tx.afterCommit(() => context.logger.warn({ hostId }, "host lost"));
  });
}

function abortArrivalsAt(context: Context, hostId: string): Promise<void> {
  return forEachRoom(context, arrivingAt(hostId), async (tx, room) => {
    if (room.arrival?.hostId === hostId) await abortArrival(context, tx, room, "host_gone");
  });
}

/** For a host that has exited, or is taken to have: its rooms go to be restored, and it is forgotten. */
export async function retireHost(context: Context, hostId: string): Promise<void> {
  await abortArrivalsAt(context, hostId);
  await forEachRoom(context, ownedBy(hostId), async (tx, room) => {
    if (room.owner?.hostId === hostId) await loseRoom(context, tx, room, 0);
  });
  await transact(context.store, (tx) => forgetHostIfBare(context, tx, hostId));
}
