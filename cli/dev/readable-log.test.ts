import { expect, test } from "vitest";
import { readableLine } from "./readable-log.js";

test("a player's text in a game's line can neither start another line nor steer the terminal", () => {
  const entry = { level: 40, pid: 1, msg: "Ann\n\u001b[2J", roomId: "r1", tick: 7, data: { name: "\u009b" } };
  expect(readableLine("host-1", JSON.stringify(entry), new Date(2030, 0, 1, 12))).toBe(
    String.raw`12:00:00 [host-1] warning: Ann\n\x1b[2J roomId="r1" tick=7 data={"name":"\x9b"}`,
  );
});
