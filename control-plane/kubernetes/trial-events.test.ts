import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { Metrics } from "../core/metrics.js";
import { TrialEvents } from "./trial-events.js";

function watchFleet() {
  const clock = new VirtualClock();
  const api = {
    posted: [],
    isDown: false,
    async postEvent(_fleet, { message }) {
      if (api.isDown) throw new Error("down");
      api.posted.push(message);
    },
  };
  const events = new TrialEvents({ clock, metrics: new Metrics(), logger: { error() {} } }, api);
  const see = async (trial, proven = ["v1"], forMs = 500) => {
    const listing = trial && { version: "v2", step: 1, steps: 2, percent: 5, ...trial };
    events.post({ metadata: { name: "fleet" } }, { trial: listing, proven });
    await clock.advance(forMs);
  };
  return { api, events, see };
}

test("says each stage once, and a halt as text for as long as it holds", async () => {
  const { api, see } = watchFleet();
  for (const state of ["canary", "paused", "canary"]) for (const rooms of [0, 1]) await see({ state, rooms });
  const halted = { state: "halted", cause: "A room failed: no\n\u001b[2Jgood" };
  await see(halted, ["v1"], 600_000);
  await see(halted);
  expect(api.posted).toEqual([
    "Build v2: step 1 of 2, 5% of rooms",
    "Build v2: paused at step 1 of 2, 5% of rooms",
    "Build v2: step 1 of 2, 5% of rooms",
    ...Array(2).fill("Build v2: halted. A room failed: no ?[2Jgood"),
  ]);
});

test("tells of a promotion once, even after a failure, and not of another leader's", async () => {
  const { api, events, see } = watchFleet();
  await see(null);
  api.isDown = true;
  await see(null, ["v1", "v2"], 5000);
  api.isDown = false;
  await see(null, ["v1", "v2"], 600_000);
  events.forget();
  await see(null, ["v1", "v2", "v3"]);
  expect(api.posted).toEqual(["Build v2: promoted"]);
});
