import { expect, test } from "vitest";
import { BatchedReads } from "./batched-reads.js";

/** Each command waits to be sealed, or refused, by the test. */
function rig() {
  const commands = [];
  const reads = new BatchedReads(
    (seal) => new Promise((answer, refuse) => commands.push({ seal, answer, refuse })),
  );
  return { reads, commands };
}

test("readings share a command until it is sent, and each gets its own answers", async () => {
  const { reads, commands } = rig();
  const early = [reads.read(["a", "b"]), reads.read(["c", "a", "a"])];
  expect(commands[0].seal()).toEqual(["a", "b", "c"]);
  const late = reads.read(["a"]);
  expect(commands[1].seal()).toEqual(["a"]);
  commands[0].answer([1, 2, 3]);
  commands[1].answer([4]);
  expect(await Promise.all([...early, late])).toEqual([[1, 2], [3, 1, 1], [4]]);
});

test("a reading is never split, and a full command takes no more", () => {
  const { reads, commands } = rig();
  for (const [prefix, length] of Object.entries({ a: 600, b: 400, c: 1, d: 1500 }))
    void reads.read(Array.from({ length }, (_, index) => prefix + index));
  expect(commands.map(({ seal }) => seal().length)).toEqual([1000, 1, 1500]);
});

test("a refused command fails its own readings and no later one", async () => {
  const { reads, commands } = rig();
  const doomed = reads.read(["a"]);
  commands[0].refuse(new Error("down"));
  await expect(doomed).rejects.toThrow("down");
  const next = reads.read(["b"]);
  expect(commands[1].seal()).toEqual(["b"]);
  commands[1].answer([2]);
  expect(await next).toEqual([2]);
});
