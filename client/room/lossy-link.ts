import { readNumberedView, SNAPSHOT_WINDOW } from "../../protocol/codec/numbered-view.js";
import type { Frame, ViewDecoder } from "../../protocol/codec/view-codec.js";

/** The client's end of one connection whose snapshots and inputs may be lost, repeated and reordered. */
export class LossyLink {
  /** By id, modulo the window. */
  private readonly bases: { readonly id: number; readonly frame: Frame }[] = [];
  private newestId = 0;

  /** `transmit` need not deliver. It takes the id to confirm, and a binary `input` message if any is due. */
  constructor(private readonly transmit: (snapshotId: number, inputs?: Uint8Array<ArrayBuffer>) => void) {}

  /** Null for a snapshot that is no news, or whose base is not here. Throws `malformed_message`. */
  decode(codec: Pick<ViewDecoder, "decode">, bytes: Uint8Array): Frame | null {
    const { id, baseAge, view } = readNumberedView(bytes);
    if (id <= this.newestId) return null;
    const base = baseAge > 0 ? this.bases[(id - baseAge) % SNAPSHOT_WINDOW] : undefined;
    if (baseAge > 0 && base?.id !== id - baseAge) return null;
    const frame = codec.decode(view, base?.frame);
    this.bases[id % SNAPSHOT_WINDOW] = { id, frame };
    this.newestId = id;
    return frame;
  }

  send(inputs?: Uint8Array<ArrayBuffer>): void {
    this.transmit(this.newestId, inputs);
  }
}
