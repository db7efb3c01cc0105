import { writeFrames } from "../../protocol/frames/records.js";
import type { Journal } from "../rooms/journal.js";
import type { Room } from "../rooms/room.js";

/** One room's frames, encoded once for all who follow them. */
export class FrameFeed {
  /** What each of the last rounds had for the first time, oldest first. */
  private readonly rounds: ReturnType<Journal["take"]>[] = [];
  private newestBytes: Uint8Array | undefined;
  private recentBytes: Uint8Array | undefined;

  constructor(
    private readonly room: Room,
    private readonly journal: Journal,
    private readonly repeat: number,
  ) {}

  /** Begins a round. */
  advance(): void {
    if (this.rounds.push(this.journal.take()) > this.repeat) this.rounds.shift();
    this.newestBytes = this.recentBytes = undefined;
  }

  /** For a path that loses nothing. */
  get newest(): Uint8Array {
    return (this.newestBytes ??= this.encode(this.rounds.slice(-1)));
  }

  get recent(): Uint8Array {
    return (this.recentBytes ??= this.encode(this.rounds));
  }

  /** Null if the room has failed. */
  get state(): Uint8Array | null {
    return this.room.exactState(this.journal);
  }

  private encode(rounds: FrameFeed["rounds"]): Uint8Array {
    return writeFrames(
      rounds[0]!.first,
      rounds.flatMap(({ entries }) => entries),
    );
  }
}
