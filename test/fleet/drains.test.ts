import { describe, expect, test } from "vitest";
import { cancelDrain, requestDrain } from "../../control-plane/drains/drains.js";
import { commandRollout } from "../../control-plane/rollouts/commands.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { t } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";

async function busyHost(players, { host = {}, ...options } = {}) {
  const fleet = new SimFleet(options);
  const source = fleet.addHost(host);
  const playing = await fleet.play(players, "duel", host.game);
  await fleet.settled();
  return { fleet, source, players: playing };
}

const reaches = (fleet, id, state) =>
  fleet.until(`${id} is ${state}`, async () => (await fleet.hostListing(id))?.state === state);
const harm = (players) =>
  players.map(({ room }) => room.stats.disconnects + room.stats.inputsLost + room.stats.rewinds);

describe("a drain", () => {
  test("moves every room, with the same seats and every press, and ends when the host is empty", async () => {
    const { fleet, source, players } = await busyHost(40);
    const target = fleet.addHost();
    await reaches(fleet, target.id, "ready");
    const seats = players.map(({ room }) => room.seat);
    const [shooter] = players;
    let [pressed, shots] = [0, 0];
    shooter.room.on("event", () => shots++);

    await requestDrain(fleet.context, source.id);
    for (; pressed < 10; pressed++) {
      shooter.room.setInput({ fire: true });
      await fleet.time.advance(300);
    }

    expect(await fleet.hostListing(source.id)).toMatchObject({ state: "drained", rooms: 0, load: 0 });
    expect(await fleet.hostListing(target.id)).toMatchObject({ state: "ready", rooms: 20, players: 40 });
    expect(players.map(({ room }) => [room.hostId, room.seat])).toEqual(
      seats.map((seat) => [target.id, seat]),
    );
    expect(harm(players)).toEqual(players.map(() => 0));
    expect(shots).toBe(pressed);
    expect(fleet.errors).toEqual([]);
  });

  test("waits for capacity, says so, and lets the host serve meanwhile", async () => {
    const { fleet, source } = await busyHost(4);
    fleet.addHost({ settings: { capacity: 1 } });
    await requestDrain(fleet.context, source.id);
    await fleet.time.advance(2000);
    expect(await fleet.hostListing(source.id)).toMatchObject({
      state: "ready",
      rooms: 2,
      drain: { started: false, blockedBy: "no other host has capacity for 1 room" },
    });

    const late = await fleet.play(4);
    expect(new Set(late.map(({ room }) => room.hostId))).toEqual(new Set(["host-1", "host-2"]));
    fleet.addHost();
    await reaches(fleet, source.id, "drained");
  });

  test("can be cancelled, and the host takes rooms again", async () => {
    const fleet = new SimFleet();
    const host = fleet.addHost();
    await reaches(fleet, host.id, "ready");
    await requestDrain(fleet.context, host.id);
    await reaches(fleet, host.id, "drained");
    const players = [fleet.addPlayer().queue(), fleet.addPlayer().queue()];
    await fleet.time.advance(20_000);
    expect(players.map((player) => player.isSearching)).toEqual([true, true]);

    await cancelDrain(fleet.context, host.id);
    await fleet.until("they play", () => players.every((player) => player.isPlaying), 1000);
  });

  test("leaves a room that cannot move to play on, and closes it as forced at the deadline", async () => {
    const game = { ...walkers, movable: false };
    const { fleet, source, players } = await busyHost(2, {
      game,
      settings: { fleet: { drainDeadlineSeconds: 10 } },
    });
    fleet.addHost();
    await requestDrain(fleet.context, source.id);
    await fleet.time.advance(8000);
    expect(players[0].isPlaying).toBe(true);
    expect((await fleet.hostListing(source.id)).drain.blockedBy).toMatch(/1 room cannot be loaded/);

    await reaches(fleet, source.id, "drained");
    expect(players[0].room.result.outcome).toBe("forced");
    expect((await fleet.result(players[0].room.id)).outcome).toBe("forced");
  });

  test("moves the rooms of only so many hosts at a time", async () => {
    const fleet = new SimFleet({ settings: { fleet: { maxConcurrentDrains: 1 } } });
    const sources = [fleet.addHost(), fleet.addHost(), fleet.addHost()];
    await fleet.settled();
    await fleet.play(12);
    fleet.addHost();
    for (const { id } of sources) await requestDrain(fleet.context, id);
    let most = 0;
    await fleet.until("all are drained", async () => {
      most = Math.max(most, sources.filter((host) => host.copies.some((copy) => copy.departure)).length);
      return (await fleet.hostListings()).filter((host) => host.state === "drained").length === 3;
    });
    expect(most).toBe(1);
  });
});

