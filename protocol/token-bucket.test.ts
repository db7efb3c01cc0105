import { expect, test } from "vitest";
import { TokenBucket } from "./token-bucket.js";

const RATE = { burst: 3, intervalMs: 100 };
const takeAt = (bucket, ...times) => times.map((nowMs) => bucket.take(RATE, nowMs));

test("allows the burst at once, and says how early the next token is", () => {
  expect(takeAt(new TokenBucket(), 0, 0, 0, 50)).toEqual([-200, -100, 0, 50]);
});

test("allows the rate for ever, and saves up no more than the burst", () => {
  const bucket = new TokenBucket();
  expect(takeAt(bucket, 0, 0, 0, 100, 200, 300).slice(2)).toEqual([0, 0, 0, 0]);
  expect(takeAt(bucket, 9000, 9000, 9000, 9000)).toEqual([-200, -100, 0, 100]);
});

test("goes on from the time at which it will be full", () => {
  expect(takeAt(new TokenBucket(1200), 1000, 1000)).toEqual([0, 100]);
});

test("a refused try leaves no debt", () => {
  const bucket = new TokenBucket();
  const tries = [0, 0, 0, 0, 0, 99, 100, 100].map((nowMs) => bucket.tryTake(RATE, nowMs));
  expect(tries).toEqual([true, true, true, false, false, false, true, false]);
});
