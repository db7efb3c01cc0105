import fc from "fast-check";
import { t } from "../fields.js";

export const SEEDED = { seed: 20_240_607, numRuns: 300 };

export const view = {
  clock: t.int(0, 600),
  open: t.bool(),
  ships: t.collection({
    x: t.fixed(-100, 100, 0.01),
    wide: t.int(-(2 ** 31), 2 ** 31 - 1),
    only: t.int(7, 7),
    stance: t.choice("idle", "run", "down"),
  }),
  marks: t.collection({}),
};

export const input = {
  x: t.int(-1, 1),
  aim: t.fixed(-Math.PI, Math.PI, 0.01),
  gear: t.int(3, 5),
  wide: t.int(0, 2 ** 32 - 1),
  shield: t.bool(),
  fire: t.press(),
  weapon: t.choice("gun", "mine", "net"),
};

const hundredths = (limit) => fc.integer({ min: -limit, max: limit }).map((value) => value / 100);
const plain = (fields) => fc.record(fields, { noNullPrototype: true });
const id = fc.oneof({ weight: 5, arbitrary: fc.nat(12) }, { weight: 1, arbitrary: fc.nat(2 ** 31 - 1) });
const mapOf = (entity) => fc.array(fc.tuple(id, entity), { maxLength: 12 }).map((pairs) => new Map(pairs));

export const anyState = plain({
  clock: fc.nat(600),
  open: fc.boolean(),
  ships: mapOf(
    plain({
      x: fc.oneof(fc.constant(0), hundredths(40), hundredths(10_000)),
      wide: fc.oneof(fc.integer(), fc.integer({ min: -40_000, max: 40_000 })),
      only: fc.constant(7),
      stance: fc.constantFrom("idle", "run", "down"),
    }),
  ),
  marks: mapOf(fc.constant({})),
});

export const anyInput = plain({
  x: fc.integer({ min: -1, max: 1 }),
  aim: hundredths(314),
  gear: fc.integer({ min: 3, max: 5 }),
  wide: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  shield: fc.boolean(),
  fire: fc.boolean(),
  weapon: fc.constantFrom("gun", "mine", "net"),
});

/** Runs a decoder that may refuse its bytes, but only with the proper error. */
export function refusedOrValue(decode) {
  try {
    return decode();
  } catch (error) {
    if (error.code !== "malformed_message") throw error;
    return undefined;
  }
}
