import { messageOf } from "../../protocol/errors.js";
import type { TrackRecord } from "../../runtime/link/messages.js";

export const MAX_MESSAGE_LENGTH = 500;
/** Each step moves the median towards itself by this factor, so that a rare long pause counts for little. */
const MEDIAN_PULL = 1.05;
const MIN_STEP_MS = 0.001;

/** Keeps one thread's `TrackRecord`. */
export class RecordKeeper {
  private steps = 0;
  private failedRooms = 0;
  private lastFailure: string | undefined;
  private medianMs: number | undefined;

  constructor(private readonly tickRate: number) {}

  get record(): TrackRecord {
    const { failedRooms, lastFailure, medianMs } = this;
    return {
      roomSeconds: Math.floor(this.steps / this.tickRate),
      failedRooms,
      ...(lastFailure !== undefined && { lastFailure }),
      ...(medianMs !== undefined && { stepMicros: Math.round(1000 * medianMs) }),
    };
  }

  /** For a room in play. */
  noteStep(durationMs: number): void {
    const { medianMs = durationMs } = this;
    this.steps++;
    this.medianMs = Math.max(
      MIN_STEP_MS,
      durationMs > medianMs ? medianMs * MEDIAN_PULL : medianMs / MEDIAN_PULL,
    );
  }

  noteFailure(error: unknown): void {
    this.failedRooms++;
    this.lastFailure = messageOf(error).slice(0, MAX_MESSAGE_LENGTH);
  }
}

/** A host's, from those of its threads. */
export function sumRecords(records: readonly TrackRecord[]): TrackRecord {
  const lastFailure = records.find((record) => record.lastFailure !== undefined)?.lastFailure;
  const medians = records.flatMap(({ stepMicros }) => stepMicros ?? []);
  return {
    roomSeconds: records.reduce((sum, { roomSeconds }) => sum + roomSeconds, 0),
    failedRooms: records.reduce((sum, { failedRooms }) => sum + failedRooms, 0),
    ...(lastFailure !== undefined && { lastFailure }),
    ...(medians.length > 0 && { stepMicros: Math.min(...medians) }),
  };
}
