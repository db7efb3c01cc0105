import type { Clock } from "../../protocol/clock.js";

const FIRST_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 2000;

/** Doubles with each failure. Jittered, so that a host's players do not all return at once. */
export function backoffMs(failures: number, random: () => number): number {
  return Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** failures) * (0.5 + random() / 2);
}

/** Resolves after the delay, or as soon as the signal aborts, and leaves no timer behind. */
export function pause(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal?.addEventListener("abort", finish);
  });
}

/** Resolves once each has resolved or rejected. Older phones have no `Promise.allSettled`. */
export function settled(...all: unknown[]): Promise<unknown> {
  return Promise.all(all.map((each) => Promise.resolve(each).catch(() => {})));
}

/** Rejects as soon as the signal aborts, while the work itself goes on for others who wait for it. */
export function unlessAborted<Value>(work: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Error("aborted"));
    signal?.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
