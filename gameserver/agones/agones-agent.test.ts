import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { createLogger } from "../../runtime/logger.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { AgonesAgent, COUNTER_PERIOD_MS, gameServerName } from "./agones-agent.js";
import { EFFECT_MS, FakeSidecar } from "./sidecar.fixture.js";
import { CALL_DEADLINE_MS, Sidecar } from "./sidecar.js";

/** A listening host whose GameServer is Ready. */
async function pooledHost() {
  const clock = new VirtualClock();
  const agones = new FakeSidecar(clock);
  const warnings = [];
  const status = { ready: false, terminating: false, rooms: 0, load: 0, players: 0, handoffs: 0 };
  let changed;
  const host = {
    isHealthy: true,
    terminations: 0,
    standing: { draining: false, drained: false },
    status: () => status,
    setReady: (ready) => (status.ready = ready),
    observe(observer) {
      changed = observer;
      return () => {};
    },
  };
  const agent = new AgonesAgent({
    host,
    clock,
    sidecar: new Sidecar(clock, agones.connect),
    isHealthy: () => host.isHealthy,
    terminate: () => host.terminations++,
    logger: createLogger("test", "warn", { write: (line) => warnings.push(line) }),
    registry: new Registry(),
  });
  const order = (standing, waitMs = EFFECT_MS) => {
    host.standing = { ...host.standing, ...standing };
    changed();
    return clock.advance(waitMs);
  };
  await clock.advance(2000);
  return { clock, agones, host, status, agent, order, warnings };
}

async function allocatedHost() {
  const parts = await pooledHost();
  await parts.order({ duty: "allocated" });
  parts.agones.requests.length = 0;
  return parts;
}

test("a host becomes Ready, and takes rooms only once it is seen to be Allocated", async () => {
  const { agones, clock, status, order } = await pooledHost();
  expect([agones.state, status.ready]).toEqual(["Ready", false]);
  await order({ duty: "allocated" }, EFFECT_MS - 1);
  expect([agones.requests, status.ready]).toEqual([["ready", "allocate"], false]);
  await clock.advance(1);
  expect(status.ready).toBe(true);
});

test("an allocation that the sidecar forgets is asked for again, until it shows", async () => {
  const { agones, status, order } = await pooledHost();
  agones.forgets = 1;
  await order({ duty: "allocated" }, 30_000);
  expect([agones.requests, status.ready]).toEqual([["ready", "allocate", "allocate"], true]);
});

test("a host goes back to the pool only when it is empty, and refuses rooms from then on", async () => {
  const { agones, clock, status, order } = await allocatedHost();
  status.handoffs = 1;
  await order({ duty: "pooled" }, 5000);
  expect(agones.requests).toEqual([]);
  status.handoffs = 0;
  while (agones.requests.length === 0) await clock.advance(100);
  expect([agones.state, status.ready]).toEqual(["Allocated", false]);
  await clock.advance(EFFECT_MS);
  expect(agones.state).toBe("Ready");
});

test("a host that is wanted again on its way to the pool takes no room until it is allocated anew", async () => {
  const { agones, clock, status, order } = await allocatedHost();
  await order({ duty: "pooled" }, 100);
  await order({ duty: "allocated" }, 100);
  expect([agones.state, status.ready]).toEqual(["Allocated", false]);
  await clock.advance(2 * EFFECT_MS);
  expect([agones.requests, agones.state, status.ready]).toEqual([["ready", "allocate"], "Allocated", true]);
});

test.each(["Shutdown", "Unhealthy"])(
  "a host that is %s takes no room, and asks for nothing",
  async (state) => {
    const { agones, clock, status } = await allocatedHost();
    agones.become(state);
    await clock.advance(0);
    expect(status.ready).toBe(false);
    await clock.advance(10_000);
    expect(agones.requests).toEqual([]);
  },
);

