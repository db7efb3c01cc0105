import type { Audience } from "../../protocol/context.js";
import type { GameEvent, Reply } from "../../protocol/messages.js";

/** Roughly what an event costs on the wire beyond its name and data. */
const ENVELOPE_BYTES = 64;

export interface LoggedEvent {
  readonly event: GameEvent | Reply;
  readonly bytes: number;
  /** Absent for an event that everyone gets. */
  readonly to?: Required<Audience>;
  /** For a reply with a value: its command's name, by which it is converted for other contracts. */
  readonly command?: string;
}

/** The events and replies that some player has yet to confirm, oldest first. */
export interface EventLog {
  readonly entries: LoggedEvent[];
  bytes: number;
  lastSeq: number;
}

type ReadonlyEventLog = { readonly entries: readonly LoggedEvent[]; readonly lastSeq: number };

export function createEventLog(): EventLog {
  return { entries: [], bytes: 0, lastSeq: 0 };
}

/** The newest event that is no longer kept. */
export function forgottenSeq(log: ReadonlyEventLog): number {
  return log.lastSeq - log.entries.length;
}

/** `event` is numbered `lastSeq` plus 1. Beyond `maxBytes` the oldest events go, confirmed or not. */
export function appendEvent(
  log: EventLog,
  event: LoggedEvent["event"],
  contentBytes: number,
  to: Required<Audience> | undefined,
  maxBytes: number,
  command?: string,
): void {
  const bytes = ENVELOPE_BYTES + contentBytes + (to ? to.teams.length + to.seats.length : 0);
  log.entries.push({ event, bytes, ...(to && { to }), ...(command !== undefined && { command }) });
  log.lastSeq = event.seq;
  log.bytes += bytes;
  while (log.bytes > maxBytes && log.entries.length > 1) log.bytes -= log.entries.shift()!.bytes;
}

export function forgetEventsUpTo(log: EventLog, seq: number): void {
  while (log.entries[0] && log.entries[0].event.seq <= seq) log.bytes -= log.entries.shift()!.bytes;
}

export function eventsAfter(log: ReadonlyEventLog, seq: number): LoggedEvent[] {
  return log.entries.slice(Math.max(0, seq - forgottenSeq(log)));
}
