import { hostSigns } from "../fleet/host.js";
import { ownerOf } from "../rooms/room-state.js";
import { lifeSigns, standbyOf, type LifeSign, type RoomRecord } from "../rooms/room.js";
import type { Transaction } from "../store/transaction.js";

/** A room's own sign comes with its checkpoints. One that has a standby sends few, so its host's sign stands in. */
export async function lifeSignOf(
  tx: Transaction,
  room: RoomRecord,
  read: "peek" | "get" = "peek",
): Promise<LifeSign | undefined> {
  const hostId = standbyOf(room) && ownerOf(room)?.hostId;
  const [own, hosts] = await Promise.all([
    tx[read](lifeSigns, room.spec.id),
    hostId ? tx[read](hostSigns, hostId) : undefined,
  ]);
  return hosts ?? own;
}
