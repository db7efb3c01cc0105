import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRedis } from "../support/redis.js";
import { drawChart } from "./harness/chart.js";
import { reportOf } from "./harness/report.js";
import { trendOf } from "./measures/memory-trend.js";
import { selectKeys, trialsFor } from "./measures/plan.js";
import { leftovers, takeCensus } from "./measures/store-census.js";
import { StepLog } from "./programs/step-log.js";
import { expectedSight, samePlaces } from "./workload.js";

const cpu = (...values: number[]) => values.map((cpuMicros) => ({ cpuMicros }));

describe("the report", () => {
  test("divides medians, and takes the spread from the rounds", () => {
    const runs = {
      colyseusMouse: cpu(900, 1500, 1200),
      matchfleetMouse: cpu(900, 500, 600),
      floor: cpu(400, 400, 400),
    };
    expect(reportOf(selectKeys(["cpu", "cpuOverFloor"]), runs).keys).toEqual({
      cpu: { median: 2, min: 1, max: 3, target: "at least 1.7", met: true },
      cpuOverFloor: { median: 1.5, min: 1.25, max: 2.25, target: "at most 1.2", met: false },
    });
  });

  test("warns of a run that did not carry the workload", () => {
    const runs = { floor: [{ inputs: 30, snapshots: 15 }], matchfleet: [{ inputs: 21, snapshots: 15 }] };
    expect(reportOf({}, runs).warnings).toEqual([expect.stringContaining("matchfleet carried 21 inputs")]);
  });

  test("is drawn to scale, with only what was measured", () => {
    const svg = drawChart(reportOf({}, { colyseusMouse: cpu(1000), floor: cpu(500) }).rows);
    expect(Array.from(svg.matchAll(/<rect x=.* width="(\d+)"/g), ([, width]) => width)).toEqual([
      "300",
      "150",
    ]);
  });
});

test("--only runs the trials that its keys need, and names a stranger", () => {
  expect(trialsFor(selectKeys(["bytes", "checkpoints"]))).toEqual(["colyseus", "matchfleet"]);
  expect(() => selectKeys(["cpuu"])).toThrow('not "cpuu"');
});

test("lateness is measured against each room's own schedule", () => {
  const log = new StepLog();
  for (let step = 0; step < 100; step++) {
    log.record(1, step, 500 + (step * 1000) / 30);
    log.record(2, step, 9000 + (step * 1000) / 30 + (step < 5 ? 20 : 0));
  }
  expect(log.latenessP99Ms()).toBeCloseTo(20);
});

test("a view that is one step off is not the expected one", () => {
  const objectsAt = (step: number) => [...expectedSight("standard", step).objects];
  expect(samePlaces(objectsAt(40), objectsAt(40).toReversed())).toBe(true);
  expect(samePlaces(objectsAt(40), objectsAt(41))).toBe(false);
});

describe("the soak", () => {
  test("forgives a warm-up, but not a leak", () => {
    const trend = (heapAt: (sample: number) => number) =>
      trendOf(Array.from({ length: 40 }, (_, sample) => ({ heapBytes: heapAt(sample), rssBytes: 100 })));
    expect(trend((sample) => 20 + Math.min(sample, 8)).flat).toBe(true);
    expect(trend((sample) => 20 + sample / 10).flat).toBe(false);
  });

  test("finds records and index members that nothing will remove", async () => {
    const server = await startRedis();
    const redis = new Redis(server.url);
    onTestFinished(() => (redis.disconnect(), server.stop()));
    await redis.zadd("m:i:hosts", 0, "a");
    const before = await takeCensus(redis);
    await redis.set("m:r:result:1", "", "EX", 600);
    await redis.set("m:r:result-time:1", "");
    expect(leftovers(before, await takeCensus(redis))).toEqual({});

    await redis.zadd("m:i:hosts", 0, "b");
    await redis.mset("m:r:room:1", "", "m:r:result-time:2", "");
    expect(leftovers(before, await takeCensus(redis))).toEqual({
      "i:hosts": 1,
      "r:room": 1,
      "r:result-time": 1,
    });
  });
});
