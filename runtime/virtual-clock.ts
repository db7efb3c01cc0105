import { setImmediate as nextTurn } from "node:timers/promises";
import type { CancelTimer, Clock } from "../protocol/clock.js";

interface Timer {
  readonly at: number;
  action: (() => void) | null;
}

/** A clock that moves only when told to. Timers due at the same moment run in the order set. */
export class VirtualClock implements Clock {
  private time = 0;
  /** Sorted with the next timer last. */
  private readonly timers: Timer[] = [];

  constructor(private readonly startMs: number = Date.UTC(2030, 0, 1)) {}

  now(): number {
    return this.startMs + Math.floor(this.time);
  }

  elapsed(): number {
    return this.time;
  }

  after(delayMs: number, action: () => void): CancelTimer {
    const timer: Timer = { at: this.time + Math.max(0, delayMs), action };
    this.timers.splice(this.countLaterThan(timer.at), 0, timer);
    return () => {
      timer.action = null;
    };
  }

  /** Runs the timers that fall due, letting promises settle after each. */
  async advance(durationMs: number): Promise<void> {
    const end = this.time + durationMs;
    do await nextTurn();
    while (this.runNextTimer(end));
    this.time = Math.max(this.time, end);
  }

  /** Passes time and runs nothing, as when the process is busy or paused. */
  stall(durationMs: number): void {
    this.time += durationMs;
  }

  private countLaterThan(at: number): number {
    let [low, high] = [0, this.timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.timers[middle]!.at > at) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private runNextTimer(end: number): boolean {
    for (let timer = this.timers.at(-1); timer && timer.at <= end; timer = this.timers.at(-1)) {
      this.timers.pop();
      if (!timer.action) continue;
      this.time = Math.max(this.time, timer.at);
      timer.action();
      return true;
    }
    return false;
  }
}
