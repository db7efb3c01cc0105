import { expect, test } from "vitest";
import { t } from "../fields.js";
import { checkContract, viewVersionOf } from "./index.js";
import { input, view } from "./schemas.fixture.js";

const game = { name: "arena", tickRate: 30, input, view };
const bools = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, t.bool()]));

test("a sound contract passes", () => {
  expect(() => checkContract(game)).not.toThrow();
});

test.each([
  [{ name: "two words" }, "name must be 1 to 63"],
  [{ tickRate: 241 }, "tickRate must be a whole number from 1 to 240, not 241"],
  [{ tickRate: 0.5 }, "tickRate must be"],
  [{ input: undefined }, "input must be an object of fields"],
  [{ input: bools(33) }, "input has 33 fields; the limit is 32"],
  [{ input: { x: t.int(1, 0) } }, "input.x has min 1 above max 0"],
  [{ input: { x: t.int(0, 1.5) } }, "input.x needs a whole number as max"],
  [{ input: { x: t.int(0, 2 ** 32) } }, "input.x needs more than 32 bits"],
  [{ input: { x: t.collection({}) } }, "input.x must be made by one of"],
  [{ input: { ["__proto__"]: t.bool() } }, "input.__proto__ needs a name"],
  [{ view: { fire: t.press() } }, "view.fire must be made by one of"],
  [{ view: { all: t.collection({ x: t.fixed(0, 1, 0) }) } }, "view.all.x needs a precision above 0"],
  [{ view: { all: t.collection(bools(65)) } }, "view.all has 65 fields"],
  [{ view: { x: t.fixed(0, Infinity, 1) } }, "view.x needs a finite number as max"],
  [{ view: { x: t.fixed(0.1, 0.2, 1) } }, "view.x has no multiple of 1"],
  [{ view: { x: t.int(2 ** 60, 2 ** 60) } }, "view.x has a bound over"],
  [{ view: { x: t.choice() } }, "view.x must have 1 to 256 options"],
  [{ view: { x: t.choice("a", "a") } }, 'view.x has the option "a" twice'],
])("a bad contract names its path (%#)", (change, message) => {
  expect(() => checkContract({ ...game, ...change })).toThrow(message);
});

test("the view version changes with whatever changes the bytes, and nothing else", () => {
  const variants = [
    {},
    { name: "other" },
    { tickRate: 20 },
    { input: { ...input, fire: t.bool() } },
    { input: { fire: input.fire, ...input } },
    { view: { ...view, marks: t.collection({ on: t.bool() }) } },
  ];
  expect(new Set(variants.map((change) => viewVersionOf({ ...game, ...change }))).size).toBe(variants.length);
  expect(viewVersionOf({ ...game, stateVersion: 9 })).toBe(viewVersionOf(game));
  expect(viewVersionOf(game)).toBe("6da3d37a16c34ded");
});
