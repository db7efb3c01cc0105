import { expect, test } from "vitest";
import { Leadership } from "../core/leadership.js";
import { listResults } from "./read-results.js";
import { storeResult, virtualContext } from "./results.fixture.js";
import { ResultEviction } from "./retention.js";

/** Stores the old results, and an hour later the new ones. */
async function withResults(old, fresh, parts = {}) {
  const context = virtualContext(parts);
  for (let at = 0; at < old + fresh; at++) {
    if (at === old) await context.clock.advance(3_600_000);
    await storeResult(context, `room-${10_000 + at}`);
  }
  return context;
}

/** Returns how many results went. */
async function evict(context) {
  const eviction = new ResultEviction(context);
  while (await eviction.pass());
  return Number((await listResults(context, { limit: 1 })).items[0].roomId.slice(5)) - 10_000;
}

test.each([
  [799, 0],
  [800, 250],
  [899, 250],
  [900, 400],
])("with %i bytes of 1000 in use, %i of 250 old and 250 new results give way", async (used, gone) => {
  const context = await withResults(250, 250);
  context.store.memory = async () => ({ isFull: false, bytes: { used, limit: 1000 } });
  expect(await evict(context)).toBe(gone);
});

test("a store with no limit loses none", async () => {
  const context = await withResults(250, 1);
  context.store.memory = async () => ({ isFull: false, bytes: { used: 1e12, limit: 0 } });
  expect(await evict(context)).toBe(0);
});

test("a full store that tells no figures loses a fifth, and the webhook's losses are counted", async () => {
  const context = await withResults(0, 2000, { sendWebhook() {} });
  let readings = 0;
  context.store.memory = async () => ({ isFull: readings++ === 0 });
  expect(await evict(context)).toBe(400);
  expect((await context.metrics.webhookDropped.get()).values[0].value).toBe(400);
});

test("while the store is full there is a leader to free it, who takes it for an outage", async () => {
  const context = virtualContext();
  let outcome = "full";
  context.store.lease = async () => outcome;
  const leadership = new Leadership(context, () => {});
  await context.clock.advance(600_000);
  expect(leadership).toMatchObject({ isLeader: true, isSettled: false });
  outcome = "renewed";
  await context.clock.advance(3400);
  expect(leadership.isSettled).toBe(true);
});
