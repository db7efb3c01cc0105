import { channels } from "../store/channels.js";
import type { Context } from "./context.js";

/** Wakes whatever waits for a player's records to change. All of them share one subscription. */
export class PlayerNotices {
  private readonly listeners = new Map<string, Set<() => void>>();
  private readonly unsubscribe: () => void;
  private isStopped = false;

  constructor(private readonly context: Pick<Context, "clock" | "store">) {
    this.unsubscribe = context.store.subscribe(
      channels.players,
      (playerId) => this.wake(playerId),
      // Notices sent while the subscription was broken are lost, so everyone reads again.
      () => this.wakeAll(),
    );
  }

  /** Returns a function that stops listening. */
  listen(playerId: string, listener: () => void): () => void {
    const listeners = this.listeners.get(playerId) ?? new Set();
    this.listeners.set(playerId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(playerId);
    };
  }

  /** Reads until `isFinal` or the wait is over. Notices can be lost, so it also reads every `rereadMs`. */
  async poll<Value>(
    playerId: string,
    { waitMs, rereadMs }: { readonly waitMs: number; readonly rereadMs: number },
    read: () => Promise<Value>,
    isFinal: (value: Value) => boolean,
  ): Promise<Value> {
    const { clock } = this.context;
    const end = clock.elapsed() + waitMs;
    for (;;) {
      let wake = (): void => {};
      const woken = new Promise<void>((resolve) => (wake = resolve));
      // Listening begins before the reading, so that a change in between is not missed.
      const stopListening = this.listen(playerId, wake);
      const cancelTimer = clock.after(Math.min(rereadMs, end - clock.elapsed()), wake);
      try {
        const value = await read();
        if (isFinal(value) || this.isStopped || clock.elapsed() >= end) return value;
        await woken;
      } finally {
        cancelTimer();
        stopListening();
      }
    }
  }

  /** Ends every poll now. */
  stop(): void {
    this.isStopped = true;
    this.unsubscribe();
    this.wakeAll();
  }

  private wakeAll(): void {
    for (const playerId of this.listeners.keys()) this.wake(playerId);
  }

  private wake(playerId: string): void {
    for (const listener of this.listeners.get(playerId) ?? []) listener();
  }
}
