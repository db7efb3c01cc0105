import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { HostSupervisor } from "./host-supervisor.js";

function supervise(count, listings = new Map()) {
  const world = {
    clock: new VirtualClock(),
    listings,
    exits: new Map(),
    spawned: 0,
    crashing: false,
    down: false,
  };
  const supervisor = new HostSupervisor({
    count,
    clock: world.clock,
    report: () => {},
    followTrial: async () => {},
    version: () => world.version,
    drain: async (id) => listings.set(id, { ...listings.get(id), drain: { started: false } }),
    listHosts: async () => (world.down ? Promise.reject(new Error("Redis is down")) : [...listings.values()]),
    spawn(id) {
      const exited = new Promise((resolve) => world.exits.set(id, resolve)).finally(() =>
        world.exits.delete(id),
      );
      if (world.crashing) world.exits.get(id)(2);
      else listings.set(id, { id, state: "ready", drain: null, version: world.version });
      return { pid: ++world.spawned, exited, kill: (signal) => world.exits.get(id)?.(signal) };
    },
  });
  const alive = async (afterMs) => {
    await world.clock.advance(afterMs);
    return [...world.exits.keys()];
  };
  return Object.assign(world, { supervisor, alive, started: supervisor.start().catch((error) => error) });
}

test("replaces a host as soon as it has a drain, and stops it a while after it is drained", async () => {
  const world = supervise(1);
  await world.alive(500);
  expect(await world.started).toEqual(["host-1"]);
  world.listings.set("host-1", { id: "host-1", state: "ready", drain: { started: false } });
  expect(await world.alive(250)).toEqual(["host-1", "host-2"]);
  world.listings.set("host-1", { id: "host-1", state: "drained", drain: { started: true } });
  expect(await world.alive(2500)).toEqual(["host-1", "host-2"]);
  expect(await world.alive(1000)).toEqual(["host-2"]);
  await world.supervisor.stop();
  expect(await world.alive(1000)).toEqual([]);
});

test("replaces a lost host, and a dead one even while the hosts cannot be listed", async () => {
  const world = supervise(2);
  await world.alive(500);
  world.listings.set("host-1", { id: "host-1", state: "lost", drain: null });
  expect(await world.alive(250)).toEqual(["host-1", "host-2", "host-3"]);
  world.down = true;
  world.exits.get("host-2")("SIGKILL");
  expect(await world.alive(250)).toEqual(["host-1", "host-3", "host-4"]);
});

test("kills a host that stays lost for 15 s", async () => {
  const world = supervise(1);
  await world.alive(500);
  world.listings.set("host-1", { id: "host-1", state: "lost", drain: null });
  expect(await world.alive(15_000)).toEqual(["host-1", "host-2"]);
  expect(await world.alive(400)).toEqual(["host-2"]);
});

test("backs off in a crash loop, and recovers when the game is mended", async () => {
  const world = supervise(1);
  await world.alive(500);
  world.crashing = true;
  world.exits.get("host-1")(1);
  await world.alive(60_000);
  expect(world.spawned).toBeLessThan(10);
  world.crashing = false;
  expect(await world.alive(31_000)).toHaveLength(1);
});

test.each([
  ["crashing", /could not start/],
  ["down", /Redis is down/],
])("fails to start when things are %s", async (fault, cause) => {
  const world = supervise(2);
  world[fault] = true;
  await world.alive(6000);
  expect((await world.started).message).toMatch(cause);
});

test("does not reuse the name of a host from an earlier run", async () => {
  const world = supervise(1, new Map([["host-1", { id: "host-1", state: "ready", drain: null }]]));
  expect(await world.alive(500)).toEqual(["host-2"]);
});

test("drains and replaces the hosts of an earlier build, once", async () => {
  const world = supervise(2);
  await world.alive(500);
  world.version = "saved";
  expect(await world.alive(5000)).toEqual(["host-1", "host-2", "host-3", "host-4"]);
  expect([...world.listings.values()].map(({ drain }) => drain !== null)).toEqual([true, true, false, false]);
});

test("starts a rejected build again only once its earlier hosts have gone", async () => {
  const world = supervise(1);
  await world.alive(500);
  world.listings.set("host-1", {
    id: "host-1",
    state: "drained",
    drain: { started: true },
    trial: "rejected",
  });
  expect(await world.alive(2500)).toEqual(["host-1"]);
  expect(await world.alive(1500)).toEqual(["host-2"]);
});
