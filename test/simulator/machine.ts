import type { Clock } from "../../protocol/clock.js";
import type { VirtualClock } from "../../runtime/virtual-clock.js";

/** One simulated process. Its timers and what it receives wait while it is paused, and vanish when it dies. */
export class Machine {
  state: "up" | "paused" | "dead" = "up";
  /** Dead, with its ports closed; one that has vanished does not even refuse. */
  hasExited = false;
  skewMs = 0;
  readonly clock: Clock;
  /** Called when it is killed, by whatever the operating system would then close. */
  readonly onExit = new Set<() => void>();
  private readonly backlog: (() => void)[] = [];

  constructor(
    readonly name: string,
    private readonly time: VirtualClock,
  ) {
    this.clock = {
      now: () => time.now() + this.skewMs,
      elapsed: () => time.elapsed(),
      after: (delayMs, action) => {
        let isCancelled = false;
        const cancel = time.after(delayMs, () => this.run(() => isCancelled || action()));
        return () => {
          isCancelled = true;
          cancel();
        };
      },
    };
  }

  run(action: () => unknown): void {
    if (this.state === "dead") return;
    if (this.state === "paused" || this.backlog.length > 0) this.backlog.push(action);
    else action();
  }

  pause(): void {
    if (this.state === "up") this.state = "paused";
  }

  resume(): void {
    if (this.state !== "paused") return;
    this.state = "up";
    // One at a time, so that promises settle in between as they do in a real event loop.
    const runNext = (): void => {
      if (this.state !== "up" || this.backlog.length === 0) return;
      this.backlog.shift()!();
      this.time.after(0, runNext);
    };
    runNext();
  }

  /** With `vanish`, peers are not even told that its connections have closed. */
  kill(how: "exit" | "vanish" = "exit"): void {
    if (this.state === "dead") return;
    this.state = "dead";
    this.backlog.length = 0;
    this.hasExited = how === "exit";
    if (this.hasExited) for (const close of this.onExit) close();
  }
}
