import { eventsAfter } from "../rooms/event-log.js";
import type { Room } from "../rooms/room.js";
import type { Protection } from "../standby/protection.js";

/** Holds back what a crash must not take back, until the standby has it: replies, the result and the close. */
export class OutputGate {
  mayShowResult: boolean;
  mayClose = false;
  /** The first event of each run of replies that waits. */
  private readonly heldReplies: number[] = [];
  private checkedEvent: number;
  private hasSeenResult: boolean;
  private hasSeenClose = false;

  /** `opened` is called when something that had to wait may go out. */
  constructor(
    private readonly room: Room,
    private readonly protection: Protection,
    private readonly opened: (what: "replies" | "ending") => void,
  ) {
    this.checkedEvent = room.data.events.lastSeq;
    this.mayShowResult = this.hasSeenResult = room.data.result !== null;
  }

  /** No reply from this event on may be sent. */
  get firstHeldReply(): number {
    return this.heldReplies[0] ?? this.checkedEvent + 1;
  }

  /** Call it after the room has changed, and before anything is sent. */
  update(): void {
    const { events, result, disposed } = this.room.data;
    if (events.lastSeq !== this.checkedEvent) {
      const reply = eventsAfter(events, this.checkedEvent).find(({ event }) => event.type === "reply");
      this.checkedEvent = events.lastSeq;
      if (reply && this.heldReplies.push(reply.event.seq))
        this.hold("replies", () => this.heldReplies.shift());
    }
    if (result && !this.hasSeenResult) {
      this.hasSeenResult = true;
      this.room.pinResult(this.room.unrecordedResult!);
      this.hold("ending", () => (this.mayShowResult = true));
    }
    if (disposed && !this.hasSeenClose) {
      this.hasSeenClose = true;
      this.hold("ending", () => (this.mayClose = true));
    }
  }

  private hold(what: "replies" | "ending", open: () => void): void {
    let hasWaited = false;
    this.protection.whenSafe(() => {
      open();
      if (hasWaited) this.opened(what);
    });
    hasWaited = true;
  }
}
