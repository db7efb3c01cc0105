import { expect, test } from "vitest";
import { virtualContext } from "../results/results.fixture.js";
import { claimOrReplay, storeAnswer } from "./idempotency.js";

const claimBy = (holder) => ({ id: "key", fingerprint: "request", holder });
const answerOf = (status, body = "{}") => ({ status, contentType: "application/json", body });

test("a repeat waits for the first answer, which is kept for ten minutes", async () => {
  const context = virtualContext();
  expect(await claimOrReplay(context, claimBy("first"))).toBeNull();
  const repeat = claimOrReplay(context, claimBy("second"));
  await context.clock.advance(500);
  await storeAnswer(context, claimBy("first"), answerOf(201));
  await context.clock.advance(599_999);
  expect([await repeat, await claimOrReplay(context, claimBy("third"))]).toEqual([
    answerOf(201),
    answerOf(201),
  ]);
  await context.clock.advance(1);
  expect(await claimOrReplay(context, claimBy("fourth"))).toBeNull();
});

test.each([429, 500, 503])("after status %i the request is carried out again", async (status) => {
  const context = virtualContext();
  await claimOrReplay(context, claimBy("first"));
  await storeAnswer(context, claimBy("first"), answerOf(status));
  expect(await claimOrReplay(context, claimBy("second"))).toBeNull();
});

test("a replica that stalls blocks its key for 10 s, and cannot replace its successor's answer", async () => {
  const context = virtualContext();
  await claimOrReplay(context, claimBy("stalled"));
  const early = claimOrReplay(context, claimBy("early")).catch(({ code }) => code);
  await context.clock.advance(10_000);
  expect(await early).toBe("request_in_progress");

  expect(await claimOrReplay(context, claimBy("successor"))).toBeNull();
  await storeAnswer(context, claimBy("successor"), answerOf(201, "new"));
  await storeAnswer(context, claimBy("stalled"), answerOf(201, "old"));
  expect((await claimOrReplay(context, claimBy("later"))).body).toBe("new");
});
