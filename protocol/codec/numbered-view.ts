import { BitReader, BitWriter, malformed } from "./bits.js";

/** On a lossy link a base is less than this many snapshots old, so each end keeps this many. */
export const SNAPSHOT_WINDOW = 32;

/** What a snapshot's `view` holds on a lossy link, where "the previous snapshot" means nothing. */
export interface NumberedView {
  /** 1, 2, 3 and so on, per connection. Ticks would not do: one can have two snapshots. */
  readonly id: number;
  /** The base is `id - baseAge`; 0 for a whole view. */
  readonly baseAge: number;
  readonly view: Uint8Array;
}

export function writeNumberedView({ id, baseAge, view }: NumberedView): Uint8Array {
  const writer = new BitWriter();
  writer.writeVarint(id);
  writer.write(baseAge, 8);
  const head = writer.take();
  const bytes = new Uint8Array(head.length + view.length);
  bytes.set(head);
  bytes.set(view, head.length);
  return bytes;
}

/** Throws `malformed_message`. */
export function readNumberedView(bytes: Uint8Array): NumberedView {
  const reader = new BitReader(bytes);
  const id = reader.readVarint();
  const baseAge = reader.read(8);
  if (baseAge >= Math.min(id, SNAPSHOT_WINDOW)) throw malformed("a snapshot's base is out of range");
  return { id, baseAge, view: reader.readBytes() };
}
