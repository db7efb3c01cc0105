import type { PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { Context } from "../core/context.js";
import { ownerOf, parkingOf, returned, targetOf, withSilence } from "../rooms/room-state.js";
import {
  checkpoints,
  checkpointSizeOf,
  isIn,
  LIFE_SIGN_MS,
  lifeSigns,
  rooms,
  saveRoom,
  type RoomRecord,
} from "../rooms/room.js";
import type { Transaction } from "../store/transaction.js";

/** Stores the checkpoints that come from their room's owner at its current epoch, and ignores the rest. */
export async function storeCheckpoints(
  { logger }: Pick<Context, "logger">,
  tx: Transaction,
  hostId: string,
  batch: readonly PeriodicCheckpoint[],
): Promise<void> {
  const roomIds = batch.map(({ roomId }) => roomId);
  const records = await tx.getMany(rooms, roomIds);
  batch.forEach(({ roomId, epoch, bytes }, position) => {
    const known = records[position];
    if (!known || !isFromOwner(known, hostId, epoch)) return;
    let room = known;
    // A host that was taken for lost, but is back before the restore, has a better copy than any checkpoint.
    if (isIn(room, "parked", "restoring") && room.state.parking.rewound) {
      room = saveRoom(tx, room, { state: returned(room.state), suspicion: null });
      tx.afterCommit(() => logger.info({ roomId, hostId }, "room's host is back"));
    }

    tx.put(lifeSigns, roomId, true, LIFE_SIGN_MS);
    if (isIn(room, "running", "moving") && room.state.silence)
      room = saveRoom(tx, room, { state: withSilence(room.state, null) });
    // A move's export is exact, and must not be replaced by a checkpoint that may be older.
    if (targetOf(room)?.loadable || bytes === undefined) return;
    if (bytes) tx.put(checkpoints, roomId, { bytes });
    else tx.delete(checkpoints, roomId);
    const checkpointSize = checkpointSizeOf(bytes);
    const movable = room.build.movable || bytes !== null;
    if (checkpointSize !== (room.checkpointSize ?? 0) || movable !== room.build.movable)
      saveRoom(tx, room, { checkpointSize, build: { ...room.build, movable } });
  });
}

/** While a room waits to be restored after a crash, its last owner still counts. */
function isFromOwner(room: RoomRecord, hostId: string, epoch: number): boolean {
  const parking = parkingOf(room);
  return epoch === room.epoch && (parking?.rewound ? parking.from : ownerOf(room))?.hostId === hostId;
}
