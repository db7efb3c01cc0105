const MAX_COUNTED_MS = 10_000;

export interface Percentiles {
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

/** Counts durations by the millisecond, rounded up, in memory that does not grow with the run. */
export class Durations {
  private readonly counts = new Float64Array(MAX_COUNTED_MS + 1);
  private total = 0;
  private max = 0;

  add(durationMs: number): void {
    const whole = Math.ceil(durationMs);
    this.counts[Math.min(whole, MAX_COUNTED_MS)]!++;
    this.total++;
    this.max = Math.max(this.max, whole);
  }

  /** By nearest rank; all 0 when empty. A rank beyond the counted range reads as the maximum. */
  percentiles(): Percentiles {
    return { p50: this.at(50), p90: this.at(90), p99: this.at(99), max: this.max };
  }

  private at(percent: number): number {
    let left = Math.ceil((this.total * percent) / 100);
    for (let ms = 0; ms < MAX_COUNTED_MS; ms++) {
      left -= this.counts[ms]!;
      if (left <= 0) return ms;
    }
    return this.max;
  }
}
