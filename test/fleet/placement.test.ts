import { describe, expect, test, vi } from "vitest";
import { createTicket } from "../../control-plane/matchmaking/open-ticket.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { sleep } from "../../protocol/clock.js";
import { t } from "../../protocol/index.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { MatchingRig } from "../support/matching.js";
import { sweep } from "../support/sweeps.js";

const loads = async (fleet) => (await fleet.hostListings()).map((host) => host.load);

async function placeDuel(rig) {
  await Promise.all([rig.queue("duel"), rig.queue("duel")]);
  await rig.match();
}

/** Its matcher has read the fleet, and placed one room. */
async function rigWith(hosts, capacity) {
  const rig = new MatchingRig({}, new VirtualClock()).listen();
  for (let index = 0; index < hosts; index++) await rig.setHost(`host-${index}`, capacity);
  await placeDuel(rig);
  return rig;
}

describe("placement", () => {
  test("a room starts in two commits, and its host's link is told only of the first", async () => {
    const fleet = new SimFleet();
    fleet.addHost();
    await fleet.settled();
    const notified = [];
    fleet.store.onCommit = ({ writes, notices }) => {
      if (writes.some(({ key }) => key.startsWith("room:")))
        notified.push(notices.some(([channel]) => channel.startsWith("host:")));
    };
    const { context } = fleet;
    for (const id of ["ann", "bob"]) await createTicket(context, { id, name: id }, { playlist: "duel" });
    await fleet.time.advance(1000);
    expect(notified).toEqual([true, false]);
    expect(fleet.runners((await fleet.roomListings())[0].id)).toHaveLength(1);
  });

  test("200 rooms asked for at once fill 200 places evenly, and the next one waits", async () => {
    const fleet = new SimFleet();
    for (let count = 0; count < 4; count++)
      fleet.addHost({ settings: { capacity: 50, steps: { perSnapshot: 10 } } });
    await fleet.settled();
    const players = await fleet.play(400);
    expect(await fleet.hostListings()).toMatchObject(Array(4).fill({ state: "full", rooms: 50 }));

    const late = [fleet.addPlayer().queue(), fleet.addPlayer().queue()];
    await fleet.time.advance(1000);
    expect(late.map((player) => player.isSearching)).toEqual([true, true]);
    for (const player of players.filter(({ room }) => room.id === players[0].room.id))
      void player.room.leave();
    await fleet.until("the waiting players play", () => late.every((player) => player.isPlaying));
    expect(fleet.errors).toEqual([]);
  });

  test("goes by the share of capacity that is taken, and by the playlist's load", async () => {
    const fleet = new SimFleet({ settings: { playlists: { duel: { load: 5 } } } });
    fleet.addHost({ settings: { capacity: 20 } });
    fleet.addHost({ settings: { capacity: 60 } });
    fleet.addHost({ settings: { capacity: 4 } });
    await fleet.settled();
    await fleet.play(16);
    expect(await loads(fleet)).toEqual([10, 30, 0]);
  });

  test("a host that measures itself as slow gets no new or moved room while another has capacity", async () => {
    const fleet = new SimFleet();
    const [slow, leaving] = [10, 10, 4].map((capacity) => fleet.addHost({ settings: { capacity } }));
    await fleet.settled();
    await fleet.play(6);
    const pace = { stepPercent: 60, latePercent: 5 };
    fleet.network.tamper = ({ from, message }) => {
      if (from === slow.machine && message.type === "heartbeat") message.status.pace = pace;
      return 1;
    };
    await fleet.time.advance(2000);
    expect(await fleet.hostListing(slow.id)).toMatchObject({ pace });
    await fleet.play(2);
    expect(await loads(fleet)).toEqual([1, 2, 1]);

    leaving.terminate();
    await fleet.until("it has left", async () => (await loads(fleet)).length === 2);
    expect(await loads(fleet)).toEqual([1, 3]);
    await fleet.play(6);
    expect(await loads(fleet)).toEqual([3, 4]);
  });

  test("placing a room reads as much of the store with 200 hosts as with 20", async () => {
    const keysRead = async (hosts) => {
      const rig = await rigWith(hosts, 10);
      const { store } = rig.context;
      const spies = [vi.spyOn(store, "get"), vi.spyOn(store, "tally")];
      await placeDuel(rig);
      const keys = spies.flatMap((spy) => spy.mock.calls.flat(2));
      expect(await rig.rooms()).toHaveLength(2);
      return keys.length;
    };
    expect(await keysRead(200)).toBe(await keysRead(20));
  });

  test("a matcher that has missed what another has placed overfills nothing", async () => {
    const rig = await rigWith(2, 2);
    const rival = new MatchingRig({}, rig.context.clock, rig.context.store).listen();
    for (const each of [rival, rival, rig, rig]) await placeDuel(each);
    const hostIds = (await rig.rooms()).map(({ state }) => state.target.hostId);
    expect(hostIds.sort((one, other) => one.localeCompare(other))).toEqual([
      "host-0",
      "host-0",
      "host-1",
      "host-1",
    ]);
  });

  test("when creating a room takes 5 s, the first join succeeds", async () => {
    const fleet = new SimFleet();
    const create = async (...args) => sleep(fleet.time, 5000).then(() => walkers.create(...args));
    fleet.addHost({ game: { ...walkers, create } });
    const players = await fleet.play(2);
    expect(fleet.time.elapsed()).toBeGreaterThan(5000);
    expect(fleet.time.elapsed()).toBeLessThan(6000);
    expect(players.map(({ room }) => room.stats.disconnects)).toEqual([0, 0]);
  });

  test("a host that is paused during a create, and resumed after the retry, makes one room and one result", async () => {
    const fleet = new SimFleet();
    const slow = fleet.addHost();
    fleet.network.tamper = ({ to, message }) => {
      if (to === slow.machine && message.type === "prepare") slow.machine.pause();
      return 1;
    };
    const players = [fleet.addPlayer().queue(), fleet.addPlayer().queue()];
    await fleet.until("the host is paused", () => slow.machine.state === "paused");
    fleet.addHost();
    await fleet.until("they play", () => players.every((player) => player.isPlaying));
    slow.machine.resume();
    await fleet.time.advance(3000);

    expect(slow.copies).toEqual([]);
    expect(await fleet.roomListings()).toMatchObject([{ hostId: "host-2" }]);
    const recorded = [];
    fleet.store.onCommit = ({ writes }) =>
      void recorded.push(...writes.filter(({ key }) => key.startsWith("result:")));
    players[0].room.setInput({ act: "win" });
    await fleet.until("the room is gone", async () => (await fleet.roomListings()).length === 0);
    expect(recorded.map(({ key }) => key)).toEqual([`result:${players[0].room.id}`]);
  });

  test("tickets whose room fails to start keep their age, and nobody else is held up", async () => {
    const fleet = new SimFleet({ settings: { playlists: { duel: {}, cursed: {} } } });
    let isCursed = true;
    const create = (room, context) => {
      if (room.playlist === "cursed" && isCursed) throw new Error("no map");
      return walkers.create(room, context);
    };
    fleet.addHost({ game: { ...walkers, create } });
    const unlucky = [fleet.addPlayer().queue("cursed"), fleet.addPlayer().queue("cursed")];
    await fleet.play(2);
    await fleet.time.advance(20_000);
    expect(fleet.errors.length).toBeLessThan(12);
    expect(await loads(fleet)).toEqual([1]);

    isCursed = false;
    await fleet.until("they play", () => unlucky.every((player) => player.isPlaying), 6000);
    const waits = await Promise.all(
      fleet.replicas.map(({ replica }) => replica.context.metrics.ticketWait.get()),
    );
    const sums = waits
      .flatMap(({ values }) => values)
      .filter(({ metricName }) => metricName.endsWith("_sum"));
    expect(sums.find(({ labels }) => labels.playlist === "cursed").value).toBeGreaterThan(40);
  });

  test("clients meet only hosts and players of their own view, and an outdated one is told", async () => {
    const fleet = new SimFleet();
    const [next, ancient] = [9, 99].map((max) => ({
      ...walkers,
      view: { ...walkers.view, steps: t.int(0, max) },
    }));
    fleet.addHost();
    fleet.addHost({ game: next });
    await fleet.settled();
    const players = [walkers, next, walkers, next, ancient].map((game) => fleet.addPlayer(game).queue());
    await fleet.until("all are answered", () => players.every((player) => !player.isSearching), 1000);
    expect(players.map(({ room, error }) => room?.hostId ?? error.code)).toEqual([
      "host-1",
      "host-2",
      "host-1",
      "host-2",
      "outdated_client",
    ]);
  });
});

