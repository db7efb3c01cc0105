import type { HostContext } from "../core/context.js";
import { RoomScope } from "../core/isolation.js";
import type { JournalEntry } from "../rooms/journal.js";
import { checkDeterminism } from "../rooms/replay.js";
import type { RoomCopy } from "./room-copy.js";

/** Short, since a segment is replayed all at once, while no room steps. */
export const REPLAY_ROUND_MS = 200;
const DEFAULT_PERCENT = 1;
/** A check counts as taking at least this long. */
const MIN_CHECK_MS = 10;
/** A longer check makes other rooms' steps late, so it counts ten times. */
const LONG_CHECK_MS = 30;

/** Checks that the game is deterministic: it records one room for a round, replays that, and turns to the next. */
export class ReplayChecker {
  hasDiffered = false;
  private watched:
    { readonly copy: RoomCopy; readonly from: Uint8Array; readonly entries: JournalEntry[] } | undefined;
  private spentMs = 0;
  private turn = 0;
  /** How long to rest, to keep within `rooms.replayPercent`. */
  private restMs = 0;
  /** After any finding. A game that differs has effects outside its state, which each further replay would repeat. */
  private isOver = false;

  constructor(
    private readonly context: HostContext,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
  ) {}

  runRound(): void {
    const { clock, settings } = this.context;
    const startMs = clock.elapsed();
    this.restMs -= REPLAY_ROUND_MS;
    if (!this.watched) {
      if (this.restMs <= 0 && !this.isOver) this.watchNext();
      this.spentMs = clock.elapsed() - startMs;
      return;
    }
    this.check(this.watched);
    this.watched = undefined;
    const costMs = Math.max(MIN_CHECK_MS, this.spentMs + clock.elapsed() - startMs);
    const { replayPercent } = settings.rooms;
    const weight = costMs > LONG_CHECK_MS && replayPercent === undefined ? 10 : 1;
    this.restMs = (weight * costMs * 100) / (replayPercent ?? DEFAULT_PERCENT);
  }

  private watchNext(): void {
    const checksAll = this.context.settings.rooms.replayPercent !== undefined;
    const running = [...this.copies.values()].filter(
      ({ stage, live }) => stage === "running" && (checksAll || live!.protection.isProtected),
    );
    const copy = running[this.turn++ % running.length];
    const from = copy?.trySave(false);
    if (copy && from) this.watched = { copy, from, entries: copy.live!.room.startJournal() };
  }

  private check({ copy, from, entries }: NonNullable<ReplayChecker["watched"]>): void {
    copy.live!.room.stopJournal(entries);
    const isRunning = copy.stage === "running" && this.copies.get(copy.spec.id) === copy;
    const to = isRunning && copy.trySave(false);
    if (!to) return;
    // A scope of its own, so that a hang or a timer of the copy does not fail the room.
    const scope = new RoomScope(this.context, copy.spec.id, (fault) => {
      this.isOver ||= fault !== "interrupted";
      return true;
    });
    const finding = scope.run(() => checkDeterminism(this.context.build, { from, entries, to }));
    if (!finding) return;
    this.isOver = true;
    this.hasDiffered = finding.differs;
    this.context.logger.warn({ roomId: copy.spec.id }, finding.warning);
  }
}
