import fc from "fast-check";
import { expect, test } from "vitest";
import { t } from "../fields.js";
import { BitWriter } from "./bits.js";
import { HostMessageWriter, MAX_ENTITIES, ViewCodec } from "./index.js";
import { anyState, refusedOrValue, SEEDED, view } from "./schemas.fixture.js";

const codec = new ViewCodec(view);
const ship = { x: 0, wide: 0, only: 7, stance: "idle" };
const stateWith = (ships) => ({ clock: 0, open: true, ships, marks: new Map() });

test("a whole view survives the round trip", () => {
  fc.assert(
    fc.property(anyState, (state) => {
      expect(codec.toView(codec.decode(codec.encode(codec.capture(state))))).toEqual(state);
    }),
    SEEDED,
  );
});

test("a chain of deltas through reused frames gives each state", () => {
  fc.assert(
    fc.property(fc.array(anyState, { minLength: 2, maxLength: 6 }), (states) => {
      const reader = new ViewCodec(view);
      const sent = [codec.createFrame(), codec.createFrame()];
      const received = [reader.createFrame(), reader.createFrame()];
      states.forEach((state, index) => {
        const [now, before] = [index % 2, 1 - (index % 2)];
        const bytes = codec.encode(codec.capture(state, sent[now]), index ? sent[before] : undefined);
        const frame = reader.decode(bytes, index ? received[before] : undefined, received[now]);
        expect(reader.toView(frame)).toEqual(state);
      });
    }),
    SEEDED,
  );
});

test("damaged bytes are refused, or give a view within the schema", () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(anyState, anyState, damage, fc.uint8Array(), (before, after, flips, noise) => {
      const base = codec.capture(before);
      const bytes = codec.encode(codec.capture(after), base);
      expect(() => codec.decode(bytes.subarray(0, -1), base)).toThrow("ends too early");
      for (const [at, mask] of flips) bytes[at % bytes.length] ^= mask;
      for (const candidate of [bytes, noise]) {
        const frame = refusedOrValue(() => codec.decode(candidate, base));
        if (frame) expect(codec.encode(codec.capture(codec.toView(frame)))).toEqual(codec.encode(frame));
      }
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("a count that the bytes cannot hold is refused before anything is allocated", () => {
  const lone = new ViewCodec({ ships: view.ships });
  const writer = new BitWriter();
  writer.write(1, 1);
  writer.writeGolomb(1);
  writer.writeGolomb(0);
  writer.write(0b10, 2);
  writer.writeGolomb(MAX_ENTITIES);
  const frame = lone.createFrame();
  expect(() => lone.decode(writer.take(), undefined, frame)).toThrow("ends too early");
  expect(frame.collections[0].ids).toHaveLength(0);
});

test("numbers clamp, and round cleanly to multiples of their precision", () => {
  const numbers = new ViewCodec({
    a: t.fixed(0, 0.3, 0.1),
    b: t.fixed(-Math.PI, Math.PI, 0.01),
    c: t.int(0, 9),
  });
  const seen = (state) => numbers.toView(numbers.capture(state));
  expect(seen({ a: 0.29, b: -0.001, c: 4.6 })).toEqual({ a: 0.3, b: 0, c: 5 });
  expect(seen({ a: -1, b: Infinity, c: 1e30 })).toEqual({ a: 0, b: 3.14, c: 9 });
  expect(seen({ a: 0.2, b: 0.07, c: 0 }).b).toBe(0.07);
});

test("JSON has each collection as an object keyed by id", () => {
  const json = codec.toJson(codec.capture(stateWith(new Map([[4, { ...ship, secret: 1 }]]))));
  expect(json).toEqual({ clock: 0, open: true, ships: { 4: ship }, marks: {} });
});

test.each([
  [{ ...stateWith(new Map()), clock: undefined }, "state.clock is missing"],
  [stateWith([]), "state.ships must be a Map, not an array"],
  [stateWith(new Map([[3, null]])), "state.ships[3] must be an object"],
  [
    stateWith(new Map([[3, { ...ship, x: NaN }]])),
    "state.ships[3].x must be a number from -100 to 100, not NaN",
  ],
  [stateWith(new Map([[3, { ...ship, stance: "fly" }]])), "state.ships[3].stance must be one of"],
  [stateWith(new Map([["3", ship]])), 'state.ships has the key "3"'],
  [stateWith(new Map([[2 ** 31, ship]])), "has the key 2147483648"],
  [stateWith(new Map([[-1, ship]])), "has the key -1"],
  [stateWith(new Map(Array.from({ length: MAX_ENTITIES + 1 }, (_, id) => [id, ship]))), "the limit is 16384"],
])("a state that does not fit names its path (%#)", (state, message) => {
  expect(() => codec.capture(state)).toThrow(message);
});

test("8 players and 24 objects, half of them moving, take under 80 bytes a snapshot all in", () => {
  const position = t.fixed(-100, 100, 0.01);
  const arena = new ViewCodec({
    players: t.collection({ x: position, y: position, health: t.int(0, 100), score: t.int(0, 999) }),
    objects: t.collection({ x: position, y: position }),
  });
  const at = (seconds) => {
    const body = (id, speed) => ({
      x: id + Math.cos(id) * speed * seconds,
      y: id + Math.sin(id) * speed * seconds,
      health: 100,
      score: 0,
    });
    return arena.capture({
      players: new Map(Array.from({ length: 8 }, (_, id) => [id, body(id, 10)])),
      objects: new Map(Array.from({ length: 24 }, (_, id) => [id, body(id, id % 2 ? 10 : 0)])),
    });
  };
  const header = { tick: 3000, ack: 2990, depth: 1, lost: 0 };
  const message = new HostMessageWriter().snapshot(header, false, arena.encode(at(1 / 15), at(0))).take();
  const webSocketHeaderBytes = 2;
  expect(message.length + webSocketHeaderBytes).toBeLessThan(80);
  expect(arena.encode(at(0), at(0))).toHaveLength(1);
});

test("the example in docs/protocol.md", () => {
  const small = new ViewCodec({ score: t.int(0, 15), ships: t.collection({ x: t.fixed(-1, 1, 0.1) }) });
  const first = small.capture({ score: 3, ships: new Map([[2, { x: 0.5 }]]) });
  const second = small.capture({ score: 3, ships: new Map([[2, { x: 0.4 }]]) });
  expect(Buffer.from(small.encode(first)).toString("hex")).toBe("d5943d");
  expect(Buffer.from(small.encode(second, first)).toString("hex")).toBe("3806");
});
