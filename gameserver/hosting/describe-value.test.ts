import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_DESCRIPTION_BYTES } from "../../runtime/link/messages.js";
import { describeValueAt } from "./describe-value.js";

const show = (value, path = "", offset = 0) =>
  JSON.parse(JSON.stringify(describeValueAt(value, path, offset)) ?? '"nothing"');
const count = (length) => Array.from({ length }, (_, index) => index);

class Ship {
  x = 1;
}

test.for([
  [[NaN, -0, -Infinity], ["NaN", "-0", "-Infinity"].map((text) => ({ $type: "number", text }))],
  [7n, { $type: "bigint", text: "7" }],
  [10n ** 1000n, { $type: "bigint", text: "(over 1000 digits)" }],
  [Object.assign([undefined], { length: 2 }), [{ $type: "undefined" }, { $type: "empty" }]],
  [
    new Map<unknown, unknown>([
      [2, "a"],
      ["1", null],
      [{ id: 1 }, true],
    ]),
    {
      $type: "Map",
      size: 3,
      entries: [
        [2, "a"],
        ["1", null],
        [{ id: 1 }, true],
      ],
    },
  ],
  [new Set(["a"]), { $type: "Set", size: 1, items: ["a"] }],
  [Float32Array.of(0.5), { $type: "Float32Array", size: 1, items: [0.5] }],
  [new DataView(Uint8Array.of(1, 2).buffer, 1), { $type: "DataView", size: 1, items: [2] }],
  [new Ship(), { $type: "Ship", size: 1, fields: { x: 1 } }],
  [{ $type: "Map" }, { $type: "Object", size: 1, fields: { $type: "Map" } }],
  [{ [Symbol("tag")]: 1 }, { "@0 Symbol(tag)": 1 }],
  [new Date(0), { $type: "Date", text: "1970-01-01T00:00:00.000Z" }],
  [new RangeError("far"), { $type: "RangeError", text: "far" }],
  [Ship, { $type: "function", text: "Ship" }],
])("what JSON lacks is shown with its type, case %#", ([value, shown]) => {
  expect(show(value)).toEqual(shown);
});

test("JSON is shown as it is", () => {
  const isUntagged = (text) => !/"(?:@|\$type)|-0\b/.test(text);
  fc.assert(
    fc.property(fc.json({ maxDepth: 4 }).filter(isUntagged), (text) => {
      expect(JSON.stringify(describeValueAt(JSON.parse(text), "", 0))).toBe(text);
    }),
    { seed: 1 },
  );
  expect(JSON.stringify(show(JSON.parse('{"__proto__":{"a":1}}')))).toBe('{"__proto__":{"a":1}}');
});

test("a cycle names where it leads, and a shared value is shown twice", () => {
  const ship = { at: [1], crew: new Set() };
  ship.crew.add(ship);
  const state = { ship, at: ship.at };
  const crew = { $type: "Set", size: 1, items: [{ $type: "cycle", text: "/ship" }] };
  expect(show(state)).toEqual({ ship: { at: [1], crew }, at: [1] });
  expect(show(state, "/ship/crew")).toEqual(crew);
});

test("none of the value's code runs", () => {
  const run = () => expect.unreachable();
  const proxy = new Proxy({}, new Proxy({}, { get: run }));
  const methods = {
    size: { get: run },
    length: { get: run },
    constructor: { get: run },
    toJSON: { value: run },
  };
  const overridden = ["entries", "values", "get", "has", Symbol.iterator].map((key) => [key, { value: run }]);
  const guarded = (value) =>
    Object.setPrototypeOf(
      value,
      Object.create(Object.getPrototypeOf(value), { ...methods, ...Object.fromEntries(overridden) }),
    );
  const state = {
    getter: Object.defineProperty([], 0, { get: run }),
    proxy,
    heir: Object.create(proxy),
    all: [new Map([[1, 2]]), new Set([1]), Uint8Array.of(1), [1]].map(guarded),
  };
  expect(show(state)).toMatchObject({
    getter: [{ $type: "getter" }],
    proxy: { $type: "Proxy" },
    all: [{ entries: [[1, 2]] }, { items: [1] }, { items: [1] }, { items: [1] }],
  });
  expect(["/all/0/1", "/proxy/a", "/heir/a", "/getter/0/a"].map((path) => show(state, path))).toEqual([
    2,
    "nothing",
    "nothing",
    "nothing",
  ]);
});

test("a path follows keys, indexes and positions", () => {
  const state = {
    "a/b~": new Map<unknown, unknown>([
      [1, "number"],
      ["1", "text"],
      [2, new Set(["only"])],
    ]),
  };
  const at = (path) => show(state, `/a~1b~0${path}`);
  expect(["/1", "/@0/1", "/2/0"].map(at)).toEqual(["text", "number", "only"]);
  expect(["/3", "/02", "/@3", "/2/1", "/2/x", "/size", "/"].map(at)).toEqual(Array(7).fill("nothing"));
  expect(show({}, "/constructor")).toBe("nothing");
});

test("256 members, 1,000 characters and 12 levels are shown, and a cut leads to the rest", () => {
  const nested = (levels) => (levels === 0 ? "end" : [nested(levels - 1)]);
  for (const whole of [count(256), "x".repeat(1000), nested(12)]) expect(show(whole)).toEqual(whole);

  const state = { list: count(257), text: `${"x".repeat(1000)}y`, deep: nested(12) };
  const { list, text, deep } = show(state);
  const rest = ({ cut }) => show(state, cut.path, cut.offset);
  expect(list).toEqual({ $type: "Array", size: 257, items: count(256), cut: { path: "/list", offset: 256 } });
  expect(rest(list)).toEqual({ $type: "Array", size: 257, items: [256] });
  expect([text.text.length, text.size, rest(text).text]).toEqual([1000, 1001, "y"]);
  expect(rest(deep.flat(Infinity)[0])).toEqual(["end"]);
});

test("a large part is cut at 5,000 values, and does not crowd out the parts beside it", () => {
  const { tiles, score } = show({ tiles: count(200).map(() => count(200)), score: { red: 3 } });
  expect(score).toEqual({ red: 3 });
  const numbers = tiles.flatMap((row) => (Array.isArray(row) ? row : (row.items ?? [])));
  expect(numbers.length + 204).toBeGreaterThan(4990);
  expect(numbers.length + 204).toBeLessThanOrEqual(5000);
  expect(tiles.at(-1)).toEqual({ $type: "Array", cut: { path: "/tiles/199", offset: 0 } });
});

test("no value makes an answer of over 256 KiB", () => {
  const wide = "\u0001".repeat(2000);
  const keys = count(256).map((index) => `${index}`.padEnd(100, "\u0001"));
  const [map, object] = [new Map(), {}];
  const tower = count(12).reduce((inner) => Object.fromEntries(keys.map((key) => [key, inner])), {});
  for (const key of keys) map.set(key, wide).set([key], map);
  for (const key of keys) object[wide + key] = wide;
  for (const value of [map, object, tower, count(256).map(() => count(256).map(() => new Map()))]) {
    const bytes = Buffer.byteLength(JSON.stringify(describeValueAt(value, "", 0)));
    expect(bytes).toBeLessThanOrEqual(MAX_DESCRIPTION_BYTES);
    expect(bytes).toBeGreaterThan(MAX_DESCRIPTION_BYTES / 3);
  }
});
