import { MatchfleetError } from "../errors.js";
import type { Chunk, Receipt } from "./parts.js";

/** No chunk is sent this far ahead of the oldest that is missing. */
const WINDOW = 256;
/** Few enough to fit a receiver's socket buffer when they leave together. */
const MAX_IN_FLIGHT = 32;
const FIRST_TIMEOUT_MS = 250;
const MAX_TIMEOUT_MS = 1000;
const BACKOFF = 1.5;
/** How long a receipt may wait for a datagram to ride on. */
export const RECEIPT_DELAY_MS = 20;

export function tooLarge(maxMessageBytes: number): MatchfleetError<"message_too_large"> {
  return new MatchfleetError("message_too_large", `A message may have ${maxMessageBytes} bytes.`);
}

interface Flight {
  readonly chunk: Chunk;
  sentAtMs: number;
  isResent: boolean;
}

/** Cuts messages into chunks, and says which to send, or send again, until each has a receipt. */
export class Outbox {
  /** The serial that the next chunk will have. */
  end = 0;
  private firstUnsent = 0;
  private readonly unsent = new Map<number, Chunk>();
  /** In order of serial. */
  private readonly flights = new Map<number, Flight>();
  private roundTrip: { meanMs: number; spreadMs: number } | undefined;
  private timeoutMs = FIRST_TIMEOUT_MS;

  constructor(private readonly chunkBytes: number) {}

  /** Every chunk below this serial has arrived. */
  get delivered(): number {
    return this.flights.keys().next().value ?? this.firstUnsent;
  }

  get resendAtMs(): number {
    let oldestMs = Infinity;
    for (const { sentAtMs } of this.flights.values()) oldestMs = Math.min(oldestMs, sentAtMs);
    return oldestMs + this.timeoutMs;
  }

  /** The message is not copied, and must not change. */
  add(message: Uint8Array): void {
    let offset = 0;
    do {
      const bytes = message.subarray(offset, (offset += this.chunkBytes));
      const serial = this.end++;
      this.unsent.set(serial, { kind: offset < message.length ? "chunk" : "lastChunk", serial, bytes });
    } while (offset < message.length);
  }

  /** False if the receipt says nothing new. */
  confirm({ serial: first, bytes }: Receipt, nowMs: number): boolean {
    const before = this.flights.size;
    for (const [serial, { sentAtMs, isResent }] of this.flights) {
      const bit = serial - first;
      if (bit >= 0 && !((bytes[bit >> 3] ?? 0) & (1 << (bit & 7)))) continue;
      this.flights.delete(serial);
      // Nobody knows which copy of a resent chunk arrived.
      if (!isResent) this.measure(nowMs - sentAtMs);
    }
    return this.flights.size < before;
  }

  /** What is due counts as sent. */
  takeDue(nowMs: number): Chunk[] {
    const due: Chunk[] = [];
    for (const flight of this.flights.values()) {
      if (nowMs < flight.sentAtMs + this.timeoutMs) continue;
      flight.sentAtMs = nowMs;
      flight.isResent = true;
      due.push(flight.chunk);
    }
    if (due.length > 0) this.timeoutMs = Math.min(MAX_TIMEOUT_MS, this.timeoutMs * BACKOFF);
    const limit = Math.min(this.end, this.delivered + WINDOW);
    for (; this.firstUnsent < limit && this.flights.size < MAX_IN_FLIGHT; this.firstUnsent++) {
      const chunk = this.unsent.get(this.firstUnsent)!;
      this.unsent.delete(chunk.serial);
      this.flights.set(chunk.serial, { chunk, sentAtMs: nowMs, isResent: false });
      due.push(chunk);
    }
    return due;
  }

  /** The estimator of RFC 6298. */
  private measure(sampleMs: number): void {
    const trip = (this.roundTrip ??= { meanMs: sampleMs, spreadMs: sampleMs / 2 });
    trip.spreadMs += (Math.abs(sampleMs - trip.meanMs) - trip.spreadMs) / 4;
    trip.meanMs += (sampleMs - trip.meanMs) / 8;
    this.timeoutMs = Math.min(MAX_TIMEOUT_MS, trip.meanMs + 4 * trip.spreadMs + 2 * RECEIPT_DELAY_MS);
  }
}

/** Puts chunks back in order, and into messages. It holds at most twice `maxMessageBytes`. */
export class Inbox {
  private next = 0;
  private readonly early = new Map<number, Chunk>();
  private earlyBytes = 0;
  private readonly begun: Uint8Array[] = [];
  private begunBytes = 0;

  constructor(private readonly maxMessageBytes: number) {}

  get receipt(): Receipt {
    const bits = Array.from(this.early.keys(), (serial) => serial - this.next);
    const bytes = new Uint8Array((Math.max(-1, ...bits) >> 3) + 1);
    for (const bit of bits) bytes[bit >> 3]! |= 1 << (bit & 7);
    return { kind: "receipt", serial: this.next, bytes };
  }

  /** Gives the messages that this chunk completes. Throws `message_too_large`. */
  add(chunk: Chunk): Uint8Array[] {
    const { serial, bytes } = chunk;
    if (serial < this.next || serial >= this.next + WINDOW || this.early.has(serial)) return [];
    // A chunk that does not fit the buffer gets no receipt, and so is sent again.
    if (serial > this.next && this.earlyBytes + bytes.length > this.maxMessageBytes) return [];
    // A copy, or a byte could keep a whole datagram in memory.
    this.early.set(serial, { ...chunk, bytes: new Uint8Array(bytes) });
    this.earlyBytes += bytes.length;

    const messages: Uint8Array[] = [];
    for (let ready; (ready = this.early.get(this.next));) {
      if (this.begunBytes + ready.bytes.length > this.maxMessageBytes) throw tooLarge(this.maxMessageBytes);
      this.early.delete(this.next++);
      this.earlyBytes -= ready.bytes.length;
      if (ready.bytes.length > 0) this.begun.push(ready.bytes);
      this.begunBytes += ready.bytes.length;
      if (ready.kind === "chunk") continue;
      messages.push(Buffer.concat(this.begun.splice(0)));
      this.begunBytes = 0;
    }
    return messages;
  }
}
