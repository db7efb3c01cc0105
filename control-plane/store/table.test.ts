import { describe, expect, it } from "vitest";
import { Table } from "./table.js";

interface Score {
  readonly points: readonly number[];
}

const scores = new Table<Score>({
  name: "score",
  format: 4,
  conversions: {
    2: (points: number) => ({ points }),
    3: ({ points }: { points: number }): Score => ({ points: [points] }),
  },
});

function storedAs(format: unknown, value: unknown): Buffer {
  return Buffer.from(new Table({ name: "score", format: format as number }).write("ann", value).value!);
}

describe("a table", () => {
  it.each([
    [2, 7],
    [3, { points: 7 }],
    [4, { points: [7] }],
  ])("reads a record of format %i in today's shape", (format, value) => {
    expect(scores.decode(storedAs(format, value))).toEqual({ points: [7] });
  });

  it("writes a converted record back in today's format", () => {
    const { value } = scores.write("ann", scores.decode(storedAs(2, 7)));
    expect(value).toEqual(storedAs(4, { points: [7] }));
  });

  it("gives readings that share their bytes the converted value", () => {
    const bytes = storedAs(2, 7);
    const first = scores.decode(bytes);
    expect(scores.decode(bytes)).toBe(first);
  });

  it("refuses a record from a newer release", () => {
    expect(() => scores.decode(storedAs(5, {}))).toThrow(
      "A score record has format 5, and this release reads format 4. A newer release wrote it.",
    );
  });

  it.each([1, 2.5, "2", "constructor", null])("refuses the unknown format %s", (format) => {
    expect(() => scores.decode(storedAs(format, 7))).toThrow(
      `A score record has format ${format}, and this release reads format 4. It has no conversion from that one.`,
    );
  });
});
