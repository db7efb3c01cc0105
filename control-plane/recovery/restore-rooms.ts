import { LINK_SILENCE_MS } from "../../runtime/link/messages.js";
import type { Context } from "../context.js";
import { canLoad, Capacity } from "../placement/capacity.js";
import { readFleet, type HostView } from "../placement/fleet.js";
import { reserve } from "../placement/reserve.js";
import { PARKED_ROOMS, rooms, type Parking, type RoomRecord } from "../records/room.js";
import { voidRoom } from "../rooms/results.js";
import { transact } from "../store/transaction.js";

const MAX_FAILED_RESTORES = 3;
const ROOMS_PER_PASS = 2000;
const ROOMS_PER_COMMIT = 32;
/** With no checkpoint, a room's one hope is that its host was only paused. */
const HOST_RETURN_MS = 10_000;

/**
 * Finds parked rooms a host, or voids them as the last resort. Returns whether there is more to do at once.
 * Only the last `watchedMs` count as waiting: before that, an outage kept anyone from trying.
 */
export function restoreParkedRooms(context: Context, watchedMs: number): Promise<boolean> {
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const parked = await tx.peekIndex(rooms, PARKED_ROOMS, ROOMS_PER_PASS);
    const due = parked.filter((room) => !room.arrival && now >= Math.max(room.holdUntil, room.retryAt));
    if (due.length === 0) return false;

    const capacity = Capacity.of(await readFleet(tx));
    const { regions } = context.settings.matchmaking;
    let changed = 0;
    for (const room of due) {
      if (!room.parked) continue;
      const obstacle = lastingObstacle(context, room, Math.min(now - room.parked.since, watchedMs));
      const host =
        obstacle || !room.parked.hasCheckpoint
          ? undefined
          : capacity.takeNear(
              regions,
              room.parked.from.hostId,
              room.spec.load,
              suitsOf(room, room.parked, now),
            );
      if (!obstacle && !host) continue;
      if (++changed > ROOMS_PER_COMMIT) return true;
      if (host) await reserve(context, tx, room, host);
      else if (obstacle) await voidRoom(context, tx, room, obstacle);
    }
    return false;
  });
}

function suitsOf(room: RoomRecord, { from, since }: Parking, now: number): (host: HostView) => boolean {
  // A host that has only just gone silent still looks linked.
  const suspect = now - since < LINK_SILENCE_MS ? from.hostId : undefined;
  return (host) => host.id !== suspect && canLoad(host, room);
}

function lastingObstacle(context: Context, room: RoomRecord, waitedMs: number): string | undefined {
  const { restoreSeconds } = context.settings.fleet;
  if (!room.parked?.hasCheckpoint && waitedMs > HOST_RETURN_MS)
    return "Its host is gone, and there is no checkpoint of it.";
  if (room.failures >= MAX_FAILED_RESTORES) return `${MAX_FAILED_RESTORES} attempts to restore it failed.`;
  return waitedMs > restoreSeconds * 1000 ? `No host could take it within ${restoreSeconds} s.` : undefined;
}
