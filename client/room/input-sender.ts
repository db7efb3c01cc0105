import type { CancelTimer, Clock } from "../../protocol/clock.js";
import { MAX_INPUTS_PER_MESSAGE, type InputCodec } from "../../protocol/codec/player-messages.js";
import { hasOwn } from "../../protocol/codec/scalar.js";
import type { SnapshotHeader, Welcome } from "../../protocol/messages.js";

/** A queue this deep absorbs jitter; anything deeper is only delay. */
const TARGET_DEPTH = 2;
const SNAPSHOTS_TO_JUDGE = 3;
/** The shares by which a step may be lengthened or shortened. Small, since the player's own motion shows them. */
const MAX_STRETCH = 0.25;
const MAX_SQUEEZE = 0.05;
const MAX_BATCH = 8;

export interface InputListener {
  /** With no inputs only on a lossy link, which has snapshots to confirm as well. */
  send(firstSeq: number, inputs: readonly Int32Array[], moments?: readonly number[]): void;
  onInput(input: Int32Array): void;
  /** What the player has last been shown. */
  moment(): number;
}

/**
 * Numbers one input per step, keeps it until a step has applied it, and paces itself by the host's queue. Where the
 * host holds inputs, it leaves out those that repeat the one before.
 */
export class InputSender {
  sent = 0;
  lastSeq = 0;
  lost = 0;
  depth = 0;
  roundTripMs = 0;
  /** For a lossy link: each packet repeats all that the host is not known to have. */
  isRedundant = false;
  /** What the next input would be. */
  readonly current: Int32Array;
  /** Numbered up to `lastSeq`. */
  readonly unapplied: Int32Array[] = [];

  private controls: Record<string, unknown>;
  /** Whether the host wants each input's moment. */
  private sendsMoments = false;
  /** Those of the last inputs, up to `lastSeq`. */
  private readonly moments: number[] = [];
  /** When `current` was set, if that was since the last input. */
  private setAtMoment: number | undefined;
  private batch = 1;
  private stepsSincePacket = 0;
  /** How many steps an input may stand for, or 0 if the host wants them all. */
  private holdSteps = 0;
  /** The numbers of the inputs that are not left out, until a step has applied them. */
  private readonly needed: number[] = [];
  private lastNeededSeq = 0;
  /** What the host takes the next input to be, if it is left out. */
  private readonly held: Int32Array;
  /** The host's queue was last seen at its target. Until it is, every input is sent, since each measures the queue. */
  private isPaced = false;
  private receivedSeq = 0;
  /** Inputs up to this one need no sending. */
  private deliveredSeq = 0;
  /** The one input whose round trip is being timed. */
  private timed: { seq: number; at: number } | undefined;
  private lastInputAt = 0;
  /** Null from a welcome until its first snapshot. */
  private appliedSeq: number | null = null;
  private maxUnapplied = 0;
  private lostAtHost = 0;

  private stepMs = 0;
  /** The length of the step under way. */
  private periodMs = 1;
  private dueAt = 0;
  private cancelTimer: CancelTimer | undefined;

  /** Steps by which to fall behind the host, or if negative to get ahead of it. */
  private stepsToShift = 0;
  private deepSnapshots = 0;
  private leastDepth = Infinity;
  /** A shift shows in the host's depth only once this input has reached it. */
  private judgeFromSeq = 0;

  constructor(
    private readonly clock: Clock,
    readonly codec: InputCodec,
    private readonly listener: InputListener,
  ) {
    this.controls = codec.createValues();
    this.current = codec.neutral.slice();
    this.held = codec.neutral.slice();
  }

  /** The last input that a new host would have to be sent, if any. */
  get lastUnconfirmedSeq(): number | undefined {
    return this.needed[this.needed.length - 1];
  }

  get pending(): number {
    return this.unapplied.length;
  }

  /** How far time has gone from the last input to the next, from 0 to 1. */
  get progress(): number {
    const passedMs = this.clock.elapsed() - this.lastInputAt;
    return Math.min(1, passedMs / this.periodMs);
  }

