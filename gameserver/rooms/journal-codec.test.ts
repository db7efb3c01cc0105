import { expect, test } from "vitest";
import { decodeJournal, JournalEncoder } from "./journal-codec.js";

const ENTRIES = [
  ["input", "ann", 300, Int32Array.of(-1, 2 ** 31 - 1, -(2 ** 31)), 2 ** 40],
  ["step"],
  ["confirmEvents", "ann", 2],
  ["noteRoundTrip", "ann", 40],
  ["leave", "ann"],
];
const FORMAT_1 =
  "0001020793a3616e6e90900300ac028180808080200301feffffff0fffffffff0f01040002060028051193910090919302a56c65617665a3616e6e";

test("a journal of format 1 is written and read as it was on its first day", () => {
  expect(Buffer.from(new JournalEncoder().encode(ENTRIES)).toString("hex")).toBe(FORMAT_1);
  expect(decodeJournal(Buffer.from(FORMAT_1, "hex"))).toEqual(ENTRIES);
});

test("journals that follow each other number their players apart", () => {
  const [first, second] = ["ann", "\ud800"].map((id) => [["confirmEvents", id, 1]]);
  const bytes = [first, second].map((entries) => new JournalEncoder().encode(entries).slice());
  expect(decodeJournal(Buffer.concat(bytes))).toEqual([...first, ...second]);
});

test.each([
  ["0002", "it has format 2, and this host reads 1"],
  ["01", "it does not begin with its format"],
  ["0001040001", "it names an unknown player"],
  ["000109", "9 is no operation"],
  [FORMAT_1.slice(0, -2), "ends too early"],
])("the journal %s is refused with the cause", (hex, cause) => {
  expect(() => decodeJournal(Buffer.from(hex, "hex"))).toThrow(cause);
});
