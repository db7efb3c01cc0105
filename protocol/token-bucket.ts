export interface Rate {
  /** How many tokens a full bucket holds. */
  readonly burst: number;
  /** How long one token takes to come back. */
  readonly intervalMs: number;
}

/** Limits a rate, and allows a burst. The caller gives the rate each time, so it may change. */
export class TokenBucket {
  /** How many tokens the bucket was short of full at `atMs`. */
  private missing = 0;

  /** The bucket is full at `atMs`, which may be in the future. */
  constructor(private atMs = -Infinity) {}

  /** Takes a token, even if none is left. Returns how long until it is due: 0 or less is within the limit. */
  take({ burst, intervalMs }: Rate, nowMs: number): number {
    this.missing = Math.max(0, this.missing - (nowMs - this.atMs) / intervalMs) + 1;
    this.atMs = nowMs;
    return (this.missing - burst) * intervalMs;
  }

  /** Takes a token only if there is one, so that a refusal leaves no debt. */
  tryTake(rate: Rate, nowMs: number): boolean {
    if (this.take(rate, nowMs) <= 0) return true;
    this.missing--;
    return false;
  }
}
