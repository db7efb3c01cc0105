import fc from "fast-check";
import { expect, test } from "vitest";
import { InputCodec } from "../../protocol/codec/index.js";
import { t } from "../../protocol/index.js";
import { MOMENT_STEP } from "../../protocol/moment.js";
import { consumeInput, createInputQueue, currentMoment, pushInput, setHoldSteps } from "./input-queue.js";

const HOLD_STEPS = 6;
const codec = new InputCodec({ x: t.int(0, 2), fire: t.press() });

/** Runs of equal controls, each perhaps begun with a press, as one input for each step. */
const inputsToSend = fc
  .array(fc.record({ x: fc.nat(2), fire: fc.nat(1), steps: fc.integer({ min: 1, max: 15 }) }), {
    minLength: 1,
  })
  .map((runs) =>
    runs.flatMap(({ x, fire, steps }) => Array.from({ length: steps }, (_, at) => [x, at ? 0 : fire])),
  );

/** The numbers of those that may not be left out. */
function neededOf(inputs) {
  const needed = [1];
  for (let seq = 2; seq <= inputs.length; seq++) {
    const [x, fire] = inputs[seq - 1];
    if (fire || x !== inputs[seq - 2][0] || seq - needed.at(-1) === HOLD_STEPS || seq === inputs.length)
      needed.push(seq);
  }
  return needed;
}

/** What each step is given, when input `seq` comes ahead of step `arrivalOf(seq)`. */
function steps(inputs, seqs, holdSteps, arrivalOf) {
  const queue = createInputQueue(32, codec.neutral);
  setHoldSteps(queue, holdSteps);
  const given = [];
  const waiting = [...seqs];
  for (let step = 1; queue.applied < inputs.length; step++) {
    while (waiting.length > 0 && arrivalOf(waiting[0]) <= step) {
      const seq = waiting.shift();
      pushInput(queue, codec, seq, Int32Array.from(inputs[seq - 1]), 0, seq * MOMENT_STEP);
    }
    consumeInput(queue, codec, 100);
    given.push([...queue.current, currentMoment(queue)]);
  }
  expect(queue.lost).toBe(0);
  return given;
}

test("steps get the same whether repeats are sent or left out, however early or late the others come", () => {
  const delays = fc.array(fc.integer({ min: -8, max: 12 }), { minLength: 1 });
  fc.assert(
    fc.property(inputsToSend, delays, (inputs, lateBy) => {
      const needed = neededOf(inputs);
      const arrivalOf = (seq) => (needed.includes(seq) ? seq + lateBy[seq % lateBy.length] : -Infinity);
      const all = inputs.map((_, index) => index + 1);
      expect(steps(inputs, needed, HOLD_STEPS, arrivalOf)).toEqual(steps(inputs, all, 0, arrivalOf));
    }),
    { seed: 20, numRuns: 300 },
  );
});

test.each([
  [HOLD_STEPS, 0],
  [HOLD_STEPS + 1, HOLD_STEPS],
  [2 ** 31 - 2, 2 ** 31 - 3],
])("an input %i after the last leaves %i lost", (distance, lost) => {
  const queue = createInputQueue(16, codec.neutral);
  setHoldSteps(queue, HOLD_STEPS);
  for (const seq of [1, 1 + distance]) pushInput(queue, codec, seq, codec.neutral, 0, -1);
  while (queue.depth > 0) consumeInput(queue, codec, 100);
  expect(queue.lost).toBe(lost);
});
