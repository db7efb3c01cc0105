import { describe, expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { reportSilence } from "../../control-plane/recovery/silence.js";
import { sweepResults } from "../../control-plane/results/retention.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const UNPROTECTED = { settings: { fleet: { standbys: 0 } } };

/** Players on host-1, with host-2 free. */
async function playing(count, options = {}) {
  const fleet = new SimFleet(options);
  const host = fleet.addHost();
  const players = await fleet.play(count);
  fleet.addHost();
  await fleet.settled();
  await fleet.time.advance(2500);
  const recorded = [];
  fleet.store.onCommit = ({ writes }) =>
    void recorded.push(...writes.filter(({ key }) => key.startsWith("result:")));
  return { fleet, host, players, room: players[0].room, recorded };
}

const playOn = (fleet, players, hostId, withinMs) =>
  fleet.until(
    `all play on ${hostId}`,
    () => players.every((each) => each.isPlaying && each.room.hostId === hostId),
    withinMs,
  );
const cutFromControlPlane = (fleet, host) =>
  fleet.network.partition(
    (machine) => machine === host.machine,
    ({ name }) => name.startsWith("replica"),
  );
const untouched = (players) =>
  expect(players.map(({ room }) => [room.hostId, room.stats.disconnects, room.stats.rewinds])).toEqual(
    players.map(() => ["host-1", 0, 0]),
  );

function lieAboutSilence(fleet, player) {
  const { replica } = fleet.leader;
  void reportSilence(replica.context, replica.notices, player.name);
}

describe("a host that stops", () => {
  test("with many rooms: the players' repeated reports hold up no restore", async () => {
    const { fleet, host, players } = await playing(40);
    fleet.network.latencyMs = () => 5;
    host.machine.kill();
    // By the time that the next leader acts, all the rooms are due together.
    fleet.leader.machine.kill();
    const { replica } = fleet.pickReplica();
    // As on a full host, where some player repeats a report at every moment.
    for (let turn = 0; turn < 750; turn++) {
      const { name } = players[turn % players.length];
      fleet.time.after(20 * turn, () => void reportSilence(replica.context, replica.notices, name));
    }
    await playOn(fleet, players, "host-2", 15_000);
    expect(fleet.errors).toEqual([]);
  });

  test.each([
    ["is killed", (host) => host.machine.kill(), 3000],
    ["vanishes", (host) => host.machine.kill("vanish"), 6000],
    ["is paused", (host) => host.machine.pause(), 6000],
  ])(
    "and %s: every unprotected match goes on elsewhere, in the same seats, having lost at most 2 s",
    async (_how, stop, withinMs) => {
      const { fleet, host, players } = await playing(20, UNPROTECTED);
      const before = players.map(({ room }) => ({ seat: room.seat, steps: room.view.steps }));
      stop(host);
      await playOn(fleet, players, "host-2", withinMs);
      players.forEach(({ room }, index) => {
        expect([room.seat, room.stats.rewinds]).toEqual([before[index].seat, 1]);
        expect(before[index].steps - room.view.steps).toBeLessThanOrEqual(2 * walkers.tickRate);
      });
      expect(fleet.errors).toEqual([]);
    },
  );

  test("is restored as quickly when the other player is long gone", async () => {
    const { fleet, host, players } = await playing(2);
    players[1].machine.kill();
    await fleet.time.advance(1000);
    host.machine.kill();
    await playOn(fleet, [players[0]], "host-2", 3000);
  });

  test("and wakes after the restore is fenced out: one room, one result", async () => {
    const { fleet, host, players, room, recorded } = await playing(2, UNPROTECTED);
    // Its copy has a win waiting, which must never be recorded.
    players[1].room.setInput({ act: "win" });
    host.machine.pause();
    await fleet.time.advance(100);
    players[1].room.setInput({ act: "none" });
    await playOn(fleet, players, "host-2");
    host.machine.resume();
    await fleet.until("its copy is gone", () => host.copies.length === 0, 3000);
    expect([fleet.runners(room.id), recorded]).toEqual([["host-2"], []]);

    room.setInput({ act: "win" });
    await fleet.until("the room is gone", async () => (await fleet.roomListings()).length === 0);
    expect(recorded).toHaveLength(1);
    expect((await fleet.result(room.id)).winner).toBe(room.team);
  });

  test("and wakes after the match's result has been removed does not bring the match back", async () => {
    const settings = { matchmaking: { resultRetentionHours: 1 } };
    const { fleet, host, players, room, recorded } = await playing(2, { settings });
    host.machine.pause();
    await playOn(fleet, players, "host-2");
    room.setInput({ act: "win" });
    await fleet.until("the room is gone", async () => (await fleet.roomListings()).length === 0);
    const later = { ...fleet.context.clock, now: () => fleet.time.now() + 3_600_000 };
    await sweepResults({ ...fleet.context, clock: later });
    expect(await fleet.result(room.id)).toBeUndefined();
    host.machine.resume();
    await fleet.until("its copy is gone", () => host.copies.length === 0, 5000);
    expect([await fleet.roomListings(), recorded.filter(({ value }) => value).length]).toEqual([[], 1]);
  });

  test("and wakes before another host is found keeps its rooms, with nothing rewound", async () => {
    const { fleet, host, players } = await playing(2);
    fleet.hosts[1].machine.kill();
    host.machine.pause();
    await fleet.until("it is given up on", async () => (await fleet.roomListings())[0].state === "restoring");
    host.machine.resume();
    await fleet.time.advance(3000);
    expect(await fleet.roomListings()).toMatchObject([{ hostId: "host-1", state: "running" }]);
    expect(players.map((player) => [player.isPlaying, player.room.stats.rewinds])).toEqual([
      [true, 0],
      [true, 0],
    ]);
  });

  test("after the result lets its players go within seconds", async () => {
    const { fleet, host, room } = await playing(2);
    room.setInput({ act: "win" });
    await fleet.until("the match has ended", () => room.result);
    host.machine.kill("vanish");
    await fleet.until("the room is closed", () => room.status === "closed", 6000);
  });

  test("voids a room that has no checkpoint, and its players are free", async () => {
    const { fleet, host, players, room } = await playing(2, { game: { ...walkers, movable: false } });
    host.machine.kill();
    const ends = [];
    room.on("ended", (end) => ends.push(end));
    await fleet.until("the players are told", () => players.every((each) => each.room.status === "closed"));
    expect(ends).toEqual([{ type: "ended", outcome: "voided", winner: null, data: null }]);
    expect(players.map(({ error }) => error)).toEqual([undefined, undefined]);
    const reading = players[0].client.result(room.id);
    await fleet.time.advance(100);
    expect(await reading).toMatchObject({ outcome: "voided" });
    await playOn(
      fleet,
      players.map((player) => player.queue()),
      "host-2",
    );
  });

  test.each([
    ["an unprotected", 4, UNPROTECTED],
    ["a protected", 6, {}],
  ])("voids %s room that brings down %i hosts in a row", async (_, crashes, options) => {
    const { fleet, players, room } = await playing(2, options);
    for (let crash = 1; crash <= crashes; crash++) {
      await fleet.until("it runs", () => fleet.runners(room.id).length > 0);
      await playOn(fleet, players, fleet.runners(room.id)[0]);
      fleet.addHost({ id: `host-${crash + 2}`, settings: { capacity: 1 } });
      await fleet.time.advance(2000);
      fleet.hostAt(`ws://${room.hostId}`).machine.kill();
    }
    await fleet.until("it is voided", () => fleet.result(room.id));
    expect(await fleet.result(room.id)).toMatchObject({
      outcome: "voided",
      reason: "It brought down the hosts that took it.",
    });
  });
});

describe("a host that is cut off from the control plane, but not from its players", () => {
  test("keeps its rooms, and their results are recorded when it is back", async () => {
    const { fleet, host, players, room } = await playing(4);
    const heal = cutFromControlPlane(fleet, host);
    await fleet.time.advance(60_000);
    untouched(players);
    room.setInput({ act: "win" });
    await fleet.time.advance(10_000);
    heal();
    await fleet.until("the result is recorded", () => fleet.result(room.id), 5000);
    expect(await fleet.result(room.id)).toMatchObject({ outcome: "finished", winner: room.team });
  });

  test("rewinds nothing for a player who falsely reports silence, however often", async () => {
    const { fleet, host, players } = await playing(2);
    for (const cutOff of [false, true]) {
      if (cutOff) cutFromControlPlane(fleet, host);
      for (let lie = 0; lie < 100; lie++) {
        lieAboutSilence(fleet, players[0]);
        await fleet.time.advance(200);
      }
    }
    untouched(players);
    expect(await fleet.roomListings()).toMatchObject([{ hostId: "host-1" }]);
  });

  test("takes a dropped player back by itself", async () => {
    const { fleet, host, players, room } = await playing(2);
    cutFromControlPlane(fleet, host);
    const { seat } = room;
    const heal = fleet.network.partition(
      (machine) => machine === players[0].machine,
      (machine) => machine === host.machine,
    );
    await fleet.time.advance(8000);
    heal();
    await fleet.time.advance(6000);
    await playOn(fleet, players, "host-1", 5000);
    expect([room.seat, room.stats.rewinds]).toEqual([seat, 0]);
  });
});

describe("a replica that vanishes, while callers are still sent to it", () => {
  /** The hosts' links and the players' feeds are on that replica, which does not lead. */
  async function playingOnDoomedReplica() {
    const fleet = new SimFleet();
    await fleet.settled();
    const { leader } = fleet;
    const doomed = fleet.replicas.find((replica) => replica !== leader);
    fleet.pickReplica = () => doomed;
    const host = fleet.addHost();
    const players = await fleet.play(2);
    fleet.addHost();
    await fleet.time.advance(2500);
    fleet.pickReplica = () => leader;
    return { fleet, host, players, leader, doomed };
  }

  const vanish = (...parts) => parts.forEach(({ machine }) => machine.kill("vanish"));

  test("with a move's grant and redirect: the target is slow to reach another, and nothing is rewound", async () => {
    const { fleet, host, players, leader, doomed } = await playingOnDoomedReplica();
    fleet.network.tamper = ({ from, message }) => {
      if (from.state === "dead") return 0;
      if (from !== doomed.machine || !["own", "redirect"].includes(message.type)) return 1;
      vanish(doomed);
      // The players' first reports go astray, so the next ones come after a checkpoint was due.
      const astrayUntil = fleet.time.elapsed() + 2000;
      fleet.pickReplica = () => (fleet.time.elapsed() < astrayUntil ? doomed : leader);
      for (const each of fleet.hosts) fleet.time.after(9000, cutFromControlPlane(fleet, each));
      return 0;
    };
    await requestDrain(fleet.context, host.id);
    await playOn(fleet, players, "host-2", 20_000);
    expect(doomed.machine.state).toBe("dead");
    expect(players.map(({ room }) => room.stats.rewinds + room.stats.inputsLost)).toEqual([0, 0]);
  });

  test("with the host: players are back well within the grace, though only one request in five gets past it", async () => {
    const { fleet, host, players, leader, doomed } = await playingOnDoomedReplica();
    let requests = 0;
    fleet.hosts[1].link.reset();
    await fleet.time.advance(200);
    fleet.pickReplica = () => (++requests % 5 === 0 ? leader : doomed);
    vanish(doomed, host);
    await playOn(fleet, players, "host-2", 20_000);
  });

  test("with the host: a player who went with them holds the other up only for a while", async () => {
    const { fleet, host, players, doomed } = await playingOnDoomedReplica();
    vanish(doomed, host, players[1]);
    await playOn(fleet, [players[0]], "host-2", 20_000);
  });

  test("with the witness's feed: a false report of silence rewinds nothing", async () => {
    const { fleet, host, players, doomed } = await playingOnDoomedReplica();
    vanish(doomed);
    cutFromControlPlane(fleet, host);
    for (let lie = 0; lie < 25; lie++) {
      lieAboutSilence(fleet, players[0]);
      await fleet.time.advance(1000);
    }
    untouched(players);
    expect(await fleet.roomListings()).toMatchObject([{ hostId: "host-1" }]);
  });
});

describe.each([0, 1])("a slow control plane, with %i gateways", (gateways) => {
  test("seats players again, and the rejoins that it handles after that unseat nobody", async () => {
    const { fleet, host, players } = await playing(2, { gateways });
    fleet.network.latencyMs = (from, to) =>
      from.name.startsWith("player") && to.name.startsWith("replica") ? 3500 : 1;
    host.machine.kill();
    await playOn(fleet, players, "host-2", 15_000);
    const counts = () => players.map(({ sockets, room }) => [sockets, room.status, room.stats.rewinds]);
    const whenBack = counts();
    await fleet.time.advance(6000);
    expect([counts(), fleet.errors]).toEqual([whenBack, []]);
  });
});

describe("the store", () => {
  test("down for 60 s pauses no match, and results from that time are recorded afterwards", async () => {
    const { fleet, players, room, recorded } = await playing(4);
    const other = players.find((player) => player.room.id !== room.id).room;
    const { steps } = other.view;
    fleet.store.isDown = true;
    room.setInput({ act: "win" });
    await fleet.time.advance(60_000);
    expect(other.view.steps - steps).toBe(60 * walkers.tickRate);

    fleet.store.isDown = false;
    await fleet.time.advance(10_000);
    expect(recorded.map(({ key }) => key)).toEqual([`result:${room.id}`]);
    expect(await fleet.roomListings()).toMatchObject([{ id: other.id, hostId: "host-1", state: "running" }]);
    untouched(players);
    expect(fleet.errors).toEqual([]);
  });

  test("down for longer than a saved room may wait does not void that room", async () => {
    const fleet = new SimFleet({ settings: { fleet: { restoreSeconds: 10 } } });
    const host = fleet.addHost();
    await fleet.play(2);
    await fleet.time.advance(2500);
    host.machine.kill();
    await fleet.until("it waits for a host", async () => (await fleet.roomListings())[0].hostId === null);
    fleet.store.isDown = true;
    fleet.addHost();
    await fleet.time.advance(12_000);
    fleet.store.isDown = false;
    await playOn(fleet, fleet.players, "host-2", 15_000);
  });

  test("emptied is refilled from the hosts, and the matches can still move and be restored", async () => {
    const { fleet, host, players } = await playing(4);
    const before = await fleet.roomListings();
    fleet.store.empty();
    await fleet.time.advance(5000);
    expect(await fleet.roomListings()).toEqual(before);
    untouched(players);

    host.machine.kill();
    await playOn(fleet, players, "host-2", 3000);
  });

  test("emptied while an old copy is about gives the room to the highest epoch", async () => {
    const { fleet, host, players, room } = await playing(2, UNPROTECTED);
    host.machine.pause();
    await playOn(fleet, players, "host-2");
    const heal = cutFromControlPlane(fleet, fleet.hosts[1]);
    fleet.store.empty();
    host.machine.resume();
    await fleet.until(
      "the old copy is believed",
      async () => (await fleet.roomListings())[0]?.hostId === "host-1",
    );
    heal();
    await fleet.until("one copy is left", () => host.copies.length === 0, 8000);
    expect(await fleet.roomListings()).toMatchObject([{ id: room.id, hostId: "host-2" }]);
    expect(players.every((player) => player.isPlaying)).toBe(true);
  });
});
