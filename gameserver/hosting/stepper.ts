import type { HostContext } from "../core/context.js";
import type { RoomCopy } from "./room-copy.js";

/** A room is slow from when its steps have overrun by this much in all, until they have made it up. */
const SLOW_OVERRUN_MS = 2000;
/** So that a few long pauses of the whole process are not enough. */
const MAX_OVERRUN_PER_STEP_MS = 250;

interface Overrun {
  totalMs: number;
  isSlow: boolean;
  /** 0 unless its last step outlasted the period. */
  restsUntilMs: number;
}

/** Steps rooms, and keeps one whose step outlasts the period from taking the whole thread. */
export class Stepper {
  /** Only rooms that have overrun of late. */
  private readonly overruns = new Map<RoomCopy, Overrun>();
  private readonly periodMs: number;

  constructor(private readonly context: HostContext) {
    this.periodMs = 1000 / context.build.game.tickRate;
  }

  get slowRoomIds(): string[] {
    return [...this.overruns].flatMap(([{ spec, stage }, { isSlow }]) =>
      isSlow && stage === "running" ? spec.id : [],
    );
  }

  forget(copy: RoomCopy): void {
    this.overruns.delete(copy);
  }

  run(copies: readonly RoomCopy[], steps: number): void {
    const { clock, isolation, settings } = this.context;
    for (let step = 0; step < steps; step++) {
      const due = this.overruns.size > 0 ? this.withoutResting(copies, step > 0) : copies;
      isolation.step(due, settings.rooms.hangSeconds, (copy) => {
        const fromMs = clock.elapsed();
        copy.live!.step();
        const toMs = clock.elapsed();
        if (toMs - fromMs > this.periodMs || this.overruns.size > 0) this.note(copy, fromMs, toMs);
      });
    }
  }

  /** A room that overruns cannot catch up, and slow ones leave half of the time to the others, if any. */
  private withoutResting(copies: readonly RoomCopy[], isCatchingUp: boolean): readonly RoomCopy[] {
    const nowMs = this.context.clock.elapsed();
    const awake = copies.filter((copy) => {
      const { isSlow = false, restsUntilMs = 0 } = this.overruns.get(copy) ?? {};
      return isCatchingUp ? restsUntilMs === 0 : !isSlow || nowMs >= restsUntilMs;
    });
    return isCatchingUp || copies.some((copy) => !this.overruns.get(copy)?.isSlow) ? awake : copies;
  }

  private note(copy: RoomCopy, fromMs: number, toMs: number): void {
    const stepMs = toMs - fromMs;
    const overMs = Math.min(stepMs - this.periodMs, MAX_OVERRUN_PER_STEP_MS);
    const overrun = this.overruns.get(copy) ?? { totalMs: 0, isSlow: false, restsUntilMs: 0 };
    overrun.totalMs = Math.min(SLOW_OVERRUN_MS, overrun.totalMs + overMs);
    overrun.restsUntilMs = overMs > 0 ? toMs + stepMs * Math.max(1, 2 * this.slowRoomIds.length - 1) : 0;
    if (overrun.totalMs <= 0) return this.forget(copy);
    this.overruns.set(copy, overrun);
    if (overrun.isSlow || overrun.totalMs < SLOW_OVERRUN_MS) return;
    overrun.isSlow = true;
    this.context.metrics.roomFaults.inc({ cause: "slow" });
    this.context.logger.warn(
      { roomId: copy.spec.id, stepMs: Math.round(stepMs) },
      "this room's steps outlast the period; other rooms will be moved away from it",
    );
  }
}
