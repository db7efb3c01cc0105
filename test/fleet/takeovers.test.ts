import { describe, expect, test } from "vitest";
import { ORE, shop } from "../../gameserver/rooms/shop.fixture.js";
import { frameMode } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { duel } from "./duel.fixture.js";

describe.each([0, 2])("with %i gateways", (gateways) => {
  test("a killed host's room goes on at once, and loses nothing", async () => {
    const { fleet, owner, others, rooms, most, expectNothingLost, history } = await duel({ gateways });
    owner.machine.kill();
    await fleet.time.advance(500);
    expect(rooms.map(({ hostId }) => hostId)).toEqual([others[0].id, others[0].id]);
    await expectNothingLost();
    expect(most("longestGapMs")).toBeLessThan(250);
    expect(others[0].host.status().takeoverPauseMs).toBeLessThan(250);
    expect(await history()).toEqual({ builds: ["v1"], moves: 0, takeovers: 1, rewinds: 0 });
  });

  test.each(["frozen", "vanished"])("a %s host's room goes on within 1.3 s", async (how) => {
    const { fleet, owner, most, expectNothingLost } = await duel({ gateways });
    if (how === "frozen") owner.machine.pause();
    else owner.machine.kill("vanish");
    await fleet.time.advance(2000);
    owner.machine.resume();
    await expectNothingLost();
    expect(most("longestGapMs")).toBeLessThan(1300);
  });

  test("a room outlives one host after another", async () => {
    const { fleet, rooms, expectNothingLost, history } = await duel({ gateways, hosts: 3 });
    for (let crashes = 0; crashes < 4; crashes++) {
      const owner = fleet.hostAt(`ws://${rooms[0].hostId}`);
      await fleet.until("it is protected", () => owner.host.status().unprotectedRooms === 0);
      owner.machine.kill();
      fleet.addHost();
      await fleet.time.advance(4000);
    }
    await expectNothingLost();
    expect(await history()).toMatchObject({ takeovers: 4, rewinds: 0 });
  });
});

test.each([300, 700, 900, 1000, 1050, 1100, 1200])(
  "a host that wakes after %i ms undoes no purchase",
  async (ms) => {
    const { fleet, owner, expectNothingLost } = await duel();
    owner.machine.pause();
    await fleet.time.advance(ms);
    owner.machine.resume();
    await fleet.time.advance(2000);
    await expectNothingLost();
  },
);

test.each([
  ["is frozen", ({ standby }) => standby().machine.pause()],
  ["is killed", ({ standby }) => standby().machine.kill()],
  ["vanishes", ({ standby }) => standby().machine.kill("vanish")],
  ["is cut off from the owner", ({ fleet, standby }) => fleet.network.cutOff(standby().machine, "host")],
  ["gets SIGTERM", ({ standby }) => standby().terminate()],
])(
  "when the standby %s, no snapshot is late, replies wait under a second, and another stands by",
  async (_, strike) => {
    const match = await duel({ hosts: 3 });
    const { fleet, owner, rooms, most } = match;
    strike(match);
    await fleet.time.advance(4000);
    await match.expectNothingLost();
    expect(rooms[0].hostId).toBe(owner.id);
    expect(most("longestGapMs")).toBeLessThan(1.1 * (2000 / shop.tickRate));
    expect(most("longestWaitMs")).toBeLessThan(800);
    expect(owner.host.status().unprotectedRooms).toBe(0);
  },
);

test("while a lost standby cannot be dropped, replies wait and steps do not, and its players veto a takeover", async () => {
  const { fleet, owner, rooms, most, expectNothingLost } = await duel();
  const heals = ["host", "replica"].map((kind) => fleet.network.cutOff(owner.machine, kind));
  await fleet.time.advance(8000);
  for (const heal of heals) heal();
  await fleet.time.advance(4000);
  await expectNothingLost();
  expect(rooms[0].hostId).toBe(owner.id);
  expect(most("longestGapMs")).toBeLessThan(1.1 * (2000 / shop.tickRate));
  expect(most("longestWaitMs")).toBeGreaterThan(7500);
});

