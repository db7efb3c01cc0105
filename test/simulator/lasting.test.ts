import { expect, test } from "vitest";
import { sweep } from "../support/sweeps.js";
import { runLasting } from "./lasting-scenario.js";
import { simulatorWith } from "./mutants.fixture.js";
import { describeFailure } from "./outcome.js";

const SEEDS = sweep({ short: 4, long: 10 });
const TRIES = 20;

test("faults during sleep and wake double no room, and lose no answered command", async () => {
  const total = { aimedFaults: 0, sleeps: 0, wakes: 0, coveredAnswers: 0, timers: 0, throws: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const outcome = await runLasting(seed);
    if (outcome.violations.length > 0) expect.fail(describeFailure(outcome, " --lasting"));
    for (const name in total) total[name] += outcome.counts[name];
  }
  expect(Object.values(total)).not.toContain(0);
}, 300_000);

test("it catches a host that lets go before the archive has the room", async () => {
  const mutation = { file: "rooms/plan-room.ts", right: "parking?.sleep && !parking.wakeId", wrong: "false" };
  const mutant = await simulatorWith(mutation, "lasting-scenario.ts");
  const focus = { fault: "Redis is emptied", moment: "retired" } as const;
  let [seed, found] = [0, ""];
  while (!found && ++seed <= TRIES) found = (await mutant.runLasting(seed, focus)).violations.join("\n");
  expect(found).toMatch(/was lost|had the place|had two rooms/);
  expect((await runLasting(seed, focus)).violations).toEqual([]);
}, 300_000);
