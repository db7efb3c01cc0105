import type { Context } from "../core/context.js";
import { Capacity } from "../fleet/capacity.js";
import { readFleet, slowRoomsOn, type HostView } from "../fleet/fleet.js";
import { ownedBy } from "../fleet/host.js";
import { reserve } from "../rooms/arrivals.js";
import { canLoad } from "../rooms/builds.js";
import { rooms } from "../rooms/room.js";
import { transact } from "../store/transaction.js";

const ROOMS_PER_COMMIT = 64;

/** Moves a batch of a slow room's neighbours away. To move the room itself would only hold up others. */
export function relieveHost(context: Context, host: HostView): Promise<void> {
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const { regions } = context.settings.matchmaking;
    const capacity = Capacity.of(await readFleet(tx));
    const isCalm = (other: HostView): boolean =>
      other.id !== host.id && !other.drain && slowRoomsOn(other).length === 0;
    if (!capacity.best(1, isCalm)) return;

    let moves = 0;
    for (const room of await tx.peekIndex(rooms, ownedBy(host.id))) {
      const { spec, owner, arrival, holdUntil, retryAt } = room;
      const isFree = owner?.hostId === host.id && !arrival && now >= Math.max(holdUntil, retryAt);
      if (!isFree || slowRoomsOn(host).includes(spec.id)) continue;
      const to = capacity.takeNear(
        regions,
        host.id,
        spec.load,
        (other) => isCalm(other) && canLoad(other, room),
      );
      if (to) await reserve(context, tx, room, to);
      if (to && ++moves >= ROOMS_PER_COMMIT) return;
    }
  });
}