test("a player who saw further than the journal is told of a rewind, but no purchase is undone", async () => {
  const { fleet, owner, rooms, expectNothingLost } = await duel();
  fleet.network.cutOff(owner.machine, "host");
  await fleet.time.advance(300);
  owner.machine.kill("vanish");
  await fleet.time.advance(2000);
  await expectNothingLost({ rewinds: 1 });
  expect(rooms[0].hostId).not.toBe(owner.id);
});

test("a full standby hands the room to the store, and another host replays it", async () => {
  const { fleet, owner, others, rooms, expectNothingLost, history } = await duel({
    host: { settings: { capacity: 1 } },
  });
  await fleet.play(2);
  const free = fleet.addHost();
  await fleet.time.advance(500);
  expect(others[0].host.standby.has(rooms[0].id)).toBe(true);
  owner.machine.kill();
  await fleet.time.advance(3000);
  expect(rooms[0].hostId).toBe(free.id);
  await expectNothingLost();
  expect(await history()).toMatchObject({ takeovers: 1, rewinds: 0 });
});

test("when the owner and the standby die together, the store's copy is restored", async () => {
  const { fleet, owner, standby, rooms, history } = await duel({ hosts: 3 });
  for (const { machine } of [owner, standby()]) machine.kill();
  await fleet.until("the players are back", () => rooms.every(({ stats }) => stats.rewinds === 1), 6000);
  expect(await history()).toMatchObject({ takeovers: 0, rewinds: 1 });
});

test.each([
  ["another node", {}, 2],
  ["an unnamed node", { node: null }, 60],
])(
  "with a standby on %s, the store gets that many checkpoints a minute, none on the control link",
  async (_, host, count) => {
    const { fleet, owner } = await duel({ host });
    const sent = { control: 0, transfers: 0 };
    for (const [name, link] of Object.entries({ control: owner.link, transfers: owner.transferLink })) {
      const { send } = link.client;
      link.client.send = (message) => {
        if (message.type === "checkpoints") sent[name] += message.rooms.filter(({ bytes }) => bytes).length;
        send(message);
      };
    }
    await fleet.time.advance(60_000);
    expect(sent).toEqual({ control: 0, transfers: count });
  },
);

test("a game that is not deterministic loses its standbys, and says so", async () => {
  let outside = 0;
  let isFlawed = false;
  const game = { ...shop, step: (state) => void state.notes.splice(0, 1, isFlawed && outside++) };
  const { fleet, owner, others, rooms } = await duel({ game });
  isFlawed = true;
  await fleet.until("the room has no standby", () => others[0].host.standby.size === 0, 5000);
  expect(owner.host.status()).toMatchObject({ nondeterministic: true, unprotectedRooms: 1 });
  await fleet.time.advance(1000);
  owner.machine.kill();
  await fleet.until("the players are rewound", () => rooms.every(({ stats }) => stats.rewinds === 1), 4000);
});

test("players are told of a rewind if a replayed reply differs", async () => {
  let outside = 0;
  const game = { ...shop, onCommand: { ...shop.onCommand, buy: () => ({ owned: ++outside }) } };
  const { fleet, owner, rooms, history } = await duel({
    game,
    host: { settings: { rooms: { replayPercent: 0 } } },
  });
  owner.machine.kill();
  await fleet.time.advance(500);
  expect(rooms.map(({ stats }) => stats.rewinds)).toEqual([1, 1]);
  expect(await history()).toMatchObject({ takeovers: 0, rewinds: 1 });
});

test("a job starts, and a result is shown, only once the standby has them", async () => {
  const started = [];
  const game = {
    ...shop,
    jobs: { pay: async (_, { key }) => void started.push(key) },
    onCommand: {
      ...shop.onCommand,
      win(_state, _seat, _args, { startJob, end }) {
        startJob("pay", null);
        end({ winner: 0 });
      },
    },
  };
  const { fleet, standby, rooms, roomId } = await duel({
    game,
    host: { settings: { rooms: { replayPercent: 0 } } },
  });
  const { machine } = standby();
  machine.pause();
  void rooms[0].call("win");
  await fleet.time.advance(400);
  expect([started, rooms[1].result, await fleet.result(roomId)]).toEqual([[], null, undefined]);
  machine.resume();
  await fleet.time.advance(200);
  expect([started.length, rooms[1].result?.winner, (await fleet.result(roomId))?.winner]).toEqual([1, 0, 0]);
});

