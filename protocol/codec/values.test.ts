import { expect, test } from "vitest";
import { t } from "../fields.js";
import { checkValues, fitValues } from "./values.js";

const check = (field, x) => checkValues({ x: field }, { x }, "args").x;

function fit(field, x) {
  const complaints = [];
  return [fitValues({ x: field }, { x }, "args", (complaint) => complaints.push(complaint)).x, ...complaints];
}

const MAX_FLOAT = 3.4028234663852886e38;
const point = t.object({ y: t.int(0, 9), note: t.optional(t.text(2)) });

test.each([
  [t.fixed(0, 1, 0.1), 0.26, 0.3],
  [t.float(), 0.1, Math.fround(0.1)],
  [t.float(), -MAX_FLOAT, -MAX_FLOAT],
  [t.float(), -1e-45, Math.fround(-1e-45)],
  [t.float(), -0, 0],
  [t.text(2), "😀😀", "😀😀"],
  [t.text(3), "\ufeff\udc00\ud800", "\ufeff\ufffd\ufffd"],
  [t.optional(t.bool()), undefined, null],
  [t.optional(t.bool()), false, false],
  [
    t.list(point, 2),
    [{ y: 1 }, { y: 2, note: "" }],
    [
      { y: 1, note: null },
      { y: 2, note: "" },
    ],
  ],
  [t.object({ toString: t.optional(t.bool()) }), {}, { toString: null }],
])("a value that fits is only rounded (%#)", (field, given, taken) => {
  expect(check(field, given)).toEqual(taken);
  expect(fit(field, given)).toEqual([taken]);
});

test.each([
  [t.int(0, 9), 10, 9, "args.x must be a whole number from 0 to 9, not 10"],
  [t.float(), Infinity, MAX_FLOAT, "args.x must be a number that fits a 32-bit float, not Infinity"],
  [t.text(2), "a😀😀", "a😀", "args.x has 3 characters; the limit is 2"],
  [t.list(t.bool(), 1), [true, false], [true], "args.x has 2 items; the limit is 1"],
  [t.list(t.text(1), 2), ["a", "bc"], ["a", "b"], "args.x[1] has 2 characters; the limit is 1"],
])(
  "a value that is too large is refused from a player, and cut for a game (%#)",
  (field, given, cut, message) => {
    expect(() => check(field, given)).toThrow(new TypeError(message));
    expect(fit(field, given)).toEqual([cut, message]);
  },
);

test("a fraction and an unknown key are refused from a player, and mended in silence for a game", () => {
  expect(() => check(point, { y: 1.5 })).toThrow("args.x.y must be a whole number");
  expect(() => check(point, JSON.parse('{"y":1,"__proto__":1}'))).toThrow('args.x has no field "__proto__"');
  expect(fit(point, { y: 1.5, z: 1 })).toEqual([{ y: 2, note: null }]);
});

test.each([
  [t.float(), NaN, "args.x must be a number that fits a 32-bit float, not NaN"],
  [t.text(2), 7, "args.x must be a string, not 7"],
  [t.text(2), undefined, "args.x is missing"],
  [t.list(t.bool(), 2), { length: 1 }, "args.x must be an array, not an object"],
  [t.list(t.bool(), 2), Array(1), "args.x[0] is missing"],
  [t.list(point, 2), [[]], "args.x[0] must be an object, not an array"],
  [t.optional(point), { y: null }, "args.x.y must be a whole number from 0 to 9, not null"],
])("a wrong type throws with its path (%#)", (field, given, message) => {
  expect(() => check(field, given)).toThrow(new TypeError(message));
  expect(() => fit(field, given)).toThrow(new TypeError(message));
});
