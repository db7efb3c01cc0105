import fc from "fast-check";
import { expect, test } from "vitest";
import { BatchWriter, readBatch } from "./records.js";

const record = fc.tuple(
  fc.nat(255),
  fc.nat(2 ** 32 - 1),
  fc.oneof(fc.uint8Array(), fc.string({ unit: "grapheme" })),
);

function read(frame) {
  const records = [];
  readBatch(frame, (kind, session, body) => records.push([kind, session, Buffer.from(body).toString("hex")]));
  return records;
}

test("every frame reads back as written, even after later ones", () => {
  const writer = new BatchWriter();
  const property = fc.property(fc.array(fc.array(record)), (batches) => {
    const frames = batches.map((records) => {
      for (const [kind, session, body] of records) writer.add(kind, session, body);
      return writer.take();
    });
    expect(frames.map(read)).toEqual(
      batches.map((records) =>
        records.map(([kind, session, body]) => [kind, session, Buffer.from(body).toString("hex")]),
      ),
    );
  });
  fc.assert(property, { seed: 1 });
});

test("a batch may outgrow its slab", () => {
  const writer = new BatchWriter();
  const bodies = [1, 2, 3].map((fill) => Buffer.alloc(200_000, fill));
  for (const body of bodies) writer.add(1, 7, body);
  expect(read(writer.take())).toEqual(bodies.map((body) => [1, 7, body.toString("hex")]));
});

test("a frame that is cut anywhere inside a record is refused", () => {
  const writer = new BatchWriter();
  writer.add(1, 1, "hello");
  const frame = writer.take();
  for (let length = 1; length < frame.length; length++) {
    expect(() => read(frame.subarray(0, length))).toThrow("middle of a record");
  }
});
