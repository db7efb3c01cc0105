import fc from "fast-check";
import { expect, test } from "vitest";
import { ViewCodec } from "../../protocol/codec/index.js";
import { writeNumberedView } from "../../protocol/codec/numbered-view.js";
import { refusedOrValue, SEEDED } from "../../protocol/codec/schemas.fixture.js";
import { t } from "../../protocol/fields.js";
import { LossyLink } from "./lossy-link.js";

const codec = new ViewCodec({ score: t.int(0, 1000) });

/** Snapshot `id` has the score `id`. */
function snapshot(id, baseId = id) {
  const base = baseId === id ? undefined : codec.capture({ score: baseId });
  return writeNumberedView({
    id,
    baseAge: id - baseId,
    view: codec.encode(codec.capture({ score: id }), base),
  });
}

test("it decodes from any base that it has, skips the rest, and confirms only what it decoded", () => {
  const confirmed = [];
  const link = new LossyLink((id) => confirmed.push(id));
  const arrivals = [[1], [3, 1], [2, 1], [3, 1], [4, 2], [32, 1], [40, 35], [41]];
  const scores = arrivals.map(([id, baseId]) => {
    const frame = link.decode(codec, snapshot(id, baseId));
    link.send();
    return frame && codec.toView(frame).score;
  });
  expect(scores).toEqual([1, 3, null, null, null, 32, null, 41]);
  expect(confirmed).toEqual([1, 3, 3, 3, 3, 32, 32, 41]);
});

test("garbage is refused with malformed_message, or skipped, or is a view", () => {
  expect(() => new LossyLink(() => {}).decode(codec, snapshot(40, 8))).toThrow("base is out of range");
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      const frame = refusedOrValue(() => new LossyLink(() => {}).decode(codec, bytes));
      if (frame) expect(codec.toView(frame).score).toBeLessThanOrEqual(1000);
    }),
    SEEDED,
  );
});
