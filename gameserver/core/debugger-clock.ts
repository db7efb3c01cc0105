import type { Clock } from "../../protocol/clock.js";

/** Timers wait in hops of this length, so a running process reads the clock at least this often. */
const HOP_MS = 100;
/** A longer time between two readings was spent at a breakpoint. */
const PAUSE_MS = 300;

/** For a host under a debugger. Time at a breakpoint counts toward no duration and no timer. */
export function debuggerClock(clock: Clock): Clock {
  let readAtMs = clock.elapsed();
  let pausedMs = 0;

  function elapsed(): number {
    const nowMs = clock.elapsed();
    if (nowMs - readAtMs > PAUSE_MS) pausedMs += nowMs - readAtMs;
    readAtMs = nowMs;
    return nowMs - pausedMs;
  }

  return {
    now: () => clock.now(),
    elapsed,
    after(delayMs, action) {
      const dueMs = elapsed() + delayMs;
      const hop = (): void => {
        const leftMs = dueMs - elapsed();
        if (leftMs < 1) action();
        else cancel = clock.after(Math.min(leftMs, HOP_MS), hop);
      };
      let cancel = clock.after(Math.min(delayMs, HOP_MS), hop);
      return () => cancel();
    },
  };
}