test("a standby over its byte limit refuses the room, which plays on unprotected", async () => {
  const terrain = new Uint8Array(1024 * 1024);
  const game = { ...shop, create: async () => ({ ...(await shop.create()), terrain }) };
  const fleet = new SimFleet({ game });
  const hosts = [1, 2].map(() => fleet.addHost({ settings: { standby: { maxBytes: terrain.length } } }));
  await fleet.settled();
  const [{ room }] = await fleet.play(2);
  await fleet.time.advance(5000);
  const reply = room.call("buy", ORE);
  await fleet.time.advance(200);
  expect(await reply).toEqual({ owned: 1 });
  expect(hosts.map(({ host }) => host.standby.bytes)).toEqual([0, 0]);
  expect(fleet.hostAt(`ws://${room.hostId}`).host.status().unprotectedRooms).toBe(1);
});

test("a started job and a shown result stand, though the standby's build would have made them otherwise", async () => {
  const started = [];
  const buildOf = (name) => ({
    ...shop,
    jobs: { pay: (args, { key }) => new Promise(() => started.push([key, args])) },
    onCommand: {
      ...shop.onCommand,
      win(_state, _seat, _args, { startJob, end }) {
        startJob("pay", name);
        end({ data: name });
      },
    },
  });
  const fleet = new SimFleet({ game: buildOf("old") });
  const owner = fleet.addHost();
  const [{ room }] = await fleet.play(2);
  fleet.addHost({ game: buildOf("new"), version: "v2" });
  await fleet.time.advance(3500);
  fleet.network.tamper = ({ message }) => Number(!message.room?.result);
  void room.call("win");
  await fleet.until("the result is shown", () => room.result);
  owner.machine.kill();
  fleet.network.tamper = () => 1;
  await fleet.until("it is recorded", () => fleet.result(room.id));
  expect((await fleet.result(room.id)).data).toBe("old");
  expect(started).toEqual([0, 1].map(() => [started[0][0], "old"]));
});

test("a room whose hosts only stall, again and again, is no suspect", async () => {
  const { fleet, rooms, expectNothingLost, history } = await duel();
  for (let stalls = 0; stalls < 8; stalls++) {
    const { machine, host } = fleet.hostAt(`ws://${rooms[0].hostId}`);
    await fleet.until("it is protected", () => host.status().unprotectedRooms === 0);
    machine.pause();
    await fleet.time.advance(1500);
    machine.resume();
    await fleet.time.advance(500);
  }
  await expectNothingLost();
  expect(await history()).toMatchObject({ takeovers: 8, rewinds: 0 });
});

test("a standby that gets SIGTERM after its owner has died first hands the room on", async () => {
  const { fleet, owner, standby, expectNothingLost } = await duel({ hosts: 3 });
  const stopping = standby();
  fleet.store.isDown = true;
  owner.machine.kill();
  await fleet.time.advance(100);
  stopping.terminate();
  await fleet.time.advance(1000);
  fleet.store.isDown = false;
  await fleet.time.advance(12_000);
  await expectNothingLost({ rewinds: 0 });
  expect(stopping.machine.state).toBe("dead");
});

test.each([
  ["frame mode", { game: { ...shop, frames: frameMode({ rulesVersion: 1 }) } }],
  ["workers", { host: { settings: { workers: 2 } } }],
])("a takeover loses nothing with %s", async (_, options) => {
  const { fleet, owner, rooms, expectNothingLost } = await duel(options);
  owner.machine.kill();
  await fleet.time.advance(500);
  await expectNothingLost();
  expect(rooms.map(({ stats }) => stats)).toMatchObject(
    [0, 1].map(() => ({ moves: 1, desyncs: 0, resyncs: 0 })),
  );
});
