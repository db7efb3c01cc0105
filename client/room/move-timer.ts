import type { Move } from "./room.js";

/** Measures a move's pause, from the next host's welcome until that host has stepped. */
export class MoveTimer {
  private move: { from: string; to: string; tick: number; pauseMs: number } | undefined;
  private snapshotAt: number | undefined;

  constructor(private readonly report: (move: Move) => void) {}

  begin(from: string, to: string, tick: number): void {
    this.finish();
    this.move = { from, to, tick, pauseMs: 0 };
  }

  onSnapshot(tick: number, now: number): void {
    const { move, snapshotAt = now } = this;
    this.snapshotAt = now;
    if (!move) return;
    move.pauseMs = Math.max(move.pauseMs, now - snapshotAt);
    if (tick > move.tick) this.finish();
  }

  finish(): void {
    const { move } = this;
    this.move = undefined;
    if (move) this.report({ from: move.from, to: move.to, pauseMs: move.pauseMs });
  }
}
