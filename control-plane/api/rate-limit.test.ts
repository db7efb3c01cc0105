import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { virtualContext } from "../results/results.fixture.js";
import { StoreUnavailableError } from "../store/store.js";
import { networkOf, RateLimit } from "./rate-limit.js";

const replicasOf = (context, count, perMinute) =>
  Array.from({ length: count }, () => new RateLimit(context, "requests", perMinute));

async function granted(limits, callerId = "ann") {
  const outcomes = await Promise.allSettled(limits.map((limit) => limit.spend(callerId)));
  return outcomes.filter(({ status }) => status === "fulfilled").length;
}

test("however requests are spread, replicas grant the limit, less 5% or plus 1% for each other replica", async () => {
  const bursts = fc.array(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 120 })), {
    minLength: 1,
    maxLength: 30,
  });
  await fc.assert(
    fc.asyncProperty(bursts, async (plan) => {
      const replicas = replicasOf(virtualContext(), 4, 600);
      let [asked, total] = [0, 0];
      for (const [replica, size] of plan) {
        asked += size;
        total += await granted(Array(size).fill(replicas[replica]));
      }
      expect(total).toBeGreaterThanOrEqual(Math.min(asked, 600 - 3 * 30));
      expect(total).toBeLessThanOrEqual(600 + 3 * 6);
    }),
    { seed: 5, numRuns: 60 },
  );
});

test("a refusal says how long to wait, that wait is enough, and it concerns one caller", async () => {
  const context = virtualContext();
  const [one, other] = replicasOf(context, 2, 2);
  expect(await granted([one, one])).toBe(2);
  await context.clock.advance(20_000);
  await expect(other.spend("ann")).rejects.toMatchObject({ code: "rate_limited", retryAfterSeconds: 40 });
  expect(await granted([other], "bob")).toBe(1);
  await context.clock.advance(40_000);
  expect(await granted([one, other, other])).toBe(2);
});

test("a light caller costs the store nothing", async () => {
  const context = virtualContext();
  expect(await granted(Array(6).fill(new RateLimit(context, "requests", 600)))).toBe(6);
  expect(context.store.keyCount()).toBe(0);
});

test("while the store is down, each replica keeps the limit alone", async () => {
  const context = virtualContext();
  const get = vi.spyOn(context.store, "get").mockRejectedValue(new StoreUnavailableError("down"));
  expect(await granted(Array(30).fill(new RateLimit(context, "requests", 20)))).toBe(20);
  expect(get).toHaveBeenCalledOnce();
});

test.each([
  ["192.0.2.1", "192.0.2.1"],
  ["192.0.2.1:4000", "192.0.2.1"],
  ["::ffff:192.0.2.1", "192.0.2.1"],
  ["2001:db8:0:7::1", "2001:db8:0:7::"],
  ["[2001:DB8:0:7:ffff::2]:4000", "2001:db8:0:7::"],
  ["not an address", "unknown"],
])("%s counts as %s", (address, network) => expect(networkOf(address)).toBe(network));
