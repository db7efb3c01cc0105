import type { PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { Context } from "../core/context.js";
import { markAlive } from "../rooms/life-signs.js";
import { saveRoom } from "../rooms/room-writes.js";
import { checkpoints, checkpointSizeOf, rooms, type RoomRecord } from "../rooms/room.js";
import type { Transaction } from "../store/transaction.js";

/** Keeps those that come from the room's owner, at its epoch. */
export async function storeCheckpoints(
  context: Context,
  tx: Transaction,
  hostId: string,
  batch: readonly PeriodicCheckpoint[],
): Promise<void> {
  const records = await tx.getMany(
    rooms,
    batch.map(({ roomId }) => roomId),
  );
  batch.forEach(({ roomId, epoch, bytes }, position) => {
    const known = records[position];
    if (!known || !isFromOwner(known, hostId, epoch)) return;
    let room = known.parked?.rewound ? giveBack(context, tx, known) : known;

    markAlive(tx, roomId);
    if (room.doubt) room = saveRoom(tx, room, { doubt: null });
    // The export of a move is exact, and this may be older.
    if (room.arrival?.loadable || bytes === undefined) return;
    if (bytes) tx.put(checkpoints, roomId, { bytes });
    else tx.delete(checkpoints, roomId);
    const checkpointSize = checkpointSizeOf(bytes);
    const movable = room.build.movable || bytes !== null;
    if (checkpointSize !== (room.checkpointSize ?? 0) || movable !== room.build.movable)
      saveRoom(tx, room, { checkpointSize, build: { ...room.build, movable } });
  });
}

/** Its last owner still counts while a room waits to be restored. */
function isFromOwner({ epoch: current, owner, parked }: RoomRecord, hostId: string, epoch: number): boolean {
  return epoch === current && (owner ?? (parked?.rewound ? parked.from : null))?.hostId === hostId;
}

/** A host that was given up on, but is back before the restore, has a better copy than any checkpoint. */
function giveBack(context: Context, tx: Transaction, room: RoomRecord): RoomRecord {
  const owner = room.parked?.from ?? null;
  tx.afterCommit(() =>
    context.logger.info({ roomId: room.spec.id, hostId: owner?.hostId }, "room's host is back"),
  );
  return saveRoom(tx, room, { owner, arrival: null, parked: null, suspicion: null });
}
