import type { Frame } from "../../protocol/codec/index.js";
import { SNAPSHOT_WINDOW, writeNumberedView } from "../../protocol/codec/numbered-view.js";
import type { Sight } from "./sight.js";

/** One connection's snapshots on a path that may lose, repeat and reorder them. */
export class LossyFeed {
  /** By id, modulo the window. Viewers with the same sight share the frames. */
  private readonly sent: Frame[] = [];
  private lastId = 0;
  private confirmedId = 0;

  /** `send` gets a binary host message that holds one snapshot, and need not deliver it. */
  constructor(readonly send: (message: Uint8Array) => void) {}

  /** The client has decoded this snapshot. An old id, or one never sent, changes nothing. */
  confirm(id: number): void {
    if (Number.isInteger(id) && id > this.confirmedId && id <= this.lastId) this.confirmedId = id;
  }

  /** The next snapshot's view: a delta from the newest confirmed one, unless that is too old. */
  next(sight: Sight): { whole: boolean; view: Uint8Array } {
    const id = ++this.lastId;
    const age = id - this.confirmedId;
    const whole = this.confirmedId === 0 || age >= SNAPSHOT_WINDOW;
    const view = sight.encode(whole ? null : this.sent[this.confirmedId % SNAPSHOT_WINDOW]!);
    this.sent[id % SNAPSHOT_WINDOW] = sight.keep();
    return { whole, view: writeNumberedView({ id, baseAge: whole ? 0 : age, view }) };
  }
}
