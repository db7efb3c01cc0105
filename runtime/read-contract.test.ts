import { expect, test } from "vitest";
import { contractOf } from "../protocol/contracts/contract.js";
import { t } from "../protocol/fields.js";
import { MAX_CONTRACT_BYTES, readContract } from "./read-contract.js";

const game = {
  name: "ships",
  contractVersion: 2,
  tickRate: 20,
  input: { y: t.int(-1, 1), x: t.int(-1, 1) },
  view: { ships: t.collection({ cargo: t.list(t.optional(t.choice("ore")), 4) }) },
  commands: { buy: { count: t.int(1, 9) } },
  replies: {},
  events: {},
};
const good = contractOf(game);
const nested = (depth) => {
  let field = t.bool();
  while (depth-- > 0) field = t.list(field, 1);
  return field;
};

test("reads what was written", () => {
  expect(readContract(JSON.parse(JSON.stringify(good, null, 2)))).toEqual(good);
});

test.each([
  [null, /no "format"/],
  [[good], /no "format"/],
  [{ ...good, format: 2 }, /format 2, and this release reads format 1/],
  [{ ...good, tickRate: "20" }, /^tickRate: Expected integer/],
  [{ ...good, tickRate: 0 }, /^tickRate must be a whole number from 1/],
  [{ ...good, events: undefined }, /^events: Expected object/],
  [{ ...good, extra: 1 }, /^extra: Unexpected property/],
  [{ ...good, view: { x: { kind: "int", min: 2, max: 1 } } }, /^view.x has min 2 above max 1/],
  [{ ...good, commands: { buy: { at: t.press() } } }, /^commands.buy.at must be made by/],
  [{ ...good, input: { x: good.input.x, y: good.input.y } }, /its keys were sorted/],
  [{ ...good, contractVersion: 1 }, /it was edited/],
  [{ ...good, view: JSON.parse('{"__proto__":{"kind":"bool"}}') }, /^view.__proto__ needs a name/],
  [{ ...good, view: { deep: nested(100_000) } }, /lies within more than 8/],
])("refusal %# names the mistake", (json, complaint) => {
  expect(() => readContract(json)).toThrow(complaint);
});

test("takes the greatest depth and size, and no more", () => {
  const deep = (depth) => contractOf({ ...game, view: { deep: nested(depth) } });
  expect(readContract(deep(8))).toEqual(deep(8));
  expect(() => readContract(deep(9))).toThrow("more than 8");

  const padded = (length) => contractOf({ ...game, events: { big: { pad: t.choice("x".repeat(length)) } } });
  const room = MAX_CONTRACT_BYTES - JSON.stringify(padded(0)).length;
  expect(readContract(padded(room)).name).toBe("ships");
  expect(() => readContract(padded(room + 1))).toThrow(`the limit is ${MAX_CONTRACT_BYTES}`);
});
