import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  checkHello,
  HostMessageWriter,
  InputCodec,
  PlayerMessageReader,
  PlayerMessageWriter,
  readHostMessage,
  readJsonInput,
} from "./index.js";
import { anyInput, input, refusedOrValue, SEEDED } from "./schemas.fixture.js";

const codec = new InputCodec(input);
const writer = new PlayerMessageWriter(codec);
const reader = new PlayerMessageReader(codec);
const neutral = { x: 0, aim: 0, gear: 3, wide: 0, shield: false, fire: false, weapon: "gun" };

function slotsOf(value, method = "readJson") {
  const slots = new Int32Array(codec.size);
  if (method === "readJson") readJsonInput(codec, value, slots);
  else codec[method](value, slots);
  return slots;
}
const valuesOf = (slots, index = 0) => codec.unpack(slots, index * codec.size, {});

describe("inputs", () => {
  test("neutral is 0 or the nearest bound, false, and the first choice", () => {
    expect(codec.createValues()).toEqual(neutral);
    expect(valuesOf(slotsOf({ x: 1 }))).toEqual({ ...neutral, x: 1 });
    expect(codec.pressSlots).toEqual([5]);
  });

  test.each([
    [[], "input must be an object"],
    [{ x: 2 }, "input.x must be a whole number from -1 to 1, not 2"],
    [{ x: 0.5 }, "input.x must be a whole number"],
    [{ aim: "1" }, "input.aim must be a number"],
    [{ fire: 1 }, "input.fire must be true or false"],
    [{ fire: null }, "input.fire must be true or false"],
    [{ weapon: "axe" }, "input.weapon must be one of"],
    [JSON.parse('{"__proto__":1}'), 'input has no field "__proto__"'],
  ])("JSON is checked strictly (%#)", (value, message) => {
    const refusal = { code: "malformed_message", message: expect.stringContaining(message) };
    expect(() => slotsOf(value)).toThrow(expect.objectContaining(refusal));
  });

  test("a bot's input is rounded and clamped, but must have the right types", () => {
    const values = valuesOf(slotsOf({ x: 5, aim: 1.234, extra: 1 }, "quantise"));
    expect(values).toEqual({ ...neutral, x: 1, aim: 1.23 });
    expect(() => slotsOf({ aim: NaN }, "quantise")).toThrow("input.aim must be a number");
  });
});

describe("to the host", () => {
  test("a batch of inputs survives the round trip", () => {
    const batches = fc.array(anyInput, { minLength: 1, maxLength: 16 });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 2 ** 31 - 16 }), batches, (firstSeq, inputs) => {
        const slots = inputs.map((value) => slotsOf(value));
        expect(reader.read(writer.inputs(firstSeq, slots))).toBe("inputs");
        expect([reader.firstSeq, reader.count]).toEqual([firstSeq, inputs.length]);
        expect(inputs.map((_, index) => valuesOf(reader.slots, index))).toEqual(inputs);
      }),
      SEEDED,
    );
  });

  test("hello, ack and leave survive the round trip", () => {
    const hello = {
      type: "hello",
      resume: "é".repeat(200),
      acks: true,
      cursor: { event: 3, timeline: 2e12 },
    };
    expect([reader.read(writer.hello(hello)), reader.hello]).toEqual(["hello", hello]);
    expect([reader.read(writer.ack(2 ** 40)), reader.event]).toEqual(["ack", 2 ** 40]);
    expect(reader.read(writer.leave())).toBe("leave");
  });

  test.each([
    [[], "ends too early"],
    [[9], "9 is not a kind of message"],
    [[4, 0], "bytes left over"],
    [[2, 0, 1], "sequence numbers run from 1"],
    [[2, 1, 17], "1 to 16 inputs"],
    [[2, 1, 1, 3], "input.x is out of range"],
    [[3, ...Array(9).fill(255)], "longer than 7 bytes"],
    [[1, 255], "not JSON in UTF-8"],
  ])("bad bytes name their fault (%#)", (bytes, message) => {
    expect(() => reader.read(Uint8Array.from(bytes))).toThrow(message);
  });

  test.each([
    [{}, "exactly one of"],
    [{ token: "a", resume: "b" }, "exactly one of"],
    [{ token: 1 }, "hello.token must be a string"],
    [{ token: "a", acks: 1 }, "hello.acks"],
    [{ token: "a", cursor: { event: -1, timeline: 0 } }, "hello.cursor"],
  ])("a bad hello names its fault (%#)", (fields, message) => {
    expect(() => checkHello({ type: "hello", ...fields })).toThrow(message);
  });
});

describe("to the player", () => {
  const count = fc.nat(2 ** 31 - 1);
  const snapshot = fc.record({
    type: fc.constant("snapshot"),
    whole: fc.boolean(),
    tick: count,
    ack: count,
    depth: count,
    lost: count,
    view: fc.oneof(
      fc.uint8Array(),
      fc.nat(20_000).map((length) => new Uint8Array(length).fill(length)),
    ),
  });
  const event = fc.record({ type: fc.constant("event"), seq: count, name: fc.string({ unit: "grapheme" }) });
  const comparable = (record) =>
    record.view ? { ...record, view: Buffer.from(record.view).toString("hex") } : record;

  test("records survive the round trip, and later messages leave earlier ones intact", () => {
    const shared = new HostMessageWriter();
    fc.assert(
      fc.property(fc.array(fc.array(fc.oneof(snapshot, event), { maxLength: 4 })), (messages) => {
        const sent = messages.map((records) => {
          for (const record of records) {
            if (record.type === "snapshot") shared.snapshot(record, record.whole, record.view);
            else shared.control(record);
          }
          return shared.take();
        });
        expect(sent.flatMap(readHostMessage).map(comparable)).toEqual(messages.flat().map(comparable));
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });

  test("a record of an unknown kind is skipped", () => {
    const known = new HostMessageWriter().control({ type: "moving", url: "ws://b" }).take();
    expect(readHostMessage(Uint8Array.of(77, 2, 0, 0, ...known))).toEqual([
      { type: "moving", url: "ws://b" },
    ]);
  });
});

test("garbage in either direction is refused with malformed_message, or is a valid message", () => {
  fc.assert(
    fc.property(fc.nat(5), fc.uint8Array({ maxLength: 24 }), (kind, rest) => {
      const bytes = Uint8Array.of(kind, ...rest);
      if (refusedOrValue(() => reader.read(bytes)) === "inputs") {
        expect(slotsOf(valuesOf(reader.slots))).toEqual(reader.slots.slice(0, codec.size));
      }
      for (const record of refusedOrValue(() => readHostMessage(bytes)) ?? []) {
        expect(record.type).toBeTypeOf("string");
      }
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});
