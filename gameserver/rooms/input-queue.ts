import type { InputCodec } from "../../protocol/codec/index.js";
import { MOMENT_STEP, NO_MOMENT } from "../../protocol/moment.js";

/** One player's inputs: a ring of those that wait, and the one in force. */
export interface InputQueue {
  readonly seqs: Int32Array;
  readonly slots: Int32Array;
  head: number;
  depth: number;
  readonly current: Int32Array;
  /** Per slot, presses from inputs that overflowed. Each is given to a later step of its own. */
  readonly owedPresses: Int32Array;
  /** The highest sequence number taken in. */
  received: number;
  /** The sequence number of the last input that a step consumed. */
  applied: number;
  /** Sequence numbers below `applied` that no step consumed. */
  lost: number;
  /** For how many more steps `current` may repeat. */
  repeatsLeft: number;
  /** Once an input has named its moment: that of each one in the ring, and last that of `current`. */
  moments?: Float64Array;
  /** While the client leaves out inputs that repeat the one before. */
  hold?: Hold;
}

/*
 * Inputs are numbered one to a step, sent or not. A step that finds none waiting takes the next to be left out, but
 * only the next input to come proves that. If it has a number that a step has already taken, it was late: it is
 * applied next, and those steps count as repeats, as they would have if the client sent every input.
 */
interface Hold {
  /** How many steps one input may stand for. */
  readonly steps: number;
  /** Steps since `applied` that took their input to be left out. */
  assumed: number;
  /** How many inputs were ahead of the last one when it came. */
  lead: number;
}

export function createInputQueue(capacity: number, neutral: Int32Array): InputQueue {
  const size = neutral.length;
  // One buffer for all four, since a checkpoint pays for each.
  const all = new Int32Array((2 + capacity) * size + capacity);
  all.set(neutral);
  return {
    seqs: all.subarray(all.length - capacity),
    slots: all.subarray(2 * size, all.length - capacity),
    head: 0,
    depth: 0,
    current: all.subarray(0, size),
    owedPresses: all.subarray(size, 2 * size),
    received: 0,
    applied: 0,
    lost: 0,
    repeatsLeft: 0,
  };
}

export function pushInput(
  queue: InputQueue,
  codec: InputCodec,
  seq: number,
  source: Int32Array,
  offset: number,
  moment: number,
): void {
  if (seq <= queue.received) return;
  if (queue.hold) fillGap(queue, queue.hold, codec, seq);
  append(queue, codec, seq, source, offset, moment);
}

/** With 0, the client sends every input. */
export function setHoldSteps(queue: InputQueue, steps: number): void {
  if (steps === 0) delete queue.hold;
  else queue.hold = { assumed: 0, lead: 0, ...queue.hold, steps };
}

/** How many steps would pass before this input is applied. */
export function stepsAheadOf(queue: Pick<InputQueue, "depth" | "received" | "hold">, seq: number): number {
  const { depth, received, hold } = queue;
  return depth + (hold ? Math.max(0, seq - received - 1 - hold.assumed) : 0);
}

/** Accounts for the inputs that were left out before `seq`, and queues those that no step has taken yet. */
function fillGap(queue: InputQueue, hold: Hold, codec: InputCodec, seq: number): void {
  const { seqs, slots, moments } = queue;
  const taken = Math.min(hold.assumed, seq - queue.received - 1);
  queue.received += taken;
  queue.applied += taken;
  hold.assumed = 0;
  // A longer gap is a loss.
  while (queue.received + 1 < seq && seq - queue.received <= hold.steps) {
    const last = (queue.head + queue.depth - 1) % seqs.length;
    const isQueued = queue.depth > 0;
    const before = (isQueued ? moments?.[last] : moments?.at(-1)) ?? NO_MOMENT;
    const moment = before === NO_MOMENT ? NO_MOMENT : before + MOMENT_STEP;
    const [source, offset] = [isQueued ? slots : queue.current, isQueued ? last * codec.size : 0];
    const index = append(queue, codec, queue.received + 1, source, offset, moment);
    for (const slot of codec.pressSlots) slots[index * codec.size + slot] = 0;
  }
  hold.lead = queue.depth;
}

/** Gives the input's place in the ring. */
function append(
  queue: InputQueue,
  codec: InputCodec,
  seq: number,
  source: Int32Array,
  offset: number,
  moment: number,
): number {
  const { seqs, slots } = queue;
  if (queue.depth === seqs.length) {
    for (const slot of codec.pressSlots) queue.owedPresses[slot]! += slots[queue.head * codec.size + slot]!;
    removeOldest(queue);
  }
  const index = (queue.head + queue.depth++) % seqs.length;
  seqs[index] = queue.received = seq;
  for (let slot = 0; slot < codec.size; slot++) slots[index * codec.size + slot] = source[offset + slot]!;
  if (moment !== NO_MOMENT) queue.moments ??= new Float64Array(seqs.length + 1).fill(NO_MOMENT);
  if (queue.moments) queue.moments[index] = moment;
  return index;
}

export function currentMoment({ moments }: InputQueue): number {
  return moments?.at(-1) ?? NO_MOMENT;
}

/** Puts this step's input in `current`, and returns how many sequence numbers it skipped. */
export function consumeInput(queue: InputQueue, codec: InputCodec, maxRepeats: number): number {
  const { current, owedPresses, hold } = queue;
  let skipped = 0;
  if (queue.moments) advanceMoment(queue, queue.moments);
  if (queue.depth > 0) {
    for (let slot = 0; slot < codec.size; slot++)
      current[slot] = queue.slots[queue.head * codec.size + slot]!;
    skipped = queue.seqs[queue.head]! - queue.applied - 1;
    queue.applied += skipped + 1;
    queue.lost += skipped;
    queue.repeatsLeft = maxRepeats;
    removeOldest(queue);
  } else if (maxRepeats > 0 && queue.repeatsLeft > 0) {
    if (hold && hold.assumed < hold.steps - 1) hold.assumed++;
    else queue.repeatsLeft--;
    for (const slot of codec.pressSlots) current[slot] = 0;
  } else current.set(codec.neutral);

  for (const slot of codec.pressSlots) {
    if (current[slot] === 1 || owedPresses[slot] === 0) continue;
    current[slot] = 1;
    owedPresses[slot]!--;
  }
  return skipped;
}

/** Nothing repeats until the next input. */
export function releaseControls(queue: InputQueue): void {
  queue.repeatsLeft = 0;
}

/** With no new input, the player is taken to be as far behind as before. */
function advanceMoment({ depth, head }: InputQueue, moments: Float64Array): void {
  const current = moments.length - 1;
  if (depth > 0) moments[current] = moments[head]!;
  else if (moments[current] !== NO_MOMENT) moments[current]! += MOMENT_STEP;
}

function removeOldest(queue: InputQueue): void {
  queue.head = (queue.head + 1) % queue.seqs.length;
  queue.depth--;
}
