import { MAX_ROOMS_PER_HOST, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { Context } from "../context.js";
import { reportFailure } from "../leader/loop.js";
import { links } from "../records/host.js";
import { rooms } from "../records/room.js";
import { storeCheckpoints } from "../recovery/store-checkpoints.js";
import { transact } from "../store/transaction.js";
import { speaksFor, type HostIdentity } from "./registration.js";

const ROOMS_PER_COMMIT = 64;

/** Stores one host's checkpoints, one commit at a time. While the store is slow, only each room's newest waits. */
export class CheckpointInbox {
  /** Settles when nothing is waiting. */
  flushed: Promise<void> | undefined;
  private readonly waiting = new Map<string, PeriodicCheckpoint>();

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

  private async flush(): Promise<void> {
    const { context, identity, waiting } = this;
    const { hostId } = identity;
    while (waiting.size > 0) {
      const batch = [...waiting.values()].slice(0, ROOMS_PER_COMMIT);
      for (const { roomId } of batch) waiting.delete(roomId);
      try {
        await transact(context.store, async (tx) => {
          await tx.prefetch([links, hostId], ...batch.map(({ roomId }) => [rooms, roomId] as const));
          if (speaksFor(await tx.get(links, hostId), identity))
            await storeCheckpoints(context, tx, hostId, batch);
        });
      } catch (error) {
        // Newer ones come within a second.
        waiting.clear();
        reportFailure(context, "checkpoints", error);
      }
    }
    this.flushed = undefined;
  }
}
