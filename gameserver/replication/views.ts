import type { EntityFilter, Frame, ViewCodec } from "../../protocol/codec/view-codec.js";
import type { ForeignContract } from "../rooms/foreign-contracts.js";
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
  private captures = 0;
  private conversions: Map<ForeignContract, SharedView> | undefined;

  constructor(
    private readonly codec: ViewCodec,
    private readonly shows: EntityFilter | undefined,
  ) {
    this.frame = codec.createFrame(shows);
    this.previous = codec.createFrame(shows);
  }

  /** Overwrites the frame before last, unless that was kept. False if the room has failed. */
  capture(room: Pick<Room, "capture">): boolean {
    this.captures++;
    const spare = this.isPreviousKept ? this.codec.createFrame(this.shows) : this.previous;
    this.previous = this.frame;
    this.isPreviousKept = this.isFrameKept;
    this.frame = spare;
    this.isFrameKept = false;
    this.delta = this.text = this.encodings = undefined;
    return room.capture(spare);
  }

  /** The same view for the clients of another contract, converted once for them all. */
  as(foreign: ForeignContract | undefined): SharedView {
    if (!foreign) return this;
    this.conversions ??= new Map();
    let converted = this.conversions.get(foreign);
    if (!converted) this.conversions.set(foreign, (converted = new SharedView(foreign.view, undefined)));
    if (converted.round !== this.captures) {
      converted.round = this.captures;
      converted.capture({ capture: (into) => Boolean(foreign.views.convert(this.frame, into)) });
    }
    return converted;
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
