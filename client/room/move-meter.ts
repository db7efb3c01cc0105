import type { Move } from "./room.js";

/** Finds the longest gap between snapshots, from the last on one host until the next has stepped. */
export class MoveMeter {
  private lastSnapshotAt: number | undefined;
  private current: { from: string; to: string; arrivalTick: number; pauseMs: number } | undefined;

  constructor(private readonly onMove: (move: Move) => void) {}

  begin(from: string, to: string, arrivalTick: number): void {
    this.finish();
    this.current = { from, to, arrivalTick, pauseMs: 0 };
  }

  onSnapshot(tick: number, nowMs: number): void {
    const gapMs = nowMs - (this.lastSnapshotAt ?? nowMs);
    this.lastSnapshotAt = nowMs;
    if (!this.current) return;
    this.current.pauseMs = Math.max(this.current.pauseMs, gapMs);
    if (tick > this.current.arrivalTick) this.finish();
  }

  /** Reports the move at hand, if any, with the pause seen so far. */
  finish(): void {
    if (!this.current) return;
    const { from, to, pauseMs } = this.current;
    this.current = undefined;
    this.onMove({ from, to, pauseMs });
  }
}
