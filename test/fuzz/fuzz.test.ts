import { expect, onTestFinished, test } from "vitest";
import { describeReport, Supervisor, type Plan } from "./supervisor.js";
import { targets } from "./targets/index.js";

function supervise(path: string, plan: Partial<Plan> = {}) {
  const supervisor = new Supervisor({ module: new URL(path, import.meta.url).href, seed: 1, ...plan });
  onTestFinished(() => supervisor.close());
  return supervisor;
}

test("a seeded slice finds no fault in any decoder, and reaches both of its answers", async () => {
  const supervisor = supervise("targets/index.ts", { count: 400 });
  for (const { name } of targets) {
    const report = await supervisor.run(name);
    expect(describeReport(report)).toMatch(/ ok$/);
    expect(report.tried).toBe(400);
    expect(report.accepted, `${name} accepts`).toBeGreaterThan(10);
    expect(report.accepted, `${name} refuses`).toBeLessThan(400);
  }
}, 180_000);

test.each([
  ["throws", "crash", "RangeError"],
  ["exits", "crash", "the process died"],
  ["loops", "hang", "took over"],
  ["dawdles", "hang", "ms of CPU"],
  ["buffer", "allocation", "bytes of memory"],
  ["array", "allocation", "bytes of memory"],
  ["fills-heap", "allocation", "the process died"],
])("a decoder that %s is reported: %s", async (name, kind, cause) => {
  const stuckMs = name === "loops" ? 2000 : 50_000;
  const { fault, input } = await supervise("faulty.fixture.ts", { count: 5000, stuckMs }).run(name);
  expect(fault).toEqual({ kind, cause: expect.stringContaining(cause) });
  expect([input[0], input[1]]).toEqual([1, 0xff]);
});

test("a fault replays from its seed and from its input, and the run goes on", async () => {
  const supervisor = supervise("faulty.fixture.ts", { count: 5000, seed: 7 });
  const { tried, input } = await supervisor.run("throws");
  const again = await supervisor.run("throws");
  expect(again).toMatchObject({ tried, input });
  expect(await supervisor.run("sound")).toMatchObject({ tried: 5000, fault: undefined });

  const replayHex = /--seed 7\n.*--input=(\w+)$/.exec(describeReport(again))![1];
  const replay = await supervise("faulty.fixture.ts", { replayHex }).run("throws");
  expect(replay).toMatchObject({ tried: 1, fault: { kind: "crash" } });
});
