import type { CancelTimer } from "../../protocol/clock.js";
import type { Pace } from "../../runtime/link/messages.js";
import type { HostContext } from "../core/context.js";
import { hasVisibilityRules } from "../rooms/visibility.js";
import { PEER_SILENCE_MS } from "../standby/peer-records.js";
import type { Peers } from "../standby/peers.js";
import type { MovePacer } from "./move-pacer.js";
import type { RoomCopy } from "./room-copy.js";
import type { RecordKeeper } from "./track-record.js";

/** Keeps a deadline that is met exactly from counting as not yet reached. */
const ROUNDING_MS = 1e-6;
const PACE_MEMORY_MS = 2000;

/** A room counts as slow once its steps have overrun the period by this much in all, until it has made that up. */
const SLOW_OVERRUN_MS = 2000;
/** So that a few long pauses of the whole process are not enough. */
const MAX_OVERRUN_PER_STEP_MS = 250;

/** One timer for all rooms. Step `n` is due at the start plus `n` periods, so lateness never adds up. */
export class StepLoop {
  /** On the clock's `elapsed` scale. */
  lastRanAtMs: number;
  private readonly startMs: number;
  private readonly periodMs: number;
  /** Steps that have been run or dropped. */
  private settled = 0;
  private hasYielded = false;
  private meanStepMs = 0;
  private meanLateMs = 0;
  private cancelTimer: CancelTimer | null;

  /** `runFrame` runs `steps` steps back to back, in every room. */
  constructor(
    private readonly context: Pick<HostContext, "clock" | "settings" | "metrics">,
    tickRate: number,
    private readonly runFrame: (steps: number) => void,
  ) {
    this.periodMs = 1000 / tickRate;
    this.startMs = this.lastRanAtMs = context.clock.elapsed();
    this.cancelTimer = this.schedule();
  }

  get msToNextStep(): number {
    return this.deadlineMs - this.context.clock.elapsed();
  }

  get pace(): Pace {
    const percent = (durationMs: number): number => Math.round((100 * durationMs) / this.periodMs);
    return { stepPercent: percent(this.meanStepMs), latePercent: percent(this.meanLateMs) };
  }

  stop(): void {
    this.cancelTimer?.();
    this.cancelTimer = null;
  }

  private get deadlineMs(): number {
    return this.startMs + (this.settled + 1) * this.periodMs;
  }

  private schedule(): CancelTimer {
    const { clock } = this.context;
    // Timers count whole milliseconds, and one that fires early wastes a wake-up.
    const delayMs = Math.max(0, Math.ceil(this.deadlineMs - clock.elapsed() - ROUNDING_MS));
    return clock.after(delayMs, () => {
      this.frame();
      if (this.cancelTimer) this.cancelTimer = this.schedule();
    });
  }

  private frame(): void {
    const { clock, settings, metrics } = this.context;
    const { maxStallSeconds, maxPerFrame, backlog } = settings.steps;
    const nowMs = clock.elapsed();
    const lateMs = nowMs - this.deadlineMs + 2 * ROUNDING_MS;
    if (lateMs < 0) return;
    // After a long stall the sockets are read first, since a standby may have taken rooms over meanwhile.
    this.hasYielded = lateMs > PEER_SILENCE_MS && !this.hasYielded;
    if (this.hasYielded) return;
    const due = Math.floor(lateMs / this.periodMs) + 1;
    const counted = Math.min(due, Math.max(1, Math.floor((maxStallSeconds * 1000) / this.periodMs)));
    const steps = Math.min(counted, maxPerFrame);
    const dropped = due - (backlog === "carry" ? counted : steps);
    this.settled += steps + dropped;
    if (dropped > 0) metrics.droppedSteps.inc(dropped);
    metrics.lateness.observe(lateMs / 1000);
    this.runFrame(steps);
    this.lastRanAtMs = clock.elapsed();
    const stepMs = (this.lastRanAtMs - nowMs) / steps;
    metrics.stepSeconds.observe(stepMs / 1000);
    const weight = Math.min(1, (steps * this.periodMs) / PACE_MEMORY_MS);
    this.meanStepMs += weight * (stepMs - this.meanStepMs);
    this.meanLateMs += weight * (Math.min(lateMs, counted * this.periodMs) - this.meanLateMs);
  }
}

