import { expect, test } from "vitest";
import { createLogger } from "../../runtime/logger.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { gameLogOf } from "./game-log.js";

function open() {
  const [clock, lines] = [new VirtualClock(), [] as Record<string, unknown>[]];
  const logger = createLogger("host", "info", { write: (line) => void lines.push(JSON.parse(line)) });
  const logOf = (roomId) => gameLogOf({ clock, logger }, roomId);
  const log = logOf("room");
  const written = (message, data?) => {
    log("info", message, data, 0);
    return lines.at(-1)!;
  };
  return { clock, lines, log, logOf, written };
}

test("a line has its level, room, tick and data", () => {
  const { log, lines } = open();
  log("warn", "100%s sure", { seat: 1 }, 42);
  expect(lines).toMatchObject([
    { level: 40, msg: "100%s sure", roomId: "room", tick: 42, data: { seat: 1 } },
  ]);
});

test("a room logs 200 lines at once and 20 a second, and says how many were dropped", () => {
  const { clock, log, logOf, lines } = open();
  const flood = (level, count) => Array.from({ length: count }, () => log(level, "line", undefined, 0));
  flood("debug", 500);
  flood("info", 203);
  expect(lines).toHaveLength(200);
  logOf("other")("info", "line", undefined, 0);
  expect(lines.splice(0).at(-1)).toMatchObject({ roomId: "other" });

  clock.stall(1000);
  flood("info", 21);
  expect(lines.map(({ dropped }) => dropped)).toEqual([3, ...Array(19).fill(undefined)]);
});

test("a message is cut at 2,000 characters, and data is left out beyond 16 KiB", () => {
  const { written } = open();
  expect(written("m".repeat(2000)).msg).toHaveLength(2000);
  expect(written("m".repeat(2001)).msg).toHaveLength(2000);
  const fitting = "é".repeat((16_384 - 2) / 2);
  expect(written("", fitting).data).toBe(fitting);
  expect(written("", `${fitting}x`).data).toBe("(16385 bytes; the limit is 16384)");
});

test("what is not JSON is logged all the same", () => {
  const { written } = open();
  const data = { map: new Map([[1, new Set([2n])]]), error: new Error("boom") };
  expect(written("", data).data).toEqual({
    map: [[1, ["2"]]],
    error: expect.stringContaining("Error: boom"),
  });
  const circle: object[] = [];
  circle.push(circle);
  expect(written("", circle).data).toMatch(/^\(not JSON: .*circular/);
  expect(written({ not: "text" }).msg).toBe('{"not":"text"}');
  expect(written(undefined, 7)).toMatchObject({ data: 7 });
});
