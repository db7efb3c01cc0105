import type { CancelTimer, Clock } from "../../protocol/clock.js";
import type { MatchfleetError } from "../../protocol/errors.js";
import { newAbortController } from "../core/abort.js";

const GAP_MS = 1000;
/** Added to the gap for each unanswered call in a row, so that copies cease after about a minute. */
const WIDER_MS = 350;
/** Longer than any wait between the calls of one search. */
const FORGET_MS = 20_000;

/**
 * Sends copies of a request that has no answer yet, since a load balancer goes on choosing a dead replica for a
 * while. No copy ends or outlives the first request, so a slow replica has as long as it would have had.
 */
export class Hedge {
  private misses = 0;
  private lastCallAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly timeoutMs: number,
  ) {}

  /** `send` must reject with a MatchfleetError, and do so when its signal aborts. */
  async run<Reply>(send: (signal: AbortSignal) => Promise<Reply>, signal?: AbortSignal): Promise<Reply> {
    const { clock } = this;
    if (clock.elapsed() - this.lastCallAt > FORGET_MS) this.misses = 0;
    const over = newAbortController();
    let cancelCopy: CancelTimer | undefined;
    const end = (): void => {
      cancelCopy?.();
      over.abort();
    };
    let isMissed = false;
    const cancelDeadline = clock.after(this.timeoutMs, () => {
      isMissed = true;
      end();
    });
    signal?.addEventListener("abort", end);
    try {
      return await new Promise<Reply>((resolve, reject) => {
        let pending = 0;
        let refusal: MatchfleetError | undefined;
        const fail = (error: MatchfleetError): void => {
          if (!["network", "unavailable", "rate_limited"].includes(error.code)) return reject(error);
          if (error.retryAfterSeconds || error.code === "rate_limited") {
            refusal = error;
            cancelCopy?.();
          }
          if (--pending === 0) reject(refusal ?? error);
        };
        const sendOne = (): void => {
          pending++;
          cancelCopy = clock.after(GAP_MS + WIDER_MS * this.misses, sendOne);
          send(over.signal).then(resolve, fail);
        };
        sendOne();
      });
    } finally {
      signal?.removeEventListener("abort", end);
      cancelDeadline();
      end();
      this.misses = isMissed ? this.misses + 1 : 0;
      this.lastCallAt = clock.elapsed();
    }
  }
}
