import type { Clock } from "../../protocol/clock.js";
import type { Frame } from "../../protocol/codec/index.js";
import { SNAPSHOT_WINDOW, writeNumberedView } from "../../protocol/codec/numbered-view.js";
import { writeFrames } from "../../protocol/frames/records.js";
import type { FrameRecorder } from "../rooms/frame-recorder.js";
import type { Room } from "../rooms/room.js";
import type { SharedView } from "./views.js";

/** One snapshot in this many is timed. */
const TIMED_EVERY = 16;

/** One connection's snapshots on a path that may lose, repeat and reorder them. */
export class LossyFeed {
  /** By id, modulo the window. Viewers with the same view share the frames. */
  private readonly sent: Frame[] = [];
  private lastId = 0;
  private confirmedId = 0;
  private timed = { id: 0, atMs: 0 };

  /** `send` gets a binary host message that holds one snapshot, and need not deliver it. */
  constructor(
    readonly send: (message: Uint8Array) => void,
    private readonly clock: Clock,
  ) {}

  /** Takes the newest snapshot that the client has decoded. For some, this gives a sample of the round trip. */
  confirm(id: number): number | undefined {
    if (!Number.isInteger(id) || id <= this.confirmedId || id > this.lastId) return undefined;
    this.confirmedId = id;
    return id === this.timed.id ? this.clock.elapsed() - this.timed.atMs : undefined;
  }

  /** The next snapshot's view: a delta from the newest confirmed one, unless that is too old. */
  next(shared: SharedView): { whole: boolean; view: Uint8Array } {
    const id = ++this.lastId;
    // Not the first, which is large.
    if (id % TIMED_EVERY === 2) this.timed = { id, atMs: this.clock.elapsed() };
    const age = id - this.confirmedId;
    const whole = this.confirmedId === 0 || age >= SNAPSHOT_WINDOW;
    const view = shared.encode(whole ? null : this.sent[this.confirmedId % SNAPSHOT_WINDOW]!);
    this.sent[id % SNAPSHOT_WINDOW] = shared.keep();
    return { whole, view: writeNumberedView({ id, baseAge: whole ? 0 : age, view }) };
  }
}

/** One room's frames, encoded once for all who follow them. */
export class FrameFeed {
  /** The entries that were new in each of the last rounds of snapshots, oldest first. */
  private readonly rounds: ReturnType<FrameRecorder["take"]>[] = [];
  private newestBytes: Uint8Array | undefined;
  private recentBytes: Uint8Array | undefined;

  constructor(
    private readonly room: Room,
    private readonly frameRecorder: FrameRecorder,
    private readonly repeat: number,
  ) {}

  /** Begins a round. */
  advance(): void {
    if (this.rounds.push(this.frameRecorder.take()) > this.repeat) this.rounds.shift();
    this.newestBytes = this.recentBytes = undefined;
  }

  /** Only this round's entries, for a connection that loses nothing. `recent` repeats the earlier rounds too. */
  get newest(): Uint8Array {
    return (this.newestBytes ??= this.encode(this.rounds.slice(-1)));
  }

  get recent(): Uint8Array {
    return (this.recentBytes ??= this.encode(this.rounds));
  }

  /** Null if the room has failed. */
  get state(): Uint8Array | null {
    return this.room.exactState(this.frameRecorder);
  }

  private encode(rounds: FrameFeed["rounds"]): Uint8Array {
    return writeFrames(
      rounds[0]!.first,
      rounds.flatMap(({ entries }) => entries),
    );
  }
}