  setBatch(count: number): void {
    if (!Number.isInteger(count) || count < 1 || count > MAX_BATCH) {
      throw new RangeError(`A batch is 1 to ${MAX_BATCH} inputs, not ${count}`);
    }
    this.batch = count;
  }

  /** Throws a TypeError, and changes nothing, for an unknown field or a wrong type. */
  set(changes: Readonly<Record<string, unknown>>): void {
    const controls = { ...this.controls };
    for (const [name, value] of Object.entries(changes)) {
      if (!hasOwn(controls, name)) throw new TypeError(`input has no field "${name}"`);
      if (value !== undefined) controls[name] = value;
    }
    const next = this.codec.neutral.slice();
    this.codec.quantise(controls, next);
    // A press is judged by what the player saw on pressing, whatever is set after it.
    if (!this.codec.pressSlots.some((slot) => this.current[slot])) this.setAtMoment = this.listener.moment();
    // A press lives on in `current` until it is sent, and must not be pressed again by a later call.
    const names = Object.keys(controls);
    for (const slot of this.codec.pressSlots) {
      next[slot]! |= this.current[slot]!;
      controls[names[slot]!] = false;
    }
    this.controls = controls;
    this.current.set(next);
  }

  onWelcome({ ack, rewound, maxQueuedInputs, tickRate, moments, holdSteps = 0 }: Welcome): void {
    this.sendsMoments = moments === true;
    if (rewound) this.discardPending();
    const missing = Math.max(0, Math.min(this.pending, this.lastSeq - ack));
    if (ack > this.lastSeq) this.unapplied.length = 0;
    // A host that goes on holding has counted the inputs that were left out. Any other needs them all, with no gap.
    if (rewound || holdSteps === 0 || this.holdSteps === 0 || ack > this.lastSeq) {
      this.lastSeq = this.lastNeededSeq = ack + missing;
      this.needed.length = 0;
      for (let seq = ack + 1; seq <= this.lastSeq; seq++) this.needed.push(seq);
    }
    this.holdSteps = holdSteps;
    this.deliveredSeq = this.receivedSeq = ack;
    this.flush();
    this.appliedSeq = null;
    this.timed = undefined;
    this.maxUnapplied = maxQueuedInputs;
    this.stepMs = 1000 / tickRate;
    this.judgeAfresh();
  }

  onSnapshot({ ack, depth, lost, received = ack + depth }: SnapshotHeader): void {
    const isFresh = this.holdSteps === 0 || received > this.receivedSeq;
    this.receivedSeq = received;
    // The host cannot know that an input which has yet to reach it was not left out.
    this.appliedSeq = Math.min(ack, this.lastSeq, this.firstNeededAbove(received) - 1);
    while (this.needed[0]! <= this.appliedSeq) this.needed.shift();
    while (this.pending > Math.max(0, this.lastSeq - this.appliedSeq)) this.unapplied.shift();
    // The host's count falls when its room is rewound; what was lost before stays lost.
    this.lost += Math.max(0, lost - this.lostAtHost);
    this.lostAtHost = lost;

    this.depth = depth;
    this.deliveredSeq = Math.max(this.deliveredSeq, received);
    if (this.timed && received >= this.timed.seq) {
      // Subtract the wait for this snapshot: the steps that the host has run since that input came.
      const sampleMs = this.clock.elapsed() - this.timed.at - (ack + depth - this.timed.seq) * this.stepMs;
      this.roundTripMs += (Math.max(0, sampleMs) - this.roundTripMs) / (this.roundTripMs ? 4 : 1);
      this.timed = undefined;
    }
    if (isFresh && received >= this.judgeFromSeq && this.stepsToShift === 0) this.judge(depth);
    if (ack >= this.lastSeq) this.isPaced = false;
  }

  start(): void {
    if (this.cancelTimer) return;
    this.dueAt = this.clock.elapsed();
    this.schedule();
  }

  stop(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }

  discardPending(): void {
    this.lost += this.pending;
    this.unapplied.length = this.needed.length = 0;
  }

  private firstNeededAbove(seq: number): number {
    return this.needed.find((needed) => needed > seq) ?? Infinity;
  }

