import { expect, test } from "vitest";
import { checkOrder, LinkFraming, MAX_LINK_FRAME_BYTES } from "./channel.js";

const framing = new LinkFraming(checkOrder);

test("small messages share a frame, and large ones that pass its limit together do not", () => {
  const small = Array.from({ length: 1000 }, (_, index) => ({ type: "gone", index }));
  expect(framing.pack(small).map((frame) => framing.unpack(frame))).toEqual([small]);

  const large = Array.from({ length: 17 }, (_, index) => ({
    type: "room",
    bytes: Buffer.alloc(4 * 2 ** 20, index),
  }));
  const received = framing.pack(large).map((frame) => framing.unpack(frame));
  expect(received.map(([{ bytes }]) => [bytes.length, bytes.at(-1)])).toEqual(
    large.map((_, index) => [4 * 2 ** 20, index]),
  );
});

test("a frame may be as long as the limit, and no longer", () => {
  const frameOf = (length) => framing.pack([{ type: "room", bytes: Buffer.alloc(length) }])[0];
  const spare = MAX_LINK_FRAME_BYTES - (frameOf(2 ** 20).length - 2 ** 20);
  expect(framing.unpack(frameOf(spare))).toHaveLength(1);
  expect(() => framing.unpack(frameOf(spare + 1))).toThrow("the limit is 67108864");
});
