import { deepStrictEqual } from "node:assert";
import fc from "fast-check";
import { expect, test } from "vitest";
import { packPlainData } from "./pack.js";
import { unpackPlainData } from "./unpack.js";

const copyOf = <Value>(value: Value) => unpackPlainData(packPlainData(value)) as Value;

test("any plain data comes back exactly", () => {
  const anything = fc.anything({
    withBigInt: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
    stringUnit: "binary",
  });
  fc.assert(
    fc.property(anything, (value) => deepStrictEqual(copyOf(value), value)),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [[-0, NaN, -Infinity, undefined, 2 ** 53, -(2 ** 40), 1e21, 5e-324, -(2n ** 200n)]],
  [["\ud800 alone", "\ufeffmarked", `\ufeff${"long".repeat(50)}`, "😀", ""]],
  [[31, 32, 127, 128, 2 ** 15, 2 ** 31].flatMap((edge) => [edge - 1, edge, -edge, -edge - 1, edge + 0.5])],
  [
    [15, 16, 31, 32, 65_535, 65_536].map((size) => [
      "a".repeat(size),
      new Uint8Array(size),
      Array(size - 1).fill(1),
    ]),
  ],
  [JSON.parse('{"__proto__": {"a": 1}, "toJSON": 1, "constructor": 2, "\\udc00": 3}')],
  [[new Float32Array([-0, NaN]), new BigUint64Array([1n]), new DataView(new ArrayBuffer(2)), new Date(5)]],
])("edge case %# comes back exactly", (value) => {
  expect(() => deepStrictEqual(copyOf(value), value)).not.toThrow();
});

test("shared references, cycles and shared buffers stay shared", () => {
  const shared = { all: new Map<unknown, unknown>() };
  shared.all.set(shared, new Set([shared]));
  const buffer = new ArrayBuffer(8);
  const copy = copyOf({
    a: shared,
    b: shared,
    bytes: new Uint8Array(buffer),
    words: new Uint16Array(buffer, 2, 1),
  });
  expect(copy.a).toBe(copy.b);
  expect((copy.a.all.get(copy.a) as Set<unknown>).has(copy.a)).toBe(true);
  copy.words[0] = 0x0101;
  expect([...copy.bytes]).toEqual([0, 0, 1, 1, 0, 0, 0, 0]);
});

test("depth is no obstacle", () => {
  type Link = { next: Link | null };
  let list: Link | null = null;
  for (let index = 0; index < 50_000; index++) list = { next: list };
  let length = 0;
  for (let link = copyOf(list); link; link = link.next) length++;
  expect(length).toBe(50_000);
});

class Body {}

test.each([
  [{ ships: new Map([[3, { aim: () => 1 }]]) }, "state.ships.get(3).aim is a function"],
  [
    { bodies: [null, new Body()] },
    "state.bodies[1] is an instance of Body, which cannot be saved. Keep plain data, or give",
  ],
  [{ "odd key": Symbol("x") }, 'state["odd key"] is a symbol'],
  [Object.defineProperty({}, "now", { get: () => 1, enumerable: true }), "state.now is a getter"],
  [Object.defineProperty({}, "id", { value: 1 }), "state.id is not enumerable"],
  [{ [Symbol("tag")]: 1 }, "state[Symbol(tag)] is keyed by a symbol"],
  [{ list: Object.assign([1], { tag: 2 }) }, "state.list.tag is a property added"],
  [{ cache: new WeakMap() }, "state.cache is an instance of WeakMap"],
])("what cannot be saved is named by its path: %#", (state, message) => {
  expect(() => packPlainData({ state })).toThrow(message);
});
