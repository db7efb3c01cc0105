import type { HostContext } from "../core/context.js";
import type { RoomCopy } from "./room-copy.js";

/** So that a drain of a few rooms is not drawn out. */
const MIN_ROOMS_PER_SECOND = 20;
/** A move that takes longer than this, and by a quarter longer than the line's quickest, has had to queue. */
const QUICK_MOVE_MS = 80;
const QUEUED_FACTOR = 1.25;
/** However slow moves are, enough run at once for the line to end within this many times `spreadSeconds`. */
const MAX_STRETCH = 3;
/** No further room of a host freezes while this much is on its way to the store. */
const MAX_FROZEN_BYTES = 16 * 1024 * 1024;

/** Takes the number of rooms that one shard has frozen, or is about to, and returns the host's total. */
export type FrozenTally = (frozen: number) => number;

/**
 * Lets rooms freeze for their move at an even rate, and only a few at a time. In a burst, each would
 * stand still while the target and the control plane worked through all the others. A new host's code is still
 * cold, so it begins with one at a time, and allows more only while moves do not queue.
 */
export class MovePacer {
  /** Copies with a departure, in the order of their `move` orders. */
  private readonly line = new Set<RoomCopy>();

  /** The longest that the line has been since it was last empty. */
  private peakSize = 0;
  private nextNoticeAtMs = 0;
  private beganAtMs = 0;
  private window = 1;
  private lastMoveMs = 0;
  private quickestMoveMs = Infinity;

  constructor(
    private readonly context: Pick<HostContext, "clock" | "build" | "settings">,
    private readonly tally: FrozenTally = (frozen) => frozen,
  ) {}

  get size(): number {
    return this.line.size;
  }

  /** This shard's share of MAX_FROZEN_BYTES. */
  get maxFrozenBytes(): number {
    return MAX_FROZEN_BYTES / this.context.settings.workers;
  }

  add(copy: RoomCopy): void {
    if (!copy.departure) return;
    if (this.line.size === 0) {
      this.beganAtMs = this.context.clock.elapsed();
      [this.peakSize, this.window, this.lastMoveMs, this.quickestMoveMs] = [0, 1, 0, Infinity];
    }
    this.peakSize = Math.max(this.peakSize, this.line.add(copy).size);
  }

  remove(copy: RoomCopy): void {
    if (this.line.has(copy) && copy.frozenMs !== null) this.noteMove(copy.frozenMs);
    if (this.line.delete(copy) && this.line.size === 0) this.tally(0);
  }

  /** Call at the end of a frame, with the rooms that have just sent a snapshot. */
  pace(justSent: ReadonlySet<RoomCopy>): void {
    const { clock, settings } = this.context;
    const { maxFrozen, noticeSeconds } = settings.moves;
    const nowMs = clock.elapsed();
    let [frozen, frozenBytes] = [0, 0];
    for (const copy of this.line) {
      if (!copy.departure || copy.stage === "closed") this.line.delete(copy);
      else if (copy.stage === "frozen") frozen++;
      frozenBytes += copy.frozenBytes;
    }
    const window = this.windowAt(nowMs);
    let announced = 0;
    for (const copy of this.line) {
      const departure = copy.departure!;
      if (copy.stage !== "running" || departure.abort) continue;
      const hasHadNotice =
        departure.announcedAtMs !== null &&
        Math.round(nowMs - departure.announcedAtMs) >= noticeSeconds * 1000;
      const isDue = hasHadNotice && justSent.has(copy) && frozenBytes < this.maxFrozenBytes;
      if (isDue && frozen < window && this.tally(frozen + 1) <= maxFrozen) {
        copy.freeze();
        frozen++;
        frozenBytes += copy.frozenBytes;
        continue;
      }
      if (departure.announcedAtMs === null) {
        if (!this.takeTurn(nowMs)) break;
        departure.announcedAtMs = nowMs;
        copy.live!.announceMove(departure.url);
      }
      if (++announced > window || announced >= maxFrozen) break;
    }
    this.tally(frozen);
  }

  private noteMove(durationMs: number): void {
    const hasQueued = durationMs > Math.max(QUICK_MOVE_MS, QUEUED_FACTOR * this.quickestMoveMs);
    this.window = hasQueued ? Math.ceil(this.window / 2) : this.window + 1;
    this.lastMoveMs = durationMs;
    this.quickestMoveMs = Math.min(this.quickestMoveMs, durationMs);
  }

  /** How many rooms may be frozen at once, apart from `maxFrozen`. */
  private windowAt(nowMs: number): number {
    const { maxFrozen, spreadSeconds } = this.context.settings.moves;
    const leftMs = this.beganAtMs + MAX_STRETCH * spreadSeconds * 1000 - nowMs;
    this.window = Math.min(this.window, maxFrozen);
    if (leftMs <= 0) return maxFrozen;
    return Math.max(this.window, Math.ceil((this.line.size * this.lastMoveMs) / leftMs));
  }

  private takeTurn(nowMs: number): boolean {
    const { settings, build } = this.context;
    if (nowMs < this.nextNoticeAtMs) return false;
    const gapMs =
      1000 * Math.min(settings.workers / MIN_ROOMS_PER_SECOND, settings.moves.spreadSeconds / this.peakSize);
    // Make up for at most one frame's worth of missed turns, so that they do not pile up into a burst.
    this.nextNoticeAtMs = Math.max(this.nextNoticeAtMs, nowMs - 1000 / build.game.tickRate) + gapMs;
    return true;
  }
}
