import { MAX_ROOMS_PER_HOST, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { Context } from "../context.js";
import { reportFailure } from "../leader/loop.js";
import { links } from "../records/host.js";
import { rooms, type RoomRecord } from "../records/room.js";
import { storeCheckpoints } from "../recovery/store-checkpoints.js";
import { transact, type Reading, type Transaction } from "../store/transaction.js";
import { speaksFor, type HostIdentity } from "./registration.js";

const ROOMS_PER_COMMIT = 64;

/** Stores one host's checkpoints, one commit at a time. While the store is slow, only each room's newest waits. */
export class CheckpointInbox {
  /** Settles when nothing is waiting. */
  flushed: Promise<void> | undefined;
  private readonly waiting = new Map<string, PeriodicCheckpoint>();
  /** Of the host's rooms. Reading them afresh each second would be most of a replica's idle work. */
  private readonly readings = new Map<string, Reading<RoomRecord>>();

  constructor(
    private readonly context: Context,
    private readonly identity: HostIdentity,
  ) {}

  add(checkpoints: readonly PeriodicCheckpoint[]): void {
    for (const checkpoint of checkpoints) {
      if (this.waiting.size < MAX_ROOMS_PER_HOST) this.waiting.set(checkpoint.roomId, checkpoint);
    }
    if (this.waiting.size > 0) this.flushed ??= this.flush();
  }

  /** For a room that has gone, or whose record is likely to have changed. */
  forget(roomId: string): void {
    this.readings.delete(roomId);
  }

  private async flush(): Promise<void> {
    const { context, waiting } = this;
    while (waiting.size > 0) {
      const batch = [...waiting.values()].slice(0, ROOMS_PER_COMMIT);
      for (const { roomId } of batch) waiting.delete(roomId);
      try {
        await transact(context.store, (tx) => this.store(tx, batch));
      } catch (error) {
        // Newer ones come within a second.
        waiting.clear();
        reportFailure(context, "checkpoints", error);
      }
    }
    this.flushed = undefined;
  }

  private async store(tx: Transaction, batch: readonly PeriodicCheckpoint[]): Promise<void> {
    const { context, identity, readings } = this;
    const { hostId } = identity;
    for (const { roomId, epoch } of batch) {
      const reading = readings.get(roomId);
      // Only one by which the checkpoint is kept, since then the commit tests it.
      if (reading?.value.epoch === epoch && reading.value.owner?.hostId === hostId)
        tx.assume(rooms, roomId, reading);
      // So that an attempt which loses is followed by one that reads.
      readings.delete(roomId);
    }
    await tx.prefetch([links, hostId], ...batch.map(({ roomId }) => [rooms, roomId] as const));
    if (!speaksFor(await tx.get(links, hostId), identity)) return;
    await storeCheckpoints(context, tx, hostId, batch);
    tx.afterCommit(() => {
      if (readings.size + batch.length > MAX_ROOMS_PER_HOST) readings.clear();
      for (const { roomId } of batch) {
        const reading = tx.readingOf(rooms, roomId);
        if (reading) readings.set(roomId, reading);
      }
    });
  }
}