describe("a new build that is promoted untried", () => {
  async function drainOnto(game) {
    const { fleet, source, players } = await busyHost(2);
    fleet.addHost({ game, version: "v2" });
    await fleet.until("it is on trial", () => commandRollout(fleet.context, "promote").catch(() => false));
    await requestDrain(fleet.context, source.id);
    await fleet.time.advance(5000);
    expect(harm(players)).toEqual([0, 0]);
    expect(players[0].isPlaying).toBe(true);
    return { fleet, room: players[0].room };
  }

  test("takes rooms of the same state version", async () => {
    expect((await drainOnto({ ...walkers })).room.hostId).toBe("host-2");
  });

  test("takes rooms that its upgrade hook converts", async () => {
    const upgrade = (state, from) => ({ ...state, steps: 500_000 * from });
    const { room } = await drainOnto({ ...walkers, stateVersion: 2, upgrade });
    expect(room.hostId).toBe("host-2");
    expect(room.view.steps).toBeGreaterThan(500_000);
  });

  test.each([
    ["has another state version and no hook", { stateVersion: 2 }],
    ["throws in its step", { step: () => JSON.parse("{") }],
    ["declines in its hook", { stateVersion: 2, upgrade: () => undefined }],
    ["throws in its hook", { stateVersion: 2, upgrade: () => JSON.parse("{") }],
    ["has another view", { view: { ...walkers.view, steps: t.int(0, 9) } }],
  ])("leaves rooms to finish in place if it %s", async (_name, change) => {
    const { fleet, room } = await drainOnto({ ...walkers, ...change });
    expect(room.hostId).toBe("host-1");
    expect(await fleet.hostListing("host-1")).toMatchObject({
      state: "draining",
      drain: { blockedBy: "1 room cannot be loaded by another host and will finish in place" },
    });
    room.setInput({ act: "win" });
    await reaches(fleet, "host-1", "drained");
    expect((await fleet.result(room.id)).outcome).toBe("finished");
  });
});

describe("SIGTERM to a host", () => {
  test("moves its rooms, and it leaves no record behind", async () => {
    const { fleet, source, players } = await busyHost(10);
    fleet.addHost();
    source.terminate();
    await fleet.until("it has exited", () => source.machine.state === "dead", 3000);
    await fleet.time.advance(1000);
    expect((await fleet.hostListings()).map(({ id, rooms }) => [id, rooms])).toEqual([["host-2", 5]]);
    expect(harm(players)).toEqual(players.map(() => 0));
  });

  test("with nowhere to go parks its rooms, which resume unchanged on the next host", async () => {
    const { fleet, source, players } = await busyHost(2);
    const { room } = players[0];
    source.terminate();
    await fleet.until("it has exited", () => source.machine.state === "dead");
    await fleet.time.advance(10_000);
    expect(await fleet.roomListings()).toMatchObject([{ id: room.id, state: "restoring", hostId: null }]);
    const { steps } = room.view;

    fleet.addHost();
    await fleet.until(
      "they play",
      () => room.hostId === "host-2" && players.every((player) => player.isPlaying),
      3000,
    );
    expect(room.view.steps - steps).toBeGreaterThanOrEqual(0);
    expect(room.view.steps - steps).toBeLessThan(10);
    expect(room.stats).toMatchObject({ rewinds: 0, inputsLost: 0 });
  });

  test("voids a parked room that no host comes for", async () => {
    const { fleet, source, players } = await busyHost(2, { settings: { fleet: { restoreSeconds: 5 } } });
    source.terminate();
    await fleet.until("the room is closed", () => players[0].room.status === "closed", 40_000);
    expect(await fleet.result(players[0].room.id)).toMatchObject({ outcome: "voided" });
    expect(await fleet.roomListings()).toEqual([]);
  });
});

test("stopping every replica in the middle of a drain freezes no room", async () => {
  const { fleet, source, players } = await busyHost(40);
  fleet.addHost();
  await requestDrain(fleet.context, source.id);
  await fleet.until("a room is frozen", () => source.copies.some(({ stage }) => stage === "frozen"), 5000, 1);
  for (const replica of fleet.replicas) fleet.stopReplica(replica);
  await fleet.time.advance(10_000);
  expect(players.every((player) => player.isPlaying)).toBe(true);
  expect(harm(players)).toEqual(players.map(() => 0));
  expect(source.copies.length).toBeGreaterThan(0);

  fleet.addReplica();
  await reaches(fleet, source.id, "drained");
});
