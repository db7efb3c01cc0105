import type { Clock } from "../../protocol/clock.js";
import type { Welcome } from "../../protocol/messages.js";
import type { Cursor } from "../api/saved-session.js";

/** With the silence timer's period added, this is still within the second that `hello.acks` promises. */
const ACK_AFTER_MS = 700;
/** Inputs show that a player is alive, so an ack with no news is repeated only in case a paused room ignored it. */
const ACK_REPEAT_MS = 10_000;

/** How far a client is in a room's events and replies, which share one numbering, and when to tell the host. */
export class EventCursor {
  /** Trails `received` only while the first events wait for their listeners. */
  delivered = 0;
  private ackedAt = 0;
  private ackedEvent = 0;
  private inputsSentAt = 0;

  constructor(
    private readonly clock: Clock,
    public received: Cursor | undefined,
    private readonly sendAck: (event: number) => void,
  ) {}

  onWelcome({ event, timeline, rewound }: Welcome): void {
    const known = !rewound && this.received?.timeline === timeline ? this.received.event : 0;
    this.delivered = Math.max(known, event);
    this.received = { event: this.delivered, timeline };
    this.ackedAt = this.clock.elapsed();
  }

  /** Gives false for one that has come before. */
  advance(seq: number): boolean {
    if (!this.received || seq <= this.received.event) return false;
    this.received = { event: seq, timeline: this.received.timeline };
    return true;
  }

  onInputsSent(): void {
    this.inputsSentAt = this.clock.elapsed();
  }

  ackIfDue(): void {
    const now = this.clock.elapsed();
    const hasNothingToSay = this.ackedEvent === this.delivered && now - this.inputsSentAt < ACK_AFTER_MS;
    if (!this.received || now - this.ackedAt < (hasNothingToSay ? ACK_REPEAT_MS : ACK_AFTER_MS)) return;
    this.ackedAt = now;
    this.ackedEvent = this.delivered;
    this.sendAck(this.delivered);
  }
}
