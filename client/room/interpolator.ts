import { blend, type Values } from "../../protocol/blend.js";
import type { GameContract } from "../../protocol/game.js";
import { momentOf, NO_MOMENT } from "../../protocol/moment.js";

const MAX_SNAPSHOTS = 32;
/** With this many snapshots waiting, playback runs at twice its speed; with two, 1% fast. */
const DOUBLE_SPEED_BACKLOG = 20;

/**
 * Plays snapshots back as one smooth motion. It waits whenever it runs out of them and otherwise
 * runs a little fast, so its delay settles at the least that the network allows.
 */
export class Interpolator {
  /** Of the view that `advance` last gave. */
  moment = NO_MOMENT;
  private snapshots: { tick: number; view: Values }[] = [];
  private tick = 0;

  constructor(private readonly game: GameContract) {}

  /** With `quietSteps`, a longer gap means that the view stood still until that many steps ago. */
  add(tick: number, view: Values, quietSteps = Infinity): void {
    const last = this.snapshots[this.snapshots.length - 1];
    if (last && last.tick < tick - quietSteps)
      this.snapshots = [{ tick: tick - quietSteps, view: last.view }];
    // A tick repeats after a move, and goes back when a room is restored.
    this.snapshots = [...this.snapshots.filter((old) => old.tick < tick), { tick, view }].slice(
      -MAX_SNAPSHOTS,
    );
  }

  /** Gives a view that is the caller's to change. */
  advance(durationMs: number): Values {
    const { snapshots, game } = this;
    const speed = 1 + ((snapshots.length - 1) / DOUBLE_SPEED_BACKLOG) ** 2;
    const due = this.tick + (durationMs / 1000) * game.tickRate * speed;
    this.tick = Math.max(snapshots[0]!.tick, Math.min(due, snapshots[snapshots.length - 1]!.tick));
    while (snapshots[1] && snapshots[1].tick <= this.tick) snapshots.shift();
    const from = snapshots[0]!;
    const to = snapshots[1] ?? from;
    const share = (this.tick - from.tick) / (to.tick - from.tick || 1);
    this.moment = momentOf({ from: from.tick, to: to.tick, share });
    return blend(game.view, from.view, to.view, share);
  }
}
