import { describe, expect, test } from "vitest";
import { BitWriter } from "../../protocol/codec/bits.js";
import { checkContract, ViewCodec } from "../../protocol/codec/index.js";
import { refusedOrValue } from "../../protocol/codec/schemas.fixture.js";
import { fitValues } from "../../protocol/codec/values.js";
import { t } from "../../protocol/fields.js";
import { Dice } from "../fuzz/dice.js";
import { changeValue, randomSchema, randomValue } from "../fuzz/random-fields.js";

const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** A random view, and a state of it that `step` changes in place. */
function randomGame(dice: Dice) {
  const [root, entity] = [t.object(randomSchema(dice, 4)), t.object(randomSchema(dice, 3))];
  const view = { ...root.fields, all: t.collection(entity.fields) };
  checkContract({ name: "random", tickRate: 30, input: {}, view });
  let values = randomValue(dice, root);
  const all = new Map();
  const step = () => {
    values = changeValue(dice, root, values);
    for (const id of times(3, () => dice.below(5))) {
      if (dice.oneIn(5)) all.delete(id);
      else all.set(id, changeValue(dice, entity, all.get(id)));
    }
    let misfits = 0;
    const fit = ({ fields }, given) => fitValues(fields, given, "state", () => misfits++);
    const entities = [...all].map(([id, each]) => [id, fit(entity, each)]);
    const json = { ...fit(root, values), all: Object.fromEntries(entities) };
    return { state: { ...values, all }, json, misfits };
  };
  return { view, step };
}

test("random nested views round-trip, whole and against any earlier frame, as fitValues gives them", () => {
  for (let seed = 0; seed < 200; seed++) {
    const dice = new Dice(seed);
    const { view, step } = randomGame(dice);
    const [host, client] = [new ViewCodec(view), new ViewCodec(view)];
    const kept = [];
    for (let tick = 0; tick < 8; tick++) {
      const { state, json, misfits } = step();
      const spare = kept.length > 2 && dice.oneIn(2) ? kept.shift() : undefined;
      const base = dice.oneIn(2) ? kept.at(-1) : dice.pick(kept);
      const sent = host.capture(state, spare?.sent);
      const received = client.decode(host.encode(sent, base?.sent), base?.received, spare?.received);
      kept.push({ sent, received, text: JSON.stringify(json) });

      let clamps = 0;
      const whole = client.decode(host.encode(host.capture(state, undefined, () => clamps++)));
      const { all, ...values } = client.toView(whole);
      expect([{ ...values, all: Object.fromEntries(all) }, clamps], `seed ${seed}`).toEqual([json, misfits]);
      // Later steps must have left the earlier frames alone.
      for (const each of kept) {
        const texts = [host.toJson(each.sent), client.toJson(each.received)].map((one) =>
          JSON.stringify(one),
        );
        expect(texts, `seed ${seed}`).toEqual([each.text, each.text]);
      }
    }
  }
});

test("damaged bytes of a random nested view are refused, or give a view within its fields", () => {
  let accepted = 0;
  for (let seed = 0; seed < 150; seed++) {
    const dice = new Dice(seed);
    const { view, step } = randomGame(dice);
    const codec = new ViewCodec(view);
    const base = codec.capture(step().state);
    const bytes = codec.encode(codec.capture(step().state), base);
    for (let round = 0; round < 6; round++) {
      const damaged = bytes.with(dice.below(bytes.length), dice.below(256));
      const frame = refusedOrValue(() => codec.decode(damaged, base));
      if (!frame) continue;
      accepted++;
      expect(JSON.stringify(codec.toJson(codec.capture(codec.toView(frame))))).toBe(
        JSON.stringify(codec.toJson(frame)),
      );
    }
  }
  expect(accepted).toBeGreaterThan(100);
});

describe("the size of a delta", () => {
  /** Checks the round trip too. */
  function bytesBetween(field, before, after) {
    const codec = new ViewCodec({ x: field });
    const [base, frame] = [codec.capture({ x: before }), codec.capture({ x: after })];
    const bytes = codec.encode(frame, base);
    expect(JSON.stringify(codec.toJson(codec.decode(bytes, base)))).toBe(JSON.stringify(codec.toJson(frame)));
    return bytes.length;
  }

  test("1,000 entities with a name and a list, 10 of them moving, are within 10% of those without", () => {
    const position = t.fixed(-1000, 1000, 0.01);
    const shipsAt = (tick) =>
      new Map(
        times(1000, (id) => [
          id,
          { x: id % 100 ? id : id + tick / 3, y: id, name: `Ship ${id}`, cargo: [1, 2, id % 9] },
        ]),
      );
    const sizeWith = (fields) =>
      bytesBetweenShips(new ViewCodec({ ships: t.collection({ x: position, y: position, ...fields }) }));
    const bytesBetweenShips = (codec) =>
      codec.encode(codec.capture({ ships: shipsAt(1) }), codec.capture({ ships: shipsAt(0) })).length;
    expect(sizeWith({ name: t.text(20), cargo: t.list(t.int(0, 9), 8) })).toBeLessThanOrEqual(
      1.1 * sizeWith({}),
    );
  });

  const lines = times(1000, (index) => `line ${index}`);
  test.each([
    ["an unchanged copy", [...lines], 1],
    ["an item appended", [...lines, "new"], 9],
    ["an item changed", lines.with(500, "new"), 9],
    ["two items changed, far apart", lines.with(5, "new").with(900, "new"), 14],
    ["an item inserted", lines.toSpliced(500, 0, "new"), 9],
    ["items removed", lines.toSpliced(500, 9), 5],
    ["the oldest dropped and one appended", [...lines.slice(1), "new"], 10],
    ["three dropped and two appended", [...lines.slice(3), "new", "new"], 14],
    ["one put in front and the last dropped", ["new", ...lines.slice(0, -1)], 10],
  ])("a list of 1,000 texts with %s", (_, after, bytes) => {
    expect(bytesBetween(t.list(t.text(9), 1001), lines, after)).toBeLessThanOrEqual(bytes);
  });

  test("a feed whose items repeat is not sent again", () => {
    const feed = (first) => times(300, (index) => (first + index) % 7 === 0);
    expect(bytesBetween(t.list(t.bool(), 300), feed(0), feed(2))).toBeLessThanOrEqual(6);
  });

  test("numbers in objects, optionals and lists take the small deltas of others", () => {
    const wide = t.int(0, 2 ** 32 - 1);
    const fields = (value) => Object.fromEntries(times(40, (index) => [`f${index}`, value]));
    const flat = new ViewCodec(fields(wide));
    const { length } = flat.encode(flat.capture(fields(1001)), flat.capture(fields(1000)));
    expect(bytesBetween(t.object(fields(wide)), fields(1000), fields(1001))).toBe(length);
    expect(bytesBetween(t.optional(t.object(fields(wide))), fields(1000), fields(1001))).toBe(length);
    const moved = (by) => times(100, (index) => index * 1000 + by);
    expect(bytesBetween(t.list(wide, 100), moved(0), moved(1))).toBeLessThan(30);
  });

  test("a float that changes by 1% takes under 20 bits", () => {
    const grown = (factor) => times(100, (index) => (index - 50.5) * factor);
    expect(bytesBetween(t.list(t.float(), 100), grown(1), grown(1.01)) * 8).toBeLessThan(20 * 100);
  });
});

