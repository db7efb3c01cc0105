import type { StandbyClaims } from "../../runtime/join-token.js";
import type { Orphan } from "../../runtime/link/messages.js";
import { MAX_CHECKPOINT_BYTES, MAX_JOURNAL_BYTES } from "../../runtime/link/room-status.js";

const NO_BYTES = new Uint8Array(0);

/** Its message is for the room's owner. */
export class OverLimit extends Error {}

/** What a standby keeps of one room: a checkpoint and the journal after it, as bytes that it does not read. */
export class StandbyCopy {
  /** Null while its owner is heard. */
  cause: Exclude<Orphan["cause"], "missing"> | null = null;
  isArmed = false;
  /** When its owner was last heard, once `cause` is set. */
  heardAtMs = 0;
  checkpoint: Uint8Array = NO_BYTES;
  private journalBuffer = NO_BYTES;
  private journalBytes = 0;
  /** A newer checkpoint that has yet to arrive in full, and where its journal begins. */
  private next: { readonly bytes: Uint8Array; filled: number; readonly journalAt: number } | null = null;

  /** `charge` is given each change in the memory held, ahead of it, and throws an OverLimit to forbid one. */
  constructor(
    readonly claims: StandbyClaims,
    private readonly charge: (bytes: number) => void,
  ) {}

  get journal(): Uint8Array {
    return this.journalBuffer.subarray(0, this.journalBytes);
  }

  get bytes(): number {
    return this.checkpoint.length + this.journalBuffer.length + (this.next?.bytes.length ?? 0);
  }

  beginCheckpoint(size: number): void {
    if (this.next || !Number.isInteger(size) || size < 1 || size > MAX_CHECKPOINT_BYTES)
      throw new OverLimit(`A checkpoint has 1 to ${MAX_CHECKPOINT_BYTES} bytes, and comes after the last.`);
    this.charge(size);
    this.next = { bytes: new Uint8Array(size), filled: 0, journalAt: this.journalBytes };
  }

  addChunk(chunk: Uint8Array): void {
    const { next } = this;
    if (!next || next.filled + chunk.length > next.bytes.length)
      throw new OverLimit("A checkpoint is longer than it was said to be.");
    next.bytes.set(chunk, next.filled);
    next.filled += chunk.length;
    if (next.filled < next.bytes.length) return;
    this.charge(-this.checkpoint.length);
    [this.checkpoint, this.next] = [next.bytes, null];
    this.journalBuffer.copyWithin(0, next.journalAt, this.journalBytes);
    this.journalBytes -= next.journalAt;
  }

  addEntries(entries: Uint8Array): void {
    const needed = this.journalBytes + entries.length;
    if (needed > MAX_JOURNAL_BYTES)
      throw new OverLimit(`The journal since the last checkpoint is over ${MAX_JOURNAL_BYTES} bytes.`);
    if (needed > this.journalBuffer.length) {
      const size = Math.min(2 * needed, MAX_JOURNAL_BYTES);
      this.charge(size - this.journalBuffer.length);
      const grown = new Uint8Array(size);
      grown.set(this.journal);
      this.journalBuffer = grown;
    }
    this.journalBuffer.set(entries, this.journalBytes);
    this.journalBytes = needed;
  }
}
