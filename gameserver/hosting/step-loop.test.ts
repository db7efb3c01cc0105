import { expect, test } from "vitest";
import { withDefaults, type Overrides } from "../../runtime/settings.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { HostMetrics } from "../core/metrics.js";
import { HostSettings } from "../core/settings.js";
import { StepLoop } from "./step-loop.js";

function startLoop(tickRate: number, steps: Overrides<HostSettings>["steps"] = {}, stepMs = 0) {
  const clock = new VirtualClock();
  const metrics = new HostMetrics();
  const frames: number[] = [];
  const loop = new StepLoop(
    { clock, metrics, settings: withDefaults(HostSettings, { steps }) },
    tickRate,
    (count) => {
      frames.push(count);
      clock.stall(count * stepMs);
    },
  );
  const dropped = async () => (await metrics.droppedSteps.get()).values[0]!.value;
  return { clock, loop, frames, dropped };
}

test("a rate that does not divide a second does not drift", async () => {
  const { clock, frames } = startLoop(30);
  await clock.advance(100_001);
  expect(frames).toEqual(Array(3000).fill(1));
});

test("with 20 ms spent in each step at 20 Hz, the step count matches the clock", async () => {
  const { clock, frames } = startLoop(20, {}, 20);
  await clock.advance(60_000);
  expect(frames).toEqual(Array(1200).fill(1));
});

test.each([
  ["drop", [8], 92],
  ["carry", [8, 8, 8, 1], 75],
] as const)("a stall counts for 0.25 s, at 8 steps a frame; backlog %s", async (backlog, expected, lost) => {
  const { clock, frames, dropped } = startLoop(100, { backlog });
  clock.stall(1000);
  await clock.advance(0);
  expect([frames, await dropped()]).toEqual([expected, lost]);
});

test("the pace follows the time that steps take, and forgets a stall", async () => {
  const { clock, loop } = startLoop(20, {}, 20);
  await clock.advance(20_000);
  expect(loop.pace).toEqual({ stepPercent: 40, latePercent: 0 });
  clock.stall(60_000);
  await clock.advance(0);
  expect(loop.pace.latePercent).toBe(63);
  await clock.advance(20_000);
  expect(loop.pace).toEqual({ stepPercent: 40, latePercent: 0 });
});

test("a stopped loop runs no more", async () => {
  const { clock, loop, frames } = startLoop(20);
  await clock.advance(100);
  loop.stop();
  await clock.advance(100);
  expect([frames.length, loop.lastRanAtMs]).toEqual([2, 100]);
});
