import { MAX_JOURNAL_BYTES } from "../../runtime/link/room-status.js";
import { JournalWriter } from "../rooms/journal-writer.js";
import type { Room } from "../rooms/room.js";

/** Leaves a standby space for this journal twice, and for what the room does while the second is sent. */
export const MAX_RETURN_JOURNAL_BYTES = MAX_JOURNAL_BYTES / 4;
/** Pieces are joined once there are this many, since each costs more than its few bytes. */
const MAX_PIECES = 256;

/** A room as bytes. Without a journal, the checkpoint is of the present. */
export interface SavedRoom {
  readonly checkpoint: Uint8Array;
  readonly journal?: Uint8Array;
}

/** Where the previous build would take up a room that is on trial: a checkpoint, and the journal since. */
export class ReturnPoint {
  readonly checkpoint: Uint8Array;
  private readonly writer: JournalWriter;
  private pieces: Uint8Array[];
  private bytes: number;

  /** `isOfOtherVersion` if the checkpoint has another `stateVersion` than this build's. */
  constructor(
    room: Room,
    { checkpoint, journal }: SavedRoom,
    private readonly isOfOtherVersion = false,
  ) {
    this.checkpoint = checkpoint;
    this.pieces = journal ? [journal] : [];
    this.bytes = journal?.length ?? 0;
    this.writer = new JournalWriter(room);
  }

  /** The previous build could load no later checkpoint, so this one stands in for them all. */
  get isKept(): boolean {
    return this.isOfOtherVersion && this.bytes <= MAX_RETURN_JOURNAL_BYTES;
  }

  /** Null if the journal has outgrown what a link carries. */
  get saved(): Required<SavedRoom> | null {
    this.collect();
    return this.bytes > MAX_JOURNAL_BYTES ? null : { checkpoint: this.checkpoint, journal: this.join() };
  }

  /** Call it before players are sent anything. */
  collect(): void {
    const piece = this.writer.take();
    this.bytes += piece?.length ?? 0;
    if (piece && this.bytes <= MAX_JOURNAL_BYTES && this.pieces.push(piece.slice()) > MAX_PIECES) this.join();
  }

  stop(): void {
    this.writer.stop();
  }

  private join(): Uint8Array {
    const journal = Buffer.concat(this.pieces);
    this.pieces = [journal];
    return journal;
  }
}
