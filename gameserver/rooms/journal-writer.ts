import { eventsAfter } from "./event-log.js";
import { JournalEncoder } from "./journal-codec.js";
import type { JournalEntry } from "./journal.js";
import { checksumOf } from "./replay.js";
import type { Room } from "./room.js";

/** Records a room from this moment on, as bytes, with the checks that tell a replay whether it came out the same. */
export class JournalWriter {
  private readonly entries: JournalEntry[];
  private readonly encoder = new JournalEncoder();
  private checkedEvent: number;

  constructor(private readonly room: Room) {
    this.entries = room.startJournal();
    this.entries.push(["contract", room.viewVersion]);
    this.checkedEvent = room.data.events.lastSeq;
  }

  /** What is new, if anything. Call it before players are sent events. The bytes are good until any writer's next call. */
  take(): Uint8Array | undefined {
    const { entries, room } = this;
    if (entries.length === 0) return undefined;
    const { events } = room.data;
    // A failed step's events are shown to nobody, and another build is meant to make them otherwise.
    if (events.lastSeq !== this.checkedEvent && !room.isStopped) {
      for (const { event } of eventsAfter(events, this.checkedEvent))
        if (event.type === "reply") entries.push(["reply", event.seq, checksumOf(event)]);
      if (room.isOnTrial) entries.push(["lastEvent", events.lastSeq]);
      this.checkedEvent = events.lastSeq;
    }
    const bytes = this.encoder.encode(entries);
    entries.length = 0;
    return bytes;
  }

  stop(): void {
    this.room.stopJournal(this.entries);
  }
}
