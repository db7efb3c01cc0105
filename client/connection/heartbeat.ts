import type { CancelTimer, Clock } from "../../protocol/clock.js";

const BEAT_MS = 250;

/** Beats a few times a second, and measures how long the host has been silent. */
export class Heartbeat {
  private heardAt = 0;
  private cancel: CancelTimer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onBeat: (silentMs: number) => void,
  ) {}

  start(): void {
    this.stop();
    this.heard();
    this.schedule();
  }

  stop(): void {
    this.cancel?.();
  }

  heard(): void {
    this.heardAt = this.clock.elapsed();
  }

  private schedule(): void {
    const dueAt = this.clock.elapsed() + BEAT_MS;
    this.cancel = this.clock.after(BEAT_MS, () => {
      const now = this.clock.elapsed();
      // While this process was paused it could not have heard anything, so lateness is not silence.
      this.heardAt = Math.min(now, this.heardAt + Math.max(0, now - dueAt));
      this.schedule();
      this.onBeat(now - this.heardAt);
    });
  }
}
