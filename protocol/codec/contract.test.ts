import { expect, test } from "vitest";
import { t } from "../fields.js";
import { checkContract, checkValueSchema, viewVersionOf } from "./contract.js";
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
  [{ input: { x: t.float() } }, "input.x must be made by one of"],
  [{ input: { x: t.text(1) } }, "input.x must be made by one of"],
  [{ view: { x: t.float({ period: 0 }) } }, "view.x needs a period above 0"],
  [{ view: { x: t.float({ snapAbove: NaN }) } }, "view.x needs a finite number as snapAbove"],
  [{ view: { x: t.text() } }, "view.x needs a maxLength from 1 to 16384, not undefined"],
  [{ view: { x: t.text(0) } }, "view.x needs a maxLength"],
  [{ view: { x: t.list(t.int(1, 0), 2) } }, "view.x[] has min 1 above max 0"],
  [{ view: { x: t.list(t.press(), 2) } }, "view.x[] must be made by one of"],
  [{ view: { x: t.object({ all: t.collection({}) }) } }, "view.x.all must be made by one of"],
  [{ view: { x: t.collection({ all: t.collection({}) }) } }, "view.x.all must be made by one of"],
  [{ view: { x: t.optional(t.optional(t.bool())) } }, "view.x must be made by one of"],
])("a bad contract names its path (%#)", (change, message) => {
  expect(() => checkContract({ ...game, ...change })).toThrow(message);
});

const WRAPPERS = [(field) => t.list(field, 1), t.optional, (field) => t.object({ field })];
const nested = (depth) => (depth === 0 ? t.bool() : WRAPPERS[depth % 3](nested(depth - 1)));
const options = (count) => t.choice(...Array.from({ length: count }, (_, n) => `o${n}`));

test.each([
  ["a text's length", 16_384, (size) => ({ x: t.text(size) }), "maxLength from 1 to 16384"],
  ["a list's length", 16_384, (size) => ({ x: t.list(t.bool(), size) }), "maxLength from 1 to 16384"],
  ["depth", 8, (size) => ({ x: nested(size) }), "more than 8 lists, objects and optionals"],
  ["fields", 64, bools, "the limit is 64"],
  ["an object's fields", 64, (size) => ({ x: t.object(bools(size)) }), "the limit is 64"],
  ["options", 256, (size) => ({ x: options(size) }), "1 to 256 options"],
  ["a name's length", 64, (size) => ({ ["x".repeat(size)]: t.bool() }), "1 to 64 letters"],
  ["a range", 2 ** 32 - 1, (size) => ({ x: t.int(0, size) }), "more than 32 bits"],
  ["a bound", 2 ** 48, (size) => ({ x: t.int(size, size) }), "over 2^48 steps"],
])("the limit on %s is %i, in the view, an entity and a command", (_, limit, fieldsOf, message) => {
  for (const check of [
    (fields) => checkContract({ ...game, view: fields }),
    (fields) => checkContract({ ...game, view: { all: t.collection(fields) } }),
    (fields) => checkValueSchema("commands.buy", fields),
  ]) {
    expect(() => check(fieldsOf(limit))).not.toThrow();
    expect(() => check(fieldsOf(limit + 1))).toThrow(message);
  }
});

test("a game may have 32 inputs, at 240 steps a second", () => {
  expect(() => checkContract({ ...game, tickRate: 240, input: bools(32) })).not.toThrow();
});

test("the view version covers nested fields, but not their blending, commands or events", () => {
  const versionWith = (x, others = {}) => viewVersionOf({ ...game, view: { x }, ...others });
  const fields = [t.float(), t.text(1), t.text(2), t.bool(), t.int(0, 1), t.int(0, 2)].flatMap((field) => [
    field,
    t.optional(field),
    t.list(field, 1),
    t.list(field, 2),
    t.object({ a: field }),
    t.object({ b: field }),
    t.collection({ a: field }),
  ]);
  expect(new Set(fields.map((field) => versionWith(field))).size).toBe(fields.length);
  const messages = { commands: { buy: { note: t.text(9) } }, events: { said: { text: t.text(9) } } };
  expect(versionWith(t.list(t.float({ period: 1 }), 1), messages)).toBe(versionWith(t.list(t.float(), 1)));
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
