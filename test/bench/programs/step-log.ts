import { STEPS_PER_SECOND } from "../workload.js";

const MAX_STEPS = 1 << 18;
const STEP_MS = 1000 / STEPS_PER_SECOND;

/** When each room's steps began. One stopwatch for every side, inside the game's own step. */
export class StepLog {
  // Filled now, so that their pages count toward the idle process and not toward its players.
  private readonly rooms = new Float64Array(MAX_STEPS).fill(-1);
  private readonly offsetsMs = new Float64Array(MAX_STEPS).fill(-1);
  private readonly lastSteps = new Map<number, number>();
  private length = 0;

  record(room: number, step: number, nowMs: number): void {
    // A host replays some steps on a copy, to check that the game is deterministic.
    if (this.length === MAX_STEPS || step <= (this.lastSteps.get(room) ?? 0)) return;
    this.lastSteps.set(room, step);
    this.rooms[this.length] = room;
    this.offsetsMs[this.length++] = nowMs - step * STEP_MS;
  }

  clear(): void {
    this.length = 0;
  }

  /** A room's schedule is the even one that passes through its most punctual step. */
  latenessP99Ms(): number {
    const offsetsMs = this.offsetsMs.subarray(0, this.length);
    const earliest = new Map<number, number>();
    offsetsMs.forEach((offsetMs, index) => {
      const room = this.rooms[index]!;
      earliest.set(room, Math.min(offsetMs, earliest.get(room) ?? Infinity));
    });
    const lateness = offsetsMs.map((offsetMs, index) => offsetMs - earliest.get(this.rooms[index]!)!).sort();
    return lateness[Math.ceil(lateness.length * 0.99) - 1] ?? NaN;
  }
}

/** The probe and the game are separate bundles, so they meet on the global object. */
export const shared = globalThis as { benchmarkSteps?: StepLog };

export function noteStep(room: number, step: number): void {
  shared.benchmarkSteps?.record(room, step, performance.now());
}
