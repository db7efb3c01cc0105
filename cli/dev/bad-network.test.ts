import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { DelayLine, conditionsOf } from "./bad-network.js";

/** Sends a packet every 30 ms, and gives those that arrive, in order of arrival. */
async function pass(kind) {
  const clock = new VirtualClock();
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const line = new DelayLine({ latency: 150, jitter: 30, loss: 10 }, clock, random);
  const arrived = [];
  for (let index = 0; index < 1000; index++) {
    const arrive = () => arrived.push({ index, delayMs: clock.elapsed() - index * 30 });
    clock.after(index * 30, () => line[kind](arrive));
  }
  await clock.advance(31_000);
  const delays = arrived.map(({ delayMs }) => delayMs);
  const isOrdered = arrived.every(({ index }, at) => at === 0 || index > arrived[at - 1].index);
  return { count: arrived.length, least: Math.min(...delays), most: Math.max(...delays), isOrdered };
}

const near = (value) => expect.closeTo(value, -1);

test("datagrams are delayed, reordered and lost", async () => {
  const count = expect.closeTo(900, -2);
  expect(await pass("datagram")).toEqual({ count, least: near(45), most: near(105), isOrdered: false });
});

test("a stream keeps all in order, and a loss holds it up for a round trip", async () => {
  expect(await pass("stream")).toEqual({ count: 1000, least: near(45), most: near(255), isOrdered: true });
});

test("with no flag, or all at 0, nothing stands in the way", () => {
  expect([conditionsOf({}), conditionsOf({ latency: 0, loss: 0 })]).toEqual([undefined, undefined]);
  expect(conditionsOf({ loss: 0.5 })).toEqual({ latency: 0, jitter: 0, loss: 0.5 });
});
