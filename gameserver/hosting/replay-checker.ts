import type { HostContext } from "../core/context.js";
import { RoomScope } from "../core/isolation.js";
import { checkDeterminism } from "../rooms/replay.js";
import type { RoomCopy } from "./room-copy.js";

/** Short, since a segment is replayed all at once, while no room steps. */
export const REPLAY_ROUND_MS = 200;

/** Checks that the game is deterministic: it records one room for a round, replays that, and turns to the next. */
export class ReplayChecker {
  private watched: { readonly copy: RoomCopy; readonly from: Uint8Array } | undefined;
  private turn = 0;
  /** How long to rest, to keep within `rooms.replayPercent`. */
  private restMs = 0;
  /** A game that differs has effects outside its state, which each further replay would repeat. */
  private hasDiffered = false;

  constructor(
    private readonly context: HostContext,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
  ) {}

  runRound(): void {
    const { clock, settings } = this.context;
    const startMs = clock.elapsed();
    this.restMs = Math.max(0, this.restMs - REPLAY_ROUND_MS);
    this.check();
    if (this.restMs === 0 && !this.hasDiffered) this.watchNext();
    this.restMs += ((clock.elapsed() - startMs) * 100) / settings.rooms.replayPercent;
  }

  private watchNext(): void {
    const running = [...this.copies.values()].filter(({ stage }) => stage === "running");
    const copy = running[this.turn++ % running.length];
    const from = copy?.trySave(false);
    if (!copy || !from) return;
    copy.live!.room.journal = [];
    this.watched = { copy, from };
  }

  private check(): void {
    if (!this.watched) return;
    const { copy, from } = this.watched;
    const { room } = copy.live!;
    const entries = room.journal!;
    [this.watched, room.journal] = [undefined, null];
    const isRunning = copy.stage === "running" && this.copies.get(copy.spec.id) === copy;
    const to = isRunning && copy.trySave(false);
    if (!to) return;
    // A scope of its own, so that a hang or a timer of the copy does not fail the room.
    const scope = new RoomScope(this.context, copy.spec.id, () => (this.hasDiffered = true));
    const warning = scope.run(() => checkDeterminism(this.context.build, { from, entries, to }));
    if (!warning) return;
    this.hasDiffered = true;
    this.context.logger.warn({ roomId: copy.spec.id }, warning);
  }
}
