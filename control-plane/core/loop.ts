import type { CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { ArchiveUnavailableError } from "../archive/database.js";
import { StoreUnavailableError } from "../store/store.js";
import type { Context } from "./context.js";

export interface LoopContext extends Pick<Context, "clock" | "logger"> {
  readonly metrics: Pick<Context["metrics"], "failures">;
}

/** Repeats some work, one run at a time: every period, and sooner when woken or when it returns true. */
export class Loop {
  private cancelTimer: CancelTimer = () => {};
  private running: Promise<void> | undefined;
  private woken = false;
  private stopped = false;

  constructor(
    private readonly context: LoopContext,
    private readonly name: string,
    private readonly periodMs: number,
    private readonly work: () => Promise<boolean | void>,
  ) {}

  wake(): void {
    this.woken = true;
    if (this.running || this.stopped) return;
    this.cancelTimer();
    this.running = this.run();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.cancelTimer();
    await this.running;
  }

  private async run(): Promise<void> {
    // Yields once, so that several calls of `wake` in one turn share a run.
    await Promise.resolve();
    this.woken = false;
    let again = false;
    try {
      again = (await this.work()) === true || this.woken;
    } catch (error) {
      reportFailure(this.context, this.name, error);
    }
    this.running = undefined;
    if (!this.stopped)
      this.cancelTimer = this.context.clock.after(again ? 0 : this.periodMs, () => this.wake());
  }
}

export function reportFailure(
  { logger, metrics }: Pick<LoopContext, "logger" | "metrics">,
  work: string,
  err: unknown,
): void {
  metrics.failures.inc({ work });
  // An outage is logged once, so the work that fails because of it is logged only for debugging.
  const isOutage = err instanceof StoreUnavailableError || err instanceof ArchiveUnavailableError;
  // Work that keeps losing to other commits, as when a crowd enters one room, is tried again.
  const isBusy = err instanceof MatchfleetError && err.code === "unavailable";
  logger[isOutage ? "debug" : isBusy ? "warn" : "error"]({ err, work }, "background work failed");
}

/** Keeps a room that cannot start or move from being tried in a tight loop. */
export function retryDelayMs(failures: number): number {
  return Math.min(5000, 100 * 2 ** failures);
}
