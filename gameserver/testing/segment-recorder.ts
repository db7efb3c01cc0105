import { messageOf } from "../../protocol/errors.js";
import type { GameBuild } from "../rooms/game-build.js";
import { checkDeterminism, type Segment } from "../rooms/replay.js";
import type { Room } from "../rooms/room.js";

/** With each such amount of checkpoints, only half as many calls are recorded, so that long tests stay quick. */
const HALVING_BYTES = 1024 * 1024;
/** A test is so quick that a replay could otherwise read the very same time. */
const CLOCK_SHIFT_MS = 90_061_001;

/**
 * Records what a test does to its room, one call at a time, since a test may set the state between two calls.
 * The replays wait until the test asks or has ended, since a test may count the calls of its game's hooks.
 */
export class SegmentRecorder {
  private readonly waiting: { readonly build: GameBuild; readonly segment: Segment }[] = [];
  private calls = 0;
  private bytes = 0;
  private isDone = false;

  constructor(private readonly warn: (warning: string) => void) {}

  record<Result>(build: GameBuild, room: Room, call: () => Result): Result {
    const isSampled = ++this.calls % 2 ** Math.floor(this.bytes / HALVING_BYTES) === 0;
    const from = isSampled && !this.isDone && build.game.movable !== false && this.save(room);
    if (!from) return call();
    const entries = room.startJournal();
    try {
      const result = call();
      const to = this.save(room);
      if (to) this.keep(build, { from, entries, to });
      return result;
    } finally {
      room.stopJournal(entries);
    }
  }

  /** Replays all that waits, up to the first difference. */
  check(): void {
    const { now } = Date;
    Date.now = () => now() + CLOCK_SHIFT_MS;
    let warning: string | undefined;
    try {
      for (const { build, segment } of this.waiting.splice(0))
        warning ??= checkDeterminism(build, segment)?.warning;
    } finally {
      Date.now = now;
    }
    if (warning) this.finish(warning);
  }

  private keep(build: GameBuild, segment: Segment): void {
    this.bytes += segment.from.length + segment.to.length;
    if (this.waiting.push({ build, segment }) === 1) setImmediate(() => this.check());
  }

  private save(room: Room): Uint8Array | undefined {
    try {
      return room.data.disposed ? undefined : room.save();
    } catch (error) {
      this.finish(`This room cannot move: ${messageOf(error)}`);
      return undefined;
    }
  }

  private finish(warning: string): void {
    this.isDone = true;
    this.warn(warning);
  }
}
