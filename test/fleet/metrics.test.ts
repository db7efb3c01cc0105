import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const PINNED = { ...walkers, movable: false };
const THROWING = {
  ...walkers,
  step(state, ...rest) {
    if (state.steps > 100) throw new Error("boom");
    walkers.step(state, ...rest);
  },
};

/** One match on one host. */
async function playing(options = {}) {
  const fleet = new SimFleet({ replicas: 1, ...options });
  const host = fleet.addHost();
  const [{ room }] = await fleet.play(2);
  await fleet.settled();
  const metrics = fleet.replicas[0].replica.context.metrics;
  return { fleet, host, room, metrics };
}

/** The series that are not zero, by their labels' values. */
async function valuesOf(metric) {
  const { values } = await metric.get();
  return Object.fromEntries(
    values
      .filter(({ value }) => value !== 0)
      .map(({ labels, value }) => [Object.values(labels).join(), value]),
  );
}

test.each([
  ["unrestored", PINNED, (_fleet, host) => host.machine.kill()],
  ["forced", PINNED, (fleet, host) => requestDrain(fleet.context, host.id)],
  ["failed", THROWING, () => {}],
])("a match that is lost counts once, as %s", async (cause, game, harm) => {
  const { fleet, host, room, metrics } = await playing({
    game,
    settings: { fleet: { drainDeadlineSeconds: 2 } },
  });
  fleet.addHost();
  await harm(fleet, host);
  await fleet.until("it has a result", () => fleet.result(room.id));
  await fleet.time.advance(2000);
  expect(await valuesOf(metrics.lost)).toEqual({ [cause]: 1 });
});

test("a room that its stopping host saved is timed while it waits, and does not count as rewound", async () => {
  const { fleet, host, room, metrics } = await playing();
  host.terminate();
  await fleet.until("it is parked", async () => (await valuesOf(metrics.parkedRooms))[""] === 1);
  await fleet.time.advance(10_000);
  fleet.addHost();
  await fleet.until("it is restored", () => room.hostId === "host-2");
  expect([await valuesOf(metrics.rewinds), await valuesOf(metrics.lost)]).toEqual([{}, {}]);
  const { values } = await metrics.handover.get();
  const waited = values.find(
    ({ metricName, labels }) => metricName.endsWith("_sum") && labels.kind === "restore",
  );
  expect(waited.value).toBeGreaterThan(10);
  expect(waited.value).toBeLessThan(13);
});

test("the fleet's gauges show a blocked drain, and a queue that is stuck", async () => {
  const { fleet, host, metrics } = await playing({
    settings: { playlists: { duel: {}, ranked: { rated: true } } },
  });
  await requestDrain(fleet.context, host.id);
  fleet.addPlayer().queue("ranked");
  await fleet.time.advance(20_000);
  const { players, roomsToMove, blockedDrains, waiting, oldestTicket } = metrics;
  expect(await Promise.all([players, roomsToMove, blockedDrains, waiting].map(valuesOf))).toEqual([
    { "": 2 },
    { "": 1 },
    { "": 1 },
    { ranked: 1 },
  ]);
  expect(await valuesOf(oldestTicket)).toEqual({ ranked: expect.closeTo(19.5, -0.5) });
});

test("a replica counts the gateways that are linked to it", async () => {
  const { fleet, metrics } = await playing({ gateways: 1 });
  expect(await valuesOf(metrics.gateways)).toEqual({ "": 1 });
  fleet.gateways[0].machine.kill();
  await fleet.time.advance(10_000);
  expect(await valuesOf(metrics.gateways)).toEqual({});
});
