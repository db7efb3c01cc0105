import type { Context } from "../core/context.js";
import { readFleet } from "../fleet/fleet.js";
import { LEAVING_HOSTS, ownedBy, rollouts, THE_FLEET } from "../fleet/host.js";
import { reserve } from "../rooms/arrivals.js";
import { saveRoom } from "../rooms/room-writes.js";
import { rooms, type RoomRecord } from "../rooms/room.js";
import { membersOf, transact } from "../store/transaction.js";
import { saveDrain } from "./drain-requests.js";
import { largestLoad, planDrains, wantsDrain } from "./plan-drains.js";

/** Few enough that a commit usually wins against players who come and go. */
const ROOMS_PER_COMMIT = 64;

/** Carries out one batch of `planDrains`. Returns whether there is more to do at once. */
export function advanceDrains(context: Context, settled: boolean): Promise<boolean> {
  return transact(context.store, async (tx) => {
    if ((await membersOf(tx.store, LEAVING_HOSTS, 1)).length === 0) return false;
    const fleet = await readFleet(tx);
    const roomsOn = new Map<string, RoomRecord[]>();
    for (const { id } of fleet.filter(wantsDrain)) {
      const listed = await tx.peekIndex(rooms, ownedBy(id));
      roomsOn.set(
        id,
        listed.filter((room) => room.owner?.hostId === id),
      );
    }

    if (roomsOn.size === 0) return false;
    const shortage = (await tx.peek(rollouts, THE_FLEET))?.shortage ?? null;

    let changedRooms = 0;
    for (const action of planDrains({
      now: context.clock.now(),
      fleet,
      roomsOn,
      settled,
      shortage,
      largestLoad: largestLoad(context.settings.playlists, fleet),
      regions: context.settings.matchmaking.regions,
      limits: context.settings.fleet,
    })) {
      if (action.type === "progress") await saveDrain(context, tx, action.host.id, action.drain);
      else if (++changedRooms > ROOMS_PER_COMMIT) continue;
      else if (action.type === "move") await reserve(context, tx, action.room, action.to);
      else saveRoom(tx, action.room, { closing: true });
    }
    return changedRooms > ROOMS_PER_COMMIT;
  });
}
