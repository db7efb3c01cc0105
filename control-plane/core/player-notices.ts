import type { CancelTimer } from "../../protocol/clock.js";
import { channels } from "../store/channels.js";
import type { Context } from "./context.js";

type Listener = (mayHaveMissed: boolean) => void;

/** Wakes whatever waits for a player's records to change. All of them share one subscription. */
export class PlayerNotices {
  private readonly listeners = new Map<string, Set<Listener>>();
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
  listen(playerId: string, listener: Listener): () => void {
    const listeners = this.listeners.get(playerId) ?? new Set();
    this.listeners.set(playerId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(playerId);
    };
  }

  /**
   * Reads until `isFinal` or the wait is over. Notices can be lost, so it also reads every `rereadMs`. A `read` whose
   * own commit has sent the player a notice calls `skipNotice`, since that one tells it nothing.
   */
  async poll<Value>(
    playerId: string,
    { waitMs, rereadMs }: { readonly waitMs: number; readonly rereadMs: number },
    read: (skipNotice: () => void) => Promise<Value>,
    isFinal: (value: Value) => boolean,
  ): Promise<Value> {
    const { clock } = this.context;
    const end = clock.elapsed() + waitMs;
    for (;;) {
      const rereadAt = Math.min(clock.elapsed() + rereadMs, end);
      let notices = 0;
      let wake = (): void => {};
      // Listening begins before the reading, so that a change in between is not missed.
      const stopListening = this.listen(playerId, (mayHaveMissed) => {
        notices += mayHaveMissed ? Infinity : 1;
        if (notices > 0) wake();
      });
      let cancelTimer: CancelTimer | undefined;
      try {
        const value = await read(() => notices--);
        if (isFinal(value) || this.isStopped || clock.elapsed() >= end) return value;
        if (notices > 0) continue;
        await new Promise<void>((resolve) => {
          wake = resolve;
          cancelTimer = clock.after(rereadAt - clock.elapsed(), resolve);
        });
      } finally {
        cancelTimer?.();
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
    for (const playerId of this.listeners.keys()) this.wake(playerId, true);
  }

  private wake(playerId: string, mayHaveMissed = false): void {
    for (const listener of this.listeners.get(playerId) ?? []) listener(mayHaveMissed);
  }
}
