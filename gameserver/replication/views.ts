import type { EntityFilter, Frame, ViewCodec } from "../../protocol/codec/view-codec.js";
import type { Room } from "../rooms/room.js";

/** The view of those who see the same entities: captured once, and encoded once for each base. */
export class SharedView {
  /** The round of snapshots for which it was last captured. */
  round = -1;
  frame: Frame;
  private previous: Frame;
  private delta: Uint8Array | undefined;
  private text: string | undefined;
  /** For bases other than the previous frame; under null, the whole view. */
  private encodings: Map<Frame | null, Uint8Array> | undefined;
  private isFrameKept = false;
  private isPreviousKept = false;

  constructor(
    private readonly codec: ViewCodec,
    private readonly shows: EntityFilter | undefined,
  ) {
    this.frame = codec.createFrame(shows);
    this.previous = codec.createFrame(shows);
  }

  /** Overwrites the frame before last, unless that was kept. False if the room has failed. */
  capture(room: Room): boolean {
    const spare = this.isPreviousKept ? this.codec.createFrame(this.shows) : this.previous;
    this.previous = this.frame;
    this.isPreviousKept = this.isFrameKept;
    this.frame = spare;
    this.isFrameKept = false;
    this.delta = this.text = this.encodings = undefined;
    return room.capture(spare);
  }

  /** The frame, which will now never be overwritten. */
  keep(): Frame {
    this.isFrameKept = true;
    return this.frame;
  }

  get json(): string {
    return (this.text ??= JSON.stringify(this.codec.toJson(this.frame)));
  }

  encode(base: Frame | null): Uint8Array {
    if (base === this.previous) return (this.delta ??= this.codec.encode(this.frame, base));
    this.encodings ??= new Map();
    let bytes = this.encodings.get(base);
    if (!bytes) this.encodings.set(base, (bytes = this.codec.encode(this.frame, base ?? undefined)));
    return bytes;
  }
}