describe("capturing", () => {
  const codec = new ViewCodec({
    ships: t.collection({ name: t.text(4), holds: t.list(t.object({ items: t.list(t.float(), 3) }), 2) }),
  });
  const stateWith = (changes) => ({
    ships: new Map([[7, { name: "a", holds: [{ items: [1] }], ...changes }]]),
  });

  test("frames share a list that has not changed, and a view shares nothing with them", () => {
    const state = stateWith({});
    const [first, second] = [codec.capture(state), codec.capture(state)];
    expect(second.collections[0].sequences[1]).toBe(first.collections[0].sequences[1]);
    codec.toView(first).ships.get(7).holds[0].items.push(2);
    expect(codec.toView(first)).toEqual(stateWith({}));
  });

  test.each([
    [{ name: 5 }, "state.ships[7].name must be a string, not 5"],
    [{ holds: undefined }, "state.ships[7].holds is missing"],
    [{ holds: new Set() }, "state.ships[7].holds must be an array, not an object"],
    [{ holds: [null] }, "state.ships[7].holds[0] must be an object, not null"],
    [{ holds: [{ items: [] }, { items: [0, 0, NaN] }] }, "state.ships[7].holds[1].items[2] must be a number"],
  ])("a wrong type names its path (%#)", (changes, message) => {
    expect(() => codec.capture(stateWith(changes))).toThrow(message);
  });

  test("the longest text and list, and the deepest field, arrive whole", () => {
    const wrap = (inner, wrapper) => times(8, () => 0).reduce(wrapper, inner);
    const view = {
      text: t.text(16_384),
      list: t.list(t.int(0, 16_383), 16_384),
      deep: wrap(t.float(), (field) => t.list(field, 1)),
    };
    const state = {
      text: "😀".repeat(16_384),
      list: times(16_384, (index) => index),
      deep: wrap(1, (value) => [value]),
    };
    const large = new ViewCodec(view);
    expect(large.toView(large.decode(large.encode(large.capture(state))))).toEqual(state);
  });
});

describe("a decoder refuses", () => {
  const golombs =
    (...numbers) =>
    (writer) =>
      numbers.forEach((number) => writer.writeGolomb(number));
  const text =
    (...bytes) =>
    (writer) => [writer.writeGolomb(bytes.length), ...bytes.map((byte) => writer.write(byte, 8))];
  const bools = t.list(t.bool(), 3);

  test.each([
    ["a text that is too long", t.text(1), "", text(97, 98), "view.x is out of range"],
    ["an encoded surrogate", t.text(9), "", text(0xed, 0xa0, 0x80), "view.x is not UTF-8"],
    ["a text longer than the message", t.text(9), "", golombs(2 ** 30), "ends too early"],
    [
      "a list that is too long",
      bools,
      [true, true, true],
      golombs(1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0),
      "out of range",
    ],
    ["keeping more than the base has", bools, [true], golombs(1, 2, 0, 0, 0), "out of range"],
    ["dropping more than the base has", bools, [true], golombs(1, 0, 2, 0, 0), "out of range"],
    [
      "empty objects that take no bits",
      t.list(t.object({}), 16_384),
      [],
      golombs(1, 0, 0, 0, 16_384),
      "ends too early",
    ],
  ])("%s", (_, field, x, write, message) => {
    const codec = new ViewCodec({ x: field });
    const writer = new BitWriter();
    // The same ids; some row, the one sequence, this row and its sequence have changed.
    writer.write(0b11110, 5);
    write(writer);
    expect(() => codec.decode(writer.take(), codec.capture({ x }))).toThrow(
      expect.objectContaining({ code: "malformed_message", message: expect.stringContaining(message) }),
    );
  });

  test("a float that is not finite", () => {
    const writer = new BitWriter();
    // One new row, with the id 0.
    writer.write(0b010101, 6);
    writer.write(0xfeffffff, 32);
    expect(() => new ViewCodec({ x: t.float() }).decode(writer.take())).toThrow("view.x is out of range");
  });
});
