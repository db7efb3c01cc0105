import type { ChannelListener } from "../../runtime/link/channel.js";
import type { HostContext } from "../core/context.js";
import type { ShardOwner } from "../hosting/shard.js";
import { createFrozenCounts } from "./messages.js";
import type { ThreadChannel } from "./pipe.js";
import { ShardWorker } from "./shard-worker.js";
import { WorkerPool } from "./worker-pool.js";

/** Stands in for a thread's two ports. */
class InlineThread {
  worker!: ShardWorker;
  /** Frames that the worker has been sent. */
  frames = 0;
  private readonly listeners: ChannelListener<Uint8Array>[] = [];
  private held: (() => void)[] | null = null;
  private isOver = false;

  end(side: 0 | 1): ThreadChannel {
    return {
      listen: (listener) => (this.listeners[side] = listener),
      close: () => this.exit("terminated"),
      send: (frame) => {
        if (side === 0) this.frames++;
        const deliver = () => this.isOver || this.listeners[1 - side]!.message(frame);
        if (this.held) this.held.push(deliver);
        else queueMicrotask(deliver);
      },
    };
  }

  /** Nothing crosses until `wake`. */
  stall(): void {
    this.held = [];
  }

  wake(): void {
    for (const deliver of this.held!) queueMicrotask(deliver);
    this.held = null;
  }

  exit(reason: string): void {
    if (this.isOver) return;
    this.isOver = true;
    queueMicrotask(() => this.listeners.forEach((listener) => listener.closed(reason)));
  }
}

/** Real workers and their pool, all on this thread and the host's clock. */
export class InlineWorkers {
  pool: WorkerPool | undefined;
  readonly threads: InlineThread[] = [];

  constructor(private readonly failed: (error: Error) => void) {}

  readonly shards = (context: HostContext, owner: ShardOwner): WorkerPool => {
    const frozenCounts = createFrozenCounts(context.settings.workers);
    const channels = Array.from(frozenCounts, (_, index) => {
      const thread = (this.threads[index] = new InlineThread());
      thread.worker = new ShardWorker({ ...context, index, frozenCounts }, thread.end(1));
      return thread.end(0);
    });
    const endOfTurn = (action: () => void) => queueMicrotask(action);
    return (this.pool = new WorkerPool(context, owner, { channels, frozenCounts, endOfTurn }, this.failed));
  };
}
