import { CHECKPOINT_MS, MAX_ROOMS_PER_HOST, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import { reportFailure } from "../core/loop.js";
import { links, type LinkRecord } from "../fleet/host.js";
import { storeCheckpoints } from "../recovery/store-checkpoints.js";
import { isOwnedBy, rooms, type RoomRecord } from "../rooms/room.js";
import type { SweepContext } from "../rooms/sweep-rooms.js";
import { transact, type Reading, type Transaction } from "../store/transaction.js";

const ROOMS_PER_COMMIT = 64;
const MIB = 1024 * 1024;
/** A commit is closed once it has this much. */
const FULL_COMMIT_BYTES = 4 * MIB;
const MAX_WAITING_BYTES = 32 * MIB;
/** A room that is stored less often than this is read each time. That also lets go of the rooms that have ended. */
const READING_KEPT_MS = 3 * CHECKPOINT_MS;

/** Stores one host's checkpoints, one commit at a time. While the store is slow, only each room's newest waits. */
export class CheckpointInbox {
  /** Settles when nothing is waiting. */
  flushed: Promise<void> | undefined;
  private readonly waiting = new Map<string, PeriodicCheckpoint>();
  private waitingBytes = 0;
  /** The rooms' records, oldest first. Reading them afresh each second would be most of a replica's idle work. */
  private readonly readings = new Map<string, Reading<RoomRecord> & { readonly atMs: number }>();

  constructor(
    private readonly context: SweepContext,
    private readonly hostId: string,
    /** Whether the link that these come on is still to be believed. */
    private readonly isCurrent: (link: LinkRecord | undefined) => boolean,
    /** Called for each checkpoint that is given up on. */
    private readonly unstored: (roomId: string) => void,
  ) {}

  add(checkpoints: readonly PeriodicCheckpoint[]): void {
    for (const checkpoint of checkpoints) {
      const { roomId, epoch } = checkpoint;
      const earlier = this.waiting.get(roomId);
      // A message with no bytes only shows that the room is alive, and so does the checkpoint that waits.
      if (checkpoint.bytes === undefined && (earlier?.epoch === epoch || earlier?.sealed)) continue;
      if (!earlier && this.waiting.size >= MAX_ROOMS_PER_HOST) continue;
      const bytes = this.waitingBytes + sizeOf(checkpoint) - sizeOf(earlier);
      if (bytes <= MAX_WAITING_BYTES) {
        this.waiting.set(roomId, checkpoint);
        this.waitingBytes = bytes;
      } else {
        if (!earlier && !checkpoint.sealed) this.waiting.set(roomId, { roomId, epoch });
        this.unstored(roomId);
      }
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
      const batch = this.takeBatch();
      try {
        await transact(context.store, (tx) => this.store(tx, batch));
      } catch (error) {
        // No retry: newer checkpoints come within a second.
        for (const { roomId, bytes } of [...batch, ...waiting.values()]) if (bytes) this.unstored(roomId);
        waiting.clear();
        this.waitingBytes = 0;
        reportFailure(context, "checkpoints", error);
      }
    }
    this.flushed = undefined;
  }

  private takeBatch(): PeriodicCheckpoint[] {
    const batch: PeriodicCheckpoint[] = [];
    let bytes = 0;
    for (const checkpoint of this.waiting.values()) {
      this.waiting.delete(checkpoint.roomId);
      bytes += sizeOf(checkpoint);
      if (batch.push(checkpoint) >= ROOMS_PER_COMMIT || bytes >= FULL_COMMIT_BYTES) break;
    }
    this.waitingBytes -= bytes;
    return batch;
  }

  private async store(tx: Transaction, batch: readonly PeriodicCheckpoint[]): Promise<void> {
    const { context, hostId, readings } = this;
    const nowMs = context.clock.elapsed();
    for (const [roomId, { atMs }] of readings) {
      if (nowMs - atMs <= READING_KEPT_MS) break;
      readings.delete(roomId);
    }
    for (const { roomId, epoch, sealed } of batch) {
      const reading = readings.get(roomId);
      // An old reading is safe only if it leads to a write, because then the commit checks that it still holds.
      if (!sealed && reading?.value.epoch === epoch && isOwnedBy(reading.value, hostId))
        tx.assume(rooms, roomId, reading);
      // If this commit loses, the next attempt must read the record afresh.
      readings.delete(roomId);
    }
    await tx.prefetch([links, hostId], ...batch.map(({ roomId }) => [rooms, roomId] as const));
    if (!this.isCurrent(await tx.get(links, hostId))) return;
    await storeCheckpoints(context, tx, hostId, batch);
    tx.afterCommit(() => {
      if (readings.size + batch.length > MAX_ROOMS_PER_HOST) readings.clear();
      for (const { roomId } of batch) {
        const reading = tx.readingOf(rooms, roomId);
        if (reading) readings.set(roomId, { ...reading, atMs: nowMs });
      }
    });
  }
}

function sizeOf(checkpoint: PeriodicCheckpoint | undefined): number {
  return (checkpoint?.bytes?.length ?? 0) + ((checkpoint?.sealed ?? checkpoint)?.journal?.length ?? 0);
}
