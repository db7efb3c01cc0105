import { expect, test } from "vitest";
import { DevTrials } from "./dev-trials.js";

function develop() {
  const [lines, commands] = [[], []];
  let shown = null;
  const admin = { trial: async () => shown, commandRollout: async (...command) => commands.push(command) };
  const trials = new DevTrials(admin, (line) => lines.push(line));
  const see = (onDisk, state, oldRooms = 1) => {
    shown = state && { version: "v2", state, cause: state === "halted" ? "It threw:\n\u001bno" : null };
    return trials.follow(onDisk, [
      { version: "v1", rooms: oldRooms },
      { version: "v2", rooms: 0 },
    ]);
  };
  return { lines, commands, see };
}

test("tells of a halt once, and promotes the build when the old one has no match left", async () => {
  const { lines, commands, see } = develop();
  for (const state of [null, "rehearsal", "halted", "halted"]) await see("v2", state);
  expect([commands, lines]).toEqual([
    [],
    ["Build v2 was held back. It threw: ?no", expect.stringContaining("stays on the old build")],
  ]);
  await see("v2", "halted", 0);
  expect(commands).toEqual([["promote", "v2"]]);
});

test("leaves a halted build that is not on disk, and tries it again when it is saved again", async () => {
  const { commands, see } = develop();
  await see("v1", "halted", 0);
  await see("v1", "halted", 0);
  await see("v2", "halted");
  expect(commands).toEqual([["resume", "v2"]]);
});
