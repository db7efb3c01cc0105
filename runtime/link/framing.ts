import { Packr } from "msgpackr";

export const MAX_LINK_FRAME_BYTES = 64 * 1024 * 1024;
/** A frame is closed once it has this much, so that a burst of large messages passes no limit together. */
const FULL_FRAME_BYTES = 1024 * 1024;
/** MessagePack's code for an array whose length follows in 32 bits. */
const ARRAY_32 = 0xdd;

/** The bytes of a link: each frame is a MessagePack array of messages. */
export class LinkFraming<In, Out> {
  private readonly packr = new Packr({
    useRecords: false,
    copyBuffers: true,
    int64AsType: "number",
    // With the library's own references, a few bytes could stand for a tree of any size.
    structuredClone: false,
  });

  /** `check` returns a received message with its type, or undefined to skip it, or throws. */
  constructor(private readonly check: (message: unknown) => In | undefined) {}

  pack(messages: readonly Out[]): Buffer[] {
    const frames: Buffer[] = [];
    let parts: Buffer[] = [];
    let bytes = 0;
    for (const [position, message] of messages.entries()) {
      const part = this.packr.pack(message);
      parts.push(part);
      bytes += part.length;
      if (bytes < FULL_FRAME_BYTES && position < messages.length - 1) continue;
      const head = Buffer.alloc(5, ARRAY_32);
      head.writeUInt32BE(parts.length, 1);
      frames.push(Buffer.concat([head, ...parts]));
      [parts, bytes] = [[], 0];
    }
    return frames;
  }

  /** Throws if the frame is too large, or anything in it is not valid. */
  unpack(frame: Buffer): In[] {
    if (frame.length > MAX_LINK_FRAME_BYTES) {
      throw new Error(`a frame has ${frame.length} bytes; the limit is ${MAX_LINK_FRAME_BYTES}`);
    }
    const batch: unknown = this.packr.unpack(frame);
    if (!Array.isArray(batch)) throw new Error("a frame must be an array");
    return batch.map((message) => this.check(message)).filter((message) => message !== undefined);
  }
}

/** The control plane is trusted, and may be newer than this process: any type passes. */
export function checkOrder<In>(order: unknown): In {
  if (typeof order === "object" && order !== null && "type" in order) return order as In;
  throw new Error("an order must be an object with a type");
}