test.each(["failing", "silent"])(
  "30 s of a %s sidecar leave an allocated host taking rooms",
  async (mode) => {
    const { agones, clock, status, warnings } = await allocatedHost();
    agones.mode = mode;
    for (let second = 0; second < 30; second++) {
      await clock.advance(1000);
      expect([status.ready, agones.openConnections <= 1]).toEqual([true, true]);
    }
    expect(warnings).toHaveLength(1);

    agones.mode = "up";
    const { pings } = agones;
    await clock.advance(2 * CALL_DEADLINE_MS);
    expect(agones.pings).toBeGreaterThan(pings);
    expect([status.ready, agones.requests]).toEqual([true, []]);
  },
);

test("a watch is opened again when it has missed a change, and only then", async () => {
  const { agones, clock } = await allocatedHost();
  await clock.advance(60_000);
  expect(agones.watchesOpened).toBe(1);
  agones.restart();
  agones.become("Allocated");
  await clock.advance(60_000);
  expect(agones.watchesOpened).toBe(2);
});

test("a restarted sidecar's older copy does not send a busy host back to the pool", async () => {
  const { agones, clock, status } = await allocatedHost();
  status.rooms = 1;
  agones.staleCopy = { state: "Scheduled", generation: 1 };
  await clock.advance(5000);
  expect([agones.requests, status.ready]).toEqual([[], true]);
});

test("pings stop with the step loop", async () => {
  const { agones, clock, host } = await allocatedHost();
  const { pings } = agones;
  host.isHealthy = false;
  await clock.advance(10_000);
  expect(agones.pings).toBe(pings);
  host.isHealthy = true;
  await clock.advance(10_000);
  expect(agones.pings).toBe(pings + 5);
});

test("the GameServer shows the drain and the counters it declares, capped and seldom written", async () => {
  const { agones, clock, status, order } = await allocatedHost();
  status.players = 50;
  for (let second = 1; second <= 5; second++) {
    status.rooms = second;
    await clock.advance(1000);
  }
  await order({ draining: true }, COUNTER_PERIOD_MS);
  expect([...agones.counters.values()].map(({ count }) => count)).toEqual([5, 10]);
  expect([agones.counterWrites, ...agones.labels]).toEqual([3, ["agones.dev/sdk-drain", "draining"]]);
});

test("an empty host whose GameServer is being deleted does not wait for a SIGTERM that it has missed", async () => {
  const [empty, busy] = [await pooledHost(), await allocatedHost()];
  busy.status.rooms = 1;
  const terminationsAfter = async ({ clock, host }, waitMs) => (
    await clock.advance(waitMs),
    host.terminations
  );
  for (const { agones } of [empty, busy]) agones.become("Shutdown");
  expect([await terminationsAfter(empty, 2900), (await terminationsAfter(empty, 1200)) > 0]).toEqual([
    0,
    true,
  ]);
  expect(await terminationsAfter(busy, 12_000)).toBe(0);
});

test("a host that is leaving tells Agones at once, and stops within a deadline if it gets no answer", async () => {
  const [answered, unanswered] = [await allocatedHost(), await allocatedHost()];
  answered.agent.leave();
  expect(answered.agones.requests).toEqual(["shutdown"]);

  unanswered.agones.mode = "silent";
  unanswered.agent.leave();
  const stopped = unanswered.agent.stop();
  await unanswered.clock.advance(CALL_DEADLINE_MS);
  await stopped;
  expect(unanswered.agones.openConnections).toBe(0);
});

test.each([
  [59_000, "gs-1"],
  [61_000, "Agones' sidecar did not answer within 60 s: connection refused"],
])("a sidecar that starts after %i ms gives: %s", async (delayMs, outcome) => {
  const clock = new VirtualClock();
  const agones = new FakeSidecar(clock);
  agones.mode = "failing";
  clock.after(delayMs, () => (agones.mode = "up"));
  const name = gameServerName(new Sidecar(clock, agones.connect), clock).catch((error) => error.message);
  await clock.advance(62_000);
  expect(await name).toBe(outcome);
});
