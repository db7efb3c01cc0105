import type { CancelTimer, Clock } from "../../protocol/clock.js";
import type { InputCodec } from "../../protocol/codec/input-codec.js";
import { MAX_INPUTS_PER_MESSAGE } from "../../protocol/codec/player-messages.js";
import type { SnapshotHeader, Welcome } from "../../protocol/messages.js";

/** A queue this deep absorbs jitter; anything deeper is only delay. */
const TARGET_DEPTH = 2;
const SNAPSHOTS_TO_JUDGE = 3;

/** Numbers one input per step, keeps it until a step has applied it, and paces itself by the host's queue. */
export class InputSender {
  sent = 0;
  lost = 0;

  private controls: Record<string, unknown>;
  private readonly current: Int32Array;
  /** Numbered up to `lastSeq`. */
  private readonly unapplied: Int32Array[] = [];
  private lastSeq = 0;
  /** Null from a welcome until its first snapshot. */
  private appliedSeq: number | null = null;
  private maxUnapplied = 0;
  private lostAtHost = 0;

  private stepMs = 0;
  private dueAt = 0;
  private cancelTimer: CancelTimer | undefined;

  private stepsToSkip = 0;
  private deepSnapshots = 0;
  private leastDepth = Infinity;
  /** A skip shows in the host's depth only once this input has reached it. */
  private judgeFromSeq = 0;

  constructor(
    private readonly clock: Clock,
    private readonly codec: InputCodec,
    private readonly send: (firstSeq: number, inputs: readonly Int32Array[]) => void,
  ) {
    this.controls = codec.createValues();
    this.current = codec.neutral.slice();
  }

  get pending(): number {
    return this.unapplied.length;
  }

  /** Throws a TypeError, and changes nothing, for an unknown field or a wrong type. */
  set(changes: Readonly<Record<string, unknown>>): void {
    const controls = { ...this.controls };
    for (const [name, value] of Object.entries(changes)) {
      if (!Object.hasOwn(controls, name)) throw new TypeError(`input has no field "${name}"`);
      if (value !== undefined) controls[name] = value;
    }
    const next = this.codec.neutral.slice();
    this.codec.quantise(controls, next);
    // A press lives on in `current` until it is sent, and must not be pressed again by a later call.
    const names = Object.keys(controls);
    for (const slot of this.codec.pressSlots) {
      next[slot]! |= this.current[slot]!;
      controls[names[slot]!] = false;
    }
    this.controls = controls;
    this.current.set(next);
  }

  onWelcome({ ack, rewound, maxQueuedInputs, tickRate }: Welcome): void {
    if (rewound) this.discardPending();
    const missing = Math.max(0, Math.min(this.pending, this.lastSeq - ack));
    const resend = this.unapplied.slice(this.pending - missing);
    if (ack > this.lastSeq) this.unapplied.length = 0;
    this.lastSeq = ack + missing;
    for (let index = 0; index < missing; index += MAX_INPUTS_PER_MESSAGE) {
      this.send(ack + 1 + index, resend.slice(index, index + MAX_INPUTS_PER_MESSAGE));
    }
    this.appliedSeq = null;
    this.maxUnapplied = maxQueuedInputs;
    this.stepMs = 1000 / tickRate;
    this.stepsToSkip = this.judgeFromSeq = 0;
    this.restartJudging();
  }

  onSnapshot({ ack, depth, lost }: SnapshotHeader): void {
    this.appliedSeq = ack;
    while (this.pending > Math.max(0, this.lastSeq - ack)) this.unapplied.shift();
    // The host's count falls when its room is rewound; what was lost before stays lost.
    this.lost += Math.max(0, lost - this.lostAtHost);
    this.lostAtHost = lost;

    if (depth <= TARGET_DEPTH || ack + depth < this.judgeFromSeq) return this.restartJudging();
    this.leastDepth = Math.min(this.leastDepth, depth);
    if (++this.deepSnapshots < SNAPSHOTS_TO_JUDGE) return;
    this.stepsToSkip = this.leastDepth - 1;
    this.judgeFromSeq = this.lastSeq + 1;
    this.restartJudging();
  }

  start(): void {
    this.stop();
    this.dueAt = this.clock.elapsed();
    this.schedule();
  }

  stop(): void {
    this.cancelTimer?.();
  }

  discardPending(): void {
    this.lost += this.pending;
    this.unapplied.length = 0;
  }

  private restartJudging(): void {
    this.deepSnapshots = 0;
    this.leastDepth = Infinity;
  }

  private schedule(): void {
    const now = this.clock.elapsed();
    // Steps missed in a stall are not made up: the host has already run them with the held controls.
    this.dueAt += this.stepMs * Math.max(1, Math.ceil((now - this.dueAt) / this.stepMs));
    this.cancelTimer = this.clock.after(this.dueAt - now, () => {
      this.schedule();
      this.step();
    });
  }

  private step(): void {
    if (this.stepsToSkip > 0) {
      this.stepsToSkip--;
      return;
    }
    if (this.appliedSeq === null || this.lastSeq - this.appliedSeq >= this.maxUnapplied) return;
    const input = this.current.slice();
    for (const slot of this.codec.pressSlots) this.current[slot] = 0;
    this.unapplied.push(input);
    this.sent++;
    this.send(++this.lastSeq, [input]);
  }
}
