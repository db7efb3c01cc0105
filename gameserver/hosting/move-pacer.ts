import type { HostContext } from "./context.js";
import type { RoomCopy } from "./room-copy.js";

/**
 * Lets a few rooms at a time freeze for their move. All at once, each would stand still for as long
 * as the whole drain takes.
 */
export class MovePacer {
  /** Copies with a departure, in the order of their `move` orders. */
  private readonly line = new Set<RoomCopy>();

  constructor(private readonly context: HostContext) {}

  get size(): number {
    return this.line.size;
  }

  add(copy: RoomCopy): void {
    if (copy.departure) this.line.add(copy);
  }

  remove(copy: RoomCopy): void {
    this.line.delete(copy);
  }

  /** Call at the end of a frame, with the rooms that have just sent a snapshot. */
  pace(justSent: ReadonlySet<RoomCopy>): void {
    const { clock, settings } = this.context;
    const { maxFrozen, noticeSeconds } = settings.moves;
    const nowMs = clock.elapsed();
    let frozen = 0;
    for (const copy of this.line) {
      if (!copy.departure || copy.stage === "closed") this.line.delete(copy);
      else if (copy.stage === "frozen") frozen++;
    }
    let announced = 0;
    for (const copy of this.line) {
      const departure = copy.departure!;
      if (copy.stage !== "running" || departure.abort) continue;
      const hasHadNotice =
        departure.announcedAtMs !== null &&
        Math.round(nowMs - departure.announcedAtMs) >= noticeSeconds * 1000;
      if (hasHadNotice && frozen < maxFrozen && justSent.has(copy)) {
        copy.freeze();
        frozen++;
        continue;
      }
      if (departure.announcedAtMs === null) {
        departure.announcedAtMs = nowMs;
        copy.live!.tellAll({ type: "moving", url: departure.url });
      }
      if (++announced >= maxFrozen) return;
    }
  }
}
