import { CHECKPOINT_MS, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { HostContext } from "./context.js";
import type { RoomCopy } from "./room-copy.js";
import type { RoomReport } from "./shards.js";

const ROUNDS = 10;
export const CHECKPOINT_ROUND_MS = CHECKPOINT_MS / ROUNDS;
/** Past this, a round's other rooms are only reported alive, so that the link's frame limit holds. */
const MAX_ROUND_BYTES = 16 * 1024 * 1024;

/** Saves every room once a second, a tenth of them at a time, so that no step waits for them all. */
export class Checkpointer {
  private readonly turns = new WeakMap<RoomCopy, number>();
  private nextTurn = 0;
  private round = 0;

  constructor(
    private readonly context: HostContext,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
    private readonly send: (message: RoomReport) => void,
  ) {}

  runRound(): void {
    const { clock, metrics } = this.context;
    const startMs = clock.elapsed();
    const turn = this.round++ % ROUNDS;
    const rooms: PeriodicCheckpoint[] = [];
    let bytes = 0;
    for (const copy of this.copies.values()) {
      if (!copy.isOwned) continue;
      const isNew = !this.turns.has(copy);
      if (isNew) this.turns.set(copy, this.nextTurn++ % ROUNDS);
      // One that was loaded has its checkpoint in the store already.
      if (this.turns.get(copy) !== turn && !(isNew && copy.arrival === "created")) continue;
      const saved = copy.stage === "running" && bytes < MAX_ROUND_BYTES ? copy.trySave(false) : undefined;
      bytes += saved?.length ?? 0;
      rooms.push({ roomId: copy.spec.id, epoch: copy.epoch, ...(saved !== undefined && { bytes: saved }) });
    }
    if (rooms.length === 0) return;
    this.send({ type: "checkpoints", rooms });
    metrics.checkpointBytes.inc(bytes);
    metrics.checkpointSeconds.inc((clock.elapsed() - startMs) / 1000);
  }
}
