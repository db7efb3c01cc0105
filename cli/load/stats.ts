import { asMatchfleetError } from "../../client/api/api.js";
import type { Room, RoomStats } from "../../client/room/room.js";
import type { Clock } from "../../protocol/clock.js";
import type { Outcome } from "../../protocol/messages.js";
import type { LoadReport, Percentiles } from "./report.js";

const LOST_OUTCOMES: readonly Outcome[] = ["voided", "failed", "forced"];
const SUMMED = ["moves", "disconnects", "rewinds", "inputsSent", "inputsLost", "bytesReceived"] as const;
const MAX_COUNTED_MS = 10_000;

type Totals = Record<(typeof SUMMED)[number], number>;

/** Adds up what all players saw. */
export class LoadStats {
  readonly openRooms = new Set<Room>();
  playing = 0;
  errorCount = 0;
  private mostPlaying = 0;
  /** The sums of the rooms that have closed. */
  private readonly closed = Object.fromEntries(SUMMED.map((key) => [key, 0])) as Totals;
  private readonly pauses = new Durations();
  private readonly snapshotGaps = new Durations();
  private readonly finishedRooms = new Set<string>();
  private readonly lostRooms = new Set<string>();
  private readonly errors: Record<string, number> = {};
  private countsOutcomes = true;

  constructor(private readonly clock: Clock) {}

  /** Resolves when the room's match is over for this player. */
  watch(room: Room): Promise<void> {
    this.openRooms.add(room);
    this.mostPlaying = Math.max(this.mostPlaying, ++this.playing);
    let lastSnapshotAt: number | undefined;
    room.on("snapshot", () => {
      const now = this.clock.elapsed();
      if (lastSnapshotAt !== undefined) this.snapshotGaps.add(now - lastSnapshotAt);
      lastSnapshotAt = now;
    });
    room.on("moved", ({ pauseMs }) => this.pauses.add(pauseMs));
    return new Promise<void>((resolve) => {
      room.on("ended", ({ outcome }) => {
        if (LOST_OUTCOMES.includes(outcome)) this.lostRooms.add(room.id);
        else if (this.countsOutcomes) this.finishedRooms.add(room.id);
        resolve();
      });
      room.on("closed", (error) => {
        this.openRooms.delete(room);
        addTo(this.closed, room.stats);
        if (error) {
          this.lostRooms.add(room.id);
          this.countError(error);
        }
        resolve();
      });
    }).then(() => {
      this.playing--;
    });
  }

  countError(error: unknown): void {
    const { code } = asMatchfleetError(error);
    this.errors[code] = (this.errors[code] ?? 0) + 1;
    this.errorCount++;
  }

  countUnapplied(inputs: number): void {
    this.closed.inputsLost += inputs;
  }

  /** The forfeits that the players' own leaving causes are not finished matches. */
  beginLeaving(): void {
    this.countsOutcomes = false;
  }

  totals(): Totals {
    const totals = { ...this.closed };
    for (const room of this.openRooms) addTo(totals, room.stats);
    return totals;
  }

  report(playersRequested: number, seconds: number): LoadReport {
    return {
      players: this.mostPlaying,
      playersRequested,
      seconds,
      ...this.totals(),
      pauseMs: this.pauses.percentiles(),
      snapshotGapMs: this.snapshotGaps.percentiles(),
      matchesFinished: [...this.finishedRooms].filter((id) => !this.lostRooms.has(id)).length,
      matchesLost: this.lostRooms.size,
      errors: { ...this.errors },
    };
  }
}

function addTo(totals: Totals, stats: RoomStats): void {
  for (const key of SUMMED) totals[key] += stats[key];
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
