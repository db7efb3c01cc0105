import { describe, expect, test } from "vitest";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { ClusterModel, NODE_GRACE_MS } from "./cluster-model.fixture.js";

const [A, R] = ["Allocated", "Ready"];
const NO_SPARE_LEFT = { lasting: [A, A], doomed: [A, R, R] };

/** Five duels on three hosts, of which two can hold four. */
async function playing(layout) {
  const fleet = new SimFleet({
    // Steps cost time, and nothing here depends on them.
    game: { ...walkers, tickRate: 4 },
    settings: {
      kubernetes: { minHosts: 3, headroomPercent: 50, giveBackAfterSeconds: 2, takeoverReserve: false },
    },
  });
  const cluster = new ClusterModel(fleet, layout, { capacity: 2, spares: 2 });
  await fleet.settled();
  const players = await fleet.play(10);
  await fleet.time.advance(2500);
  const doomed = cluster.hostsOn("doomed");
  const allGoOn = (withinMs) =>
    fleet.until(
      "every match goes on",
      () => players.every(({ isPlaying, room }) => isPlaying && !doomed.some(({ id }) => id === room.hostId)),
      withinMs,
      250,
    );
  const cutOff = (hosts) =>
    fleet.network.partition(
      (machine) => hosts.some((host) => host.machine === machine),
      ({ name }) => name.startsWith("replica"),
    );
  return { fleet, cluster, players, doomed, allGoOn, cutOff };
}

describe("a node dies", () => {
  test.each([
    ["one spare", { lasting: [A, R], doomed: [A, A, R] }],
    ["every spare", NO_SPARE_LEFT],
    ["all but one host", { lasting: [A], doomed: [A, A, R, R] }],
  ])("with %s: its matches go on before Kubernetes notices, and nothing is deleted", async (_, layout) => {
    const { fleet, cluster, allGoOn } = await playing(layout);
    cluster.killNode();
    await allGoOn(NODE_GRACE_MS / 2);
    expect([cluster.deleted, fleet.errors]).toEqual([[], []]);
  });

  test("with every spare and the leader: every player is back before Kubernetes notices", async () => {
    const { fleet, cluster, allGoOn } = await playing(NO_SPARE_LEFT);
    cluster.killNode(fleet.leader);
    await allGoOn(NODE_GRACE_MS);
    expect([cluster.deleted, fleet.errors]).toEqual([[], []]);
  });

  test("while allocations get no answer: its GameServers are replaced once Kubernetes has noticed", async () => {
    const { fleet, cluster, allGoOn } = await playing(NO_SPARE_LEFT);
    cluster.isAllocatorDown = true;
    cluster.killNode();
    expect(await allGoOn(2 * NODE_GRACE_MS)).toBeGreaterThan(NODE_GRACE_MS);
    expect([cluster.allocations, cluster.states("doomed"), fleet.errors]).toEqual([1, [], []]);
  });
});

describe("a node's hosts only lose the control plane", () => {
  test("they keep their rooms, and what was allocated in their place is given back", async () => {
    const { fleet, cluster, players, cutOff } = await playing(NO_SPARE_LEFT);
    const hostsBefore = players.map(({ room }) => room.hostId);
    const heal = cutOff(cluster.hostsOn("doomed"));
    await fleet.time.advance(15_000);
    expect(cluster.states("doomed").slice(0, 3)).toEqual([A, A, A]);

    heal();
    await fleet.time.advance(15_000);
    expect([...cluster.states("lasting"), ...cluster.states("doomed")].toSorted()).toEqual([A, A, A, R, R]);
    expect(players.map(({ room }) => [room.hostId, room.stats.disconnects, room.stats.rewinds])).toEqual(
      hostsBefore.map((hostId) => [hostId, 0, 0]),
    );
    expect([cluster.deleted, fleet.errors]).toEqual([[], []]);
  });

  test("nothing is allocated until hosts have had time to report after an outage", async () => {
    const { fleet, cluster, doomed, cutOff } = await playing(NO_SPARE_LEFT);
    fleet.store.isDown = true;
    cutOff(doomed);
    await fleet.time.advance(10_000);
    fleet.store.isDown = false;
    await fleet.until("a spare is allocated", () => cluster.allocations > 0);
    expect(fleet.leader.replica.leader.leadership.isSettled).toBe(true);
  });
});