  private judge(depth: number): void {
    // A host that holds reports the depth for the last input of a batch, which never falls as far as the queue does.
    const least = this.holdSteps > 0 ? this.batch : 1;
    this.isPaced = depth >= least && depth < TARGET_DEPTH + this.batch;
    if (this.isPaced) return this.restartJudging();
    this.leastDepth = Math.min(this.leastDepth, depth);
    if (depth >= least && ++this.deepSnapshots < SNAPSHOTS_TO_JUDGE) return;
    // An empty queue is one late packet away from a step that has to guess.
    this.stepsToShift = depth >= least ? this.leastDepth - this.batch : -0.5;
    this.restartJudging();
  }

  /** A gap in sending drains the host's queue, so depths reported until it has passed mislead. */
  private judgeAfresh(): void {
    this.stepsToShift = 0;
    this.isPaced = false;
    this.judgeFromSeq = this.lastSeq + 1;
    this.restartJudging();
  }

  private restartJudging(): void {
    this.deepSnapshots = 0;
    this.leastDepth = Infinity;
  }

  private schedule(): void {
    const now = this.clock.elapsed();
    const shift = Math.max(-MAX_SQUEEZE, Math.min(MAX_STRETCH, this.stepsToShift));
    this.stepsToShift -= shift;
    if (shift) this.judgeFromSeq = this.lastSeq + 2;
    this.periodMs = this.stepMs * (1 + shift);
    // Steps missed in a stall are not made up: the host has already run them with the held controls.
    const missed = Math.max(0, Math.ceil((now - this.dueAt) / this.stepMs) - 1);
    if (missed > 0) this.isPaced = false;
    this.dueAt += this.periodMs + this.stepMs * missed;
    this.cancelTimer = this.clock.after(this.dueAt - now, () => {
      this.schedule();
      this.step();
    });
  }

  private step(): void {
    if (this.appliedSeq === null) return;
    if (this.lastSeq - this.appliedSeq < this.maxUnapplied) {
      const input = this.current.slice();
      for (const slot of this.codec.pressSlots) this.current[slot] = 0;
      this.unapplied.push(input);
      this.moments.push(this.setAtMoment ?? this.listener.moment());
      this.moments.splice(0, this.moments.length - this.pending);
      this.setAtMoment = undefined;
      this.sent++;
      this.lastSeq++;
      if (!this.mayLeaveOut(input)) this.needed.push((this.lastNeededSeq = this.lastSeq));
      this.held.set(this.current);
      this.lastInputAt = this.clock.elapsed();
      this.listener.onInput(input);
    } else this.judgeAfresh();
    if (++this.stepsSincePacket >= this.batch) this.flush();
  }

  private mayLeaveOut(input: Int32Array): boolean {
    const sinceNeeded = this.lastSeq - this.lastNeededSeq;
    const joinsBatch = sinceNeeded <= this.stepsSincePacket;
    return (
      this.isPaced &&
      sinceNeeded < this.holdSteps &&
      !joinsBatch &&
      input.every((code, slot) => code === this.held[slot])
    );
  }

  /** Sends the inputs from the first that is due to the last, with any between that could have been left out. */
  private flush(): void {
    this.stepsSincePacket = 0;
    do {
      const firstSeq = this.firstNeededAbove(this.deliveredSeq);
      const count = Math.max(0, Math.min(this.lastNeededSeq + 1 - firstSeq, MAX_INPUTS_PER_MESSAGE));
      if (count === 0 && !this.isRedundant) return;
      const dueOf = <Item>(all: Item[]): Item[] => all.slice(firstSeq - this.lastSeq - 1).slice(0, count);
      if (count > 0) this.timed ??= { seq: this.lastNeededSeq, at: this.clock.elapsed() };
      if (!this.isRedundant) this.deliveredSeq = firstSeq + count - 1;
      this.listener.send(
        firstSeq,
        dueOf(this.unapplied),
        this.sendsMoments ? dueOf(this.moments) : undefined,
      );
    } while (!this.isRedundant);
  }
}
