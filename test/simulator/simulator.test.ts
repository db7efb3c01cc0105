import { expect, test } from "vitest";
import { sweep } from "../support/sweeps.js";
import { simulatorWith } from "./mutants.fixture.js";
import { describeFailure } from "./outcome.js";
import { Scenario } from "./scenario.js";

const SEEDS = sweep({ short: 20, long: 60 });
const BATCH = 20;
/** How many seeds a mutant gets. */
const TRIES = 100;

test("the first deploys promote, halt and return", async () => {
  const total = { promotions: 0, halts: 0, returns: 0 };
  for (let seed = 4; seed < 100 && Object.values(total).includes(0); seed += 5) {
    const { counts } = await new Scenario(seed).run();
    for (const name in total) total[name] += counts[name];
  }
  expect(Object.values(total)).not.toContain(0);
});

test.each(Array.from({ length: SEEDS / BATCH }, (_, batch) => [batch * BATCH + 1, (batch + 1) * BATCH]))(
  "seeds %i to %i break no promise",
  async (first, last) => {
    const total = {
      moves: 0,
      rewinds: 0,
      takeovers: 0,
      coveredAnswers: 0,
      coveredJobs: 0,
      coveredKills: 0,
      deploys: 0,
    };
    // Few seeds kill a protected room's host, so the sweep goes on until it has checked everything.
    const isShort = (seed) => Object.values(total).includes(0) && seed <= last + 30;
    for (let seed = first; seed <= last || isShort(seed); seed++) {
      const outcome = await new Scenario(seed).run();
      if (outcome.violations.length > 0) expect.fail(describeFailure(outcome));
      for (const name in total) total[name] += outcome.counts[name];
    }
    for (const name in total) expect(total[name], name).toBeGreaterThan(0);
  },
  300_000,
);

test.each([
  [149, "states at the checkpoint limit"],
  [151, "70 rooms"],
  [626, "a released host that wakes after its room was restored"],
  [8556, "a takeover that the store loses after the room has left that standby"],
])("seed %i, with %s, breaks no promise", async (seed) => {
  const outcome = await new Scenario(seed).run();
  if (outcome.violations.length > 0) expect.fail(describeFailure(outcome));
  expect(outcome.counts.matches).toBeGreaterThan(0);
});

test("a seed replays exactly", async () => {
  const replay = async () => {
    const scenario = new Scenario(165);
    return [await scenario.run(), await scenario.fleet.roomListings()];
  };
  expect(await replay()).toEqual(await replay());
});

// Each `seed` catches its fault today. Any change to the product reshuffles a run, so later seeds with the same
// trait, `stride` apart, are tried if it no longer does.
test.each([
  {
    fault: "a checkpoint from an old owner",
    file: "recovery/store-checkpoints.ts",
    right: "|| !isFromOwner(known, hostId, epoch)",
    wrong: "",
    symptom: /a checkpoint of \w+ was accepted from/,
    seed: 16,
    stride: 1,
  },
  {
    fault: "the adoption of an old copy",
    file: "rooms/plan-room.ts",
    right: "copy.epoch > room.epoch && ",
    wrong: "",
    symptom: /epoch of \w+ went down|does not settle/,
    seed: 1,
    stride: 1,
  },
  {
    fault: "the voiding of an innocent room",
    file: "rooms/suspicion.ts",
    right: "before.loneCrashes + Number(before.isAlone)",
    wrong: "before.loneCrashes + 1",
    symptom: /the healthy room \w+ was voided/,
    seed: 77,
    stride: 11,
  },
  {
    fault: "a leave that is lost in a move",
    file: "connection/connection.ts",
    right: "await this.release();",
    wrong: "if (!(end instanceof MatchfleetError)) await this.release();",
    symptom: /has a seat in \w+ after leave\(\) has resolved/,
    seed: 42,
    stride: 3,
  },
  {
    fault: "a reply that is sent before the standby has confirmed the journal",
    file: "hosting/broadcaster.ts",
    right: "logged.event.seq >= this.gate.firstHeldReply",
    wrong: "false",
    symptom: /an answered command of the protected room \w+ was undone by one fault/,
    seed: 1,
    stride: 1,
  },
  {
    fault: "a standby that goes on answering after it is sealed",
    file: "standby/standby.ts",
    right: 'from!.stop(copy, "sealed");',
    wrong: "",
    symptom: /had two owners/,
    seed: 1,
    stride: 1,
  },
  {
    fault: "an owner that stops waiting before the drop has committed",
    file: "standby/protection.ts",
    right: "|| stream.hasConfirmed(sync)",
    wrong: '|| this.trouble === "failed" || stream.hasConfirmed(sync)',
    symptom: /had two owners/,
    seed: 3,
    stride: 1,
  },
  {
    fault: "a room on trial that forgets the previous build's checkpoint",
    file: "hosting/room-table.ts",
    right: "new ReturnPoint(room, converted, true)",
    wrong: "new ReturnPoint(room, converted)",
    symptom: /a deploy alone ended \w+ as (failed|voided)/,
    seed: 9,
    stride: 5,
  },
])(
  "it catches $fault",
  async ({ symptom, seed, stride, ...mutation }) => {
    const { Scenario: Mutant } = await simulatorWith(mutation);
    let found = "";
    for (let tries = 0; tries < TRIES && !symptom.test(found); tries++)
      found = (await new Mutant(seed + tries * stride).run()).violations.join("\n");
    expect(found).toMatch(symptom);
  },
  300_000,
);
