import type { CancelTimer, Clock } from "../clock.js";
import { MAX_OVERHEAD_BYTES } from "./datagrams.js";
import { MAX_HEAD_BYTES, MAX_PIECES, writePart, type Part, type Piece } from "./parts.js";
import { Inbox, Outbox, RECEIPT_DELAY_MS, tooLarge } from "./reliable.js";

const LINGER_MS = 2000;
/** Nothing confirms a close, so it is said several times. */
const CLOSE_REPEATS = 3;
const CHUNKS_PER_RECEIPT = 8;
const MAX_UNFINISHED = 4;

export interface EndpointLimits {
  /** Of what this end sends. */
  readonly maxDatagramBytes: number;
  /** Of what this end receives. */
  readonly maxMessageBytes: number;
}

export interface EndpointOwner {
  /** Seals these parts and sends them as one datagram. */
  transmit(plain: Buffer): void;
  message(bytes: Uint8Array): void;
  lossyMessage(bytes: Uint8Array): void;
  /** Comes once, in a turn of its own. */
  closed(): void;
}

/** Either end of a connection: reliable and lossy messages over datagrams. It knows no keys or addresses. */
export class Endpoint {
  private state: "open" | "closing" | "closed" = "open";
  private readonly plainBytes: number;
  private readonly outbox: Outbox;
  private readonly inbox: Inbox;
  private readonly joiner = new PieceJoiner();
  private nextPieced = 0;
  /** Where, among the chunks, the last lossy message that was too long for pieces ends. */
  private oversizedEnd = 0;
  private awaitingReceipt = 0;
  private receiptAtMs = Infinity;
  private giveUpAtMs = Infinity;
  private timer: { readonly atMs: number; readonly cancel: CancelTimer } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly limits: EndpointLimits,
    private readonly owner: EndpointOwner,
  ) {
    this.plainBytes = limits.maxDatagramBytes - MAX_OVERHEAD_BYTES;
    this.outbox = new Outbox(this.plainBytes - MAX_HEAD_BYTES);
    this.inbox = new Inbox(limits.maxMessageBytes);
  }

  get isOpen(): boolean {
    return this.state === "open";
  }

  /** Each arrives once and in order, whatever its size. Gives a mark for `hasDelivered`. */
  send(messages: readonly Uint8Array[]): number {
    if (this.isOpen) {
      for (const message of messages) this.outbox.add(message);
      this.flush();
    }
    return this.outbox.end;
  }

  hasDelivered(mark: number): boolean {
    return this.outbox.delivered >= mark;
  }

  /** It arrives once or never, and in any order. */
  sendLossy(message: Uint8Array): void {
    if (!this.isOpen) return;
    const pieceBytes = this.plainBytes - MAX_HEAD_BYTES;
    if (message.length <= pieceBytes) this.flush([{ kind: "lossy", bytes: message }]);
    else if (message.length <= pieceBytes * MAX_PIECES) {
      this.flush(cutIntoPieces(message, this.nextPieced++, pieceBytes));
    } else if (this.hasDelivered(this.oversizedEnd)) {
      // So many pieces would seldom all arrive, so it goes reliably: one at a time, lest stale ones queue.
      this.oversizedEnd = this.send([message]);
    }
  }

  /** Sends one part now, with a receipt. */
  signal(part: Part): void {
    this.receiptAtMs = this.clock.elapsed();
    this.flush([part]);
  }

  /** True if the parts confirm a chunk. Throws `message_too_large`, and what the owner throws. */
  receive(parts: readonly Part[]): boolean {
    let hasConfirmed = false;
    for (const part of parts) {
      if (part.kind === "receipt")
        hasConfirmed = this.outbox.confirm(part, this.clock.elapsed()) || hasConfirmed;
      else if (part.kind === "close") this.finish();
      else this.take(part);
    }
    this.flush();
    return hasConfirmed;
  }

  /** Delivers what was sent, if that takes little time, and then tells the peer. */
  close(): void {
    if (!this.isOpen) return;
    this.state = "closing";
    this.giveUpAtMs = this.clock.elapsed() + LINGER_MS;
    this.flush();
  }

  /** Closes without waiting for anything. */
  abort(): void {
    if (this.state === "closed") return;
    const close = writePart({ kind: "close" });
    for (let count = 0; count < CLOSE_REPEATS; count++) this.owner.transmit(close);
    this.finish();
  }

  private take(part: Part): void {
    if (part.kind === "ping") this.oweReceipt();
    else if (part.kind === "lossy") this.deliverLossy(part.bytes);
    else if (part.kind === "piece") this.deliverLossy(this.joiner.add(part));
    else if (part.kind === "chunk" || part.kind === "lastChunk") {
      this.oweReceipt();
      for (const message of this.inbox.add(part)) if (this.isOpen) this.owner.message(message);
    }
  }

  private deliverLossy(message: Uint8Array | null): void {
    if (!message || !this.isOpen) return;
    if (message.length > this.limits.maxMessageBytes) throw tooLarge(this.limits.maxMessageBytes);
    this.owner.lossyMessage(message);
  }

  private oweReceipt(): void {
    const delayMs = ++this.awaitingReceipt < CHUNKS_PER_RECEIPT ? RECEIPT_DELAY_MS : 0;
    this.receiptAtMs = Math.min(this.receiptAtMs, this.clock.elapsed() + delayMs);
  }

  private flush(extra: readonly Part[] = []): void {
    if (this.state === "closed") return;
    const nowMs = this.clock.elapsed();
    const isSpent = this.state === "closing" && this.hasDelivered(this.outbox.end);
    if (isSpent || nowMs >= this.giveUpAtMs) return this.abort();
    const parts: Part[] = [...this.outbox.takeDue(nowMs), ...extra];
    if (nowMs >= this.receiptAtMs || (parts.length > 0 && this.awaitingReceipt > 0)) {
      parts.unshift(this.inbox.receipt);
      this.awaitingReceipt = 0;
      this.receiptAtMs = Infinity;
    }
    this.pack(parts);
    this.wakeAt(Math.min(this.outbox.resendAtMs, this.receiptAtMs, this.giveUpAtMs), nowMs);
  }

  private pack(parts: readonly Part[]): void {
    const batch: Buffer[] = [];
    let bytes = 0;
    for (const written of parts.map(writePart)) {
      if (bytes + written.length > this.plainBytes) {
        this.owner.transmit(Buffer.concat(batch.splice(0)));
        bytes = 0;
      }
      batch.push(written);
      bytes += written.length;
    }
    if (bytes > 0) this.owner.transmit(Buffer.concat(batch));
  }

  /** A timer that is too early is left alone: it costs less than setting one for each datagram. */
  private wakeAt(atMs: number, nowMs: number): void {
    if (atMs >= (this.timer?.atMs ?? Infinity)) return;
    this.timer?.cancel();
    const cancel = this.clock.after(Math.max(1, Math.ceil(atMs - nowMs)), () => {
      this.timer = undefined;
      this.flush();
    });
    this.timer = { atMs, cancel };
  }

  private finish(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    this.timer?.cancel();
    this.clock.after(0, () => this.owner.closed());
  }
}

function cutIntoPieces(message: Uint8Array, serial: number, pieceBytes: number): Piece[] {
  const count = Math.ceil(message.length / pieceBytes);
  return Array.from({ length: count }, (_, index) => {
    const bytes = message.subarray(index * pieceBytes, (index + 1) * pieceBytes);
    return { kind: "piece", serial, index, count, bytes };
  });
}

/** Joins lossy messages that took several datagrams. One that lacks a piece gives way to later ones. */
export class PieceJoiner {
  private readonly unfinished = new Map<number, (Uint8Array | null)[]>();

  /** Gives the message that this piece completes. */
  add({ serial, index, count, bytes }: Piece): Uint8Array | null {
    const pieces = this.unfinished.get(serial) ?? Array.from({ length: count }, () => null);
    if (pieces.length !== count) return null;
    pieces[index] = bytes;
    if (pieces.every((piece) => piece !== null)) {
      this.unfinished.delete(serial);
      return Buffer.concat(pieces);
    }
    this.unfinished.set(serial, pieces);
    if (this.unfinished.size > MAX_UNFINISHED) this.unfinished.delete(Math.min(...this.unfinished.keys()));
    return null;
  }
}
