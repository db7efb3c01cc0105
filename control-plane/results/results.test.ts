import { expect, test } from "vitest";
import { listResults, readResult } from "./read-results.js";
import { storeResult, virtualContext } from "./results.fixture.js";
import { sweepResults } from "./retention.js";

const HOUR_MS = 3_600_000;

test("a result is read by its players, and looks absent to any other", async () => {
  const context = virtualContext();
  await storeResult(context, "room");
  expect(await readResult(context, "room", "bob")).toMatchObject({
    winner: 0,
    recordedAt: "2030-01-01T00:00:00.000Z",
  });
  const refusal = (roomId) =>
    readResult(context, roomId, "cy").catch(({ code, message }) => [code, message.replace(roomId, "")]);
  expect(await refusal("room")).toEqual(await refusal("absent"));
  expect(await refusal("room")).toContain("result_not_found");
});

test("pages give each result once, also where many share a millisecond", async () => {
  const context = virtualContext();
  const roomIds = Array.from({ length: 25 }, (_, index) => `room-${100 + index}`);
  for (const [index, roomId] of roomIds.entries()) {
    if (index === 10) await context.clock.advance(1000);
    await storeResult(context, roomId);
  }
  const listFrom = async (query) => {
    const { items, next } = await listResults(context, { ...query, limit: 4 });
    return [...items.map(({ roomId }) => roomId), ...(next ? await listFrom({ ...query, after: next }) : [])];
  };
  expect(await listFrom({})).toEqual(roomIds);
  expect(await listFrom({ since: "2030-01-01T01:00:01+01:00" })).toEqual(roomIds.slice(10));
});

test.each([
  { since: "2030-01-01T00:00:00" },
  { since: "2030-13-01T00:00:00Z" },
  { since: "" },
  { after: "room" },
])("%j is refused", async (query) => {
  await expect(listResults(virtualContext(), query)).rejects.toMatchObject({ code: "invalid_request" });
});

test("a result lasts for the retention, and then leaves only the time of the newest that was removed", async () => {
  const context = virtualContext({
    settings: { matchmaking: { resultRetentionHours: 2 } },
    sendWebhook() {},
  });
  await storeResult(context, "room");
  await context.clock.advance(2 * HOUR_MS - 1);
  await sweepResults(context);
  expect((await readResult(context, "room")).roomId).toBe("room");

  await context.clock.advance(1);
  await expect(readResult(context, "room")).rejects.toMatchObject({ code: "result_not_found" });
  await sweepResults(context);
  expect(context.store.keyCount()).toBe(1);
  await context.clock.advance(30 * 24 * HOUR_MS);
  expect(context.store.keyCount()).toBe(0);
});
