import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MatchfleetError } from "../errors.js";
import { hashOf, MAX_STATE_BYTES, readExact, writeExact } from "./exact-state.js";
import {
  randomFrom,
  readFrames,
  readSeat,
  readWorld,
  writeEntry,
  writeFrames,
  writeSeat,
} from "./records.js";

const RUNS = { seed: 6, numRuns: 400 };
const SEAT = { id: 2, team: 1, name: "Zoë", playerId: null, driver: "bot" } as const;
const textOf = (bytes) => new TextDecoder().decode(bytes);
const bytesOf = (text) => new TextEncoder().encode(text);

const entries = fc.array(
  fc.record({
    kind: fc.constantFrom("step", "join", "leave", "seat"),
    phase: fc.constantFrom("waiting", "countdown", "playing", "finished"),
    tick: fc.nat(),
    seed: fc.option(fc.nat(2 ** 32 - 1), { nil: undefined }),
    hash: fc.option(fc.nat(2 ** 32 - 1), { nil: undefined }),
    body: fc.uint8Array(),
  }),
);
const plainData = fc.anything({
  withMap: true,
  withSet: true,
  withTypedArray: true,
  withUnicodeString: true,
});

describe("the exact state", () => {
  test("comes back equal, and encodes to the same bytes again", () => {
    const property = fc.property(plainData, (value) => {
      const bytes = writeExact(value);
      expect(readExact(bytes)).toEqual(value);
      expect(writeExact(readExact(bytes))).toEqual(bytes);
    });
    fc.assert(property, RUNS);
  });

  test("keeps sharing, cycles, a lone surrogate and a key named __proto__", () => {
    const shared = JSON.parse('{"__proto__": {"text": "\\ud800"}}');
    shared.self = shared;
    const [one, other] = readExact(writeExact([shared, shared]));
    expect([one === other, one.self === one]).toEqual([true, true]);
    expect(Object.getPrototypeOf(one)).toBe(Object.prototype);
    expect(Object.entries(one)[0]).toEqual(["__proto__", { text: "\ud800" }]);
  });

  test("names what it cannot send", () => {
    expect(() => writeExact({ ships: [{ born: new Date() }] })).toThrow(
      "ships.0.born is an instance of Date",
    );
    expect(() => writeExact({ act() {} })).toThrow("act is a function");
    expect(() => writeExact("x".repeat(MAX_STATE_BYTES))).toThrow(`limit is ${MAX_STATE_BYTES}`);
    expect(() => readExact(bytesOf(`${'["Array",'.repeat(200)}0${"]".repeat(200)}`))).toThrow("bad value");
  });
});

test("frames come back as they were written", () => {
  const property = fc.property(fc.nat(), entries, (first, list) => {
    expect(readFrames(writeFrames(first, list.map(writeEntry)))).toEqual({ first, entries: list });
  });
  fc.assert(property, RUNS);
});

test("the examples in docs/frame-mode.md hold", () => {
  const state = { at: new Map([[1, -0]]) };
  expect(textOf(writeExact(state))).toBe('["Object","at",["Map",1,["number","-0"]]]');
  const step = { kind: "step", phase: "playing", tick: 300, seed: 1, body: Uint8Array.of(6) } as const;
  expect(Buffer.from(writeFrames(7, [writeEntry(step)])).toString("hex")).toBe("0718ac02010000000106");
  expect([hashOf(state), randomFrom(1)() * 2 ** 32]).toEqual([1_384_875_846, 2_527_132_011]);
});

const worlds = plainData.map((state) =>
  writeExact({ next: 3, room: {}, seats: new Map([[2, SEAT]]), state }),
);
test.each([
  ["readExact", readExact, plainData.map(writeExact)],
  ["readWorld", readWorld, worlds],
  ["readSeat", readSeat, fc.constant(writeSeat(SEAT))],
  ["readFrames", readFrames, entries.map((list) => writeFrames(1, list.map(writeEntry)))],
])("%s answers damaged bytes with a value or malformed_message", (_, read, valid) => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(...bytesOf('[]",019')))));
  const property = fc.property(valid, damage, fc.option(fc.nat(200)), (good, changes, cut) => {
    expect(() => read(good)).not.toThrow();
    const bytes = good.slice(0, cut !== null && cut % 4 === 0 ? cut : undefined);
    for (const [at, byte] of changes.slice(0, 3)) bytes[at % bytes.length] = byte;
    try {
      read(bytes);
    } catch (error) {
      if (!(error instanceof MatchfleetError && error.code === "malformed_message")) throw error;
    }
  });
  fc.assert(property, RUNS);
});