interface Overrun {
  totalMs: number;
  isSlow: boolean;
  /** Until when a slow room skips steps. 0 unless its last step outlasted the period. */
  restsUntilMs: number;
}

/** Runs each frame: steps a shard's rooms, sends their snapshots, and lets moving rooms freeze. */
export class Stepper {
  readonly loop: StepLoop;
  /** Only rooms that have overrun of late. */
  private readonly overruns = new Map<RoomCopy, Overrun>();
  private readonly justSent = new Set<RoomCopy>();
  private readonly periodMs: number;
  private stepsRun = 0;

  constructor(
    private readonly context: Omit<HostContext, "hostId" | "secret" | "wire">,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
    private readonly pacer: MovePacer,
    private readonly peers: Peers,
    private readonly keeper: RecordKeeper,
    private readonly mayFreeze: () => boolean,
  ) {
    const { tickRate } = context.build.game;
    this.periodMs = 1000 / tickRate;
    this.loop = new StepLoop(context, tickRate, (steps) => this.runFrame(steps));
  }

  get slowRoomIds(): string[] {
    return [...this.overruns].flatMap(([{ spec, stage }, { isSlow }]) =>
      isSlow && stage === "running" ? spec.id : [],
    );
  }

  forget(copy: RoomCopy): void {
    this.overruns.delete(copy);
  }

  private runFrame(steps: number): void {
    const { settings, isolation, build } = this.context;
    this.stepsRun += steps;
    const stepping = [...this.copies.values()].filter((copy) => copy.beginFrame());
    // Writes take far longer than steps, so every room steps before any sends.
    this.step(stepping, steps);
    const senders = stepping.filter((copy) => {
      copy.live!.applyEffects();
      // In frame mode every step goes out.
      const isDue =
        build.game.frames ||
        copy.owesSnapshot ||
        (this.stepsRun + copy.snapshotPhase) % settings.steps.perSnapshot < steps;
      return isDue && this.copies.get(copy.spec.id) === copy;
    });
    // The journal goes out ahead of the snapshots, in one write to each standby.
    for (const copy of senders) copy.live!.protection.addEntries();
    this.peers.flush();
    const send = (copy: RoomCopy): void => {
      if (copy.sendSnapshots() && copy.departure) this.justSent.add(copy);
    };
    // Visibility rules are game code. One time limit for all rooms is far cheaper than one for each.
    if (hasVisibilityRules(build.game)) isolation.limit(senders, settings.rooms.hangSeconds, send);
    else senders.forEach(send);
    if (this.pacer.size > 0 && this.mayFreeze()) this.pacer.pace(this.justSent);
    if (this.justSent.size > 0) this.justSent.clear();
  }

  private step(copies: readonly RoomCopy[], steps: number): void {
    const { clock, isolation, settings } = this.context;
    for (let step = 0; step < steps; step++) {
      const due = this.overruns.size > 0 ? this.withoutResting(copies, step > 0) : copies;
      isolation.step(due, settings.rooms.hangSeconds, (copy) => {
        const fromMs = clock.elapsed();
        copy.live!.step();
        const toMs = clock.elapsed();
        copy.steppedMs += toMs - fromMs;
        if (copy.live!.room.data.phase === "playing") this.keeper.noteStep(toMs - fromMs);
        if (toMs - fromMs > this.periodMs || this.overruns.size > 0) this.note(copy, fromMs, toMs);
      });
    }
  }

  /** A room that overran gets no catch-up steps. Slow rooms leave half the time to healthy ones, if any. */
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
