import type { ViewSchema } from "../fields.js";
import type { Json } from "../game.js";
import { BitWriter } from "./bits.js";
import { TableEncoder } from "./table-encoder.js";
import { ViewDecoder, type Frame } from "./view-decoder.js";

/** Keeps nothing between calls, so one serves every room of a game. */
export class ViewCodec<Schema extends ViewSchema = ViewSchema> extends ViewDecoder<Schema> {
  private readonly rootEncoder = new TableEncoder(this.root.columns);
  private readonly encoders = this.collections.map(({ columns }) => new TableEncoder(columns));
  private readonly writer = new BitWriter();

  /** The whole view, or with `base` the change from it. The bytes are the caller's to keep. */
  encode(frame: Frame, base?: Frame): Uint8Array {
    this.rootEncoder.write(this.writer, frame.root, base?.root ?? this.empty);
    for (let index = 0; index < this.encoders.length; index++) {
      const from = base?.collections[index] ?? this.empty;
      this.encoders[index]!.write(this.writer, frame.collections[index]!, from);
    }
    return this.writer.take();
  }

  /** With each collection as an object keyed by id. */
  toJson(frame: Frame): Json {
    return this.expand(frame, (entities) => Object.fromEntries(entities));
  }
}