describe("hosts", () => {
  test("a killed host takes no room at once, and its listings are corrected within the lease", async () => {
    const fleet = new SimFleet();
    const doomed = fleet.addHost();
    await fleet.play(4);
    await fleet.settled();
    fleet.addHost({ settings: { capacity: 1 } });
    doomed.machine.kill();
    const players = await fleet.play(2);
    expect(players[0].room.hostId).toBe("host-2");

    await fleet.until("it is lost", async () => (await fleet.hostListing(doomed.id)).state === "lost", 5000);
    expect(await fleet.hostListing(doomed.id)).toMatchObject({ rooms: 0, load: 0, players: 0 });
    expect((await fleet.roomListings()).filter(({ state }) => state === "running")).toHaveLength(1);
  });

  test("a second process cannot take a running host's id, but a restarted one can", async () => {
    const fleet = new SimFleet();
    const first = fleet.addHost({ id: "same", version: "first" });
    const [player] = await fleet.play(2);
    fleet.addHost({ id: "same", version: "second" });
    await fleet.time.advance(5000);
    expect(await fleet.hostListings()).toMatchObject([{ version: "first", rooms: 1 }]);
    expect(player.isPlaying).toBe(true);

    first.machine.kill();
    await fleet.until(
      "it is replaced",
      async () => (await fleet.hostListing("same")).version === "second",
      3000,
    );
  });

  test("cycling hundreds of hosts leaves as many store keys and metric series as before", async () => {
    const fleet = new SimFleet({ replicas: 1 });
    const series = async () =>
      (await fleet.replicas[0].replica.context.metrics.registry.metrics()).split("\n").length;
    await fleet.time.advance(5000);
    // The hosts' contract is remembered, with the list of contracts and that of builds.
    const before = [fleet.store.data.keyCount() + 3, await series()];
    for (let batch = 0; batch < sweep({ short: 200, long: 1000 }) / 50; batch++) {
      const hosts = Array.from({ length: 50 }, () => fleet.addHost());
      await fleet.time.advance(50);
      hosts.forEach((host, index) => (index % 10 === 0 ? host.machine.kill() : host.terminate()));
    }
    await fleet.until(
      "all are forgotten",
      async () => (await fleet.hostListings()).length === 0,
      60_000,
      1000,
    );
    // The leader publishes its gauges once a second.
    await fleet.time.advance(1000);
    expect([fleet.store.data.keyCount(), await series()]).toEqual(before);
  });
});
