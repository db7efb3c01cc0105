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
}

export function currentMoment({ moments }: InputQueue): number {
  return moments?.at(-1) ?? NO_MOMENT;
}

/** Puts this step's input in `current`, and returns how many sequence numbers it skipped. */
export function consumeInput(queue: InputQueue, codec: InputCodec, maxRepeats: number): number {
  const { current, owedPresses } = queue;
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
    queue.repeatsLeft--;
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
