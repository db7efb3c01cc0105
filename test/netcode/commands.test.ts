import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { ORE, shop } from "../../gameserver/rooms/shop.fixture.js";
import { frameMode } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { sweep } from "../support/sweeps.js";
import { BAD, BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

/** Two players in a shop, on datagrams with 10% loss or on sockets, with the same delay. */
async function openShop({ seed = 1, path = "direct", game = shop, hostSettings = {}, settings = {} } = {}) {
  const fleet = new SimFleet({ seed, game, settings, gateways: path === "gateway" ? 2 : 0 });
  const sockets = [];
  const connect = fleet.network.connect.bind(fleet.network);
  fleet.network.connect = (client, server) => {
    const connection = connect(client, server);
    if (!server.name.startsWith("replica") && /^(player|gateway)/.test(client.name))
      sockets.push({ client, connection });
    return connection;
  };
  const network = new BadNetwork(fleet, { ...BAD }, path === "udp");
  fleet.addHost({ settings: hostSettings });
  const add = async () => (path === "udp" ? network.addPlayer() : fleet.addPlayer());
  const players = [await add(), await add()];
  for (const player of players) player.queue();
  await fleet.until("they play", () => players.every(({ room }) => room?.roster.phase === "playing"));
  const cut = ({ machine }) => sockets.findLast(({ client }) => client === machine)?.connection.reset();
  return { fleet, players, rooms: players.map(({ room }) => room), cut };
}

/** Gives the list that will hold each call's reply or reason, in the order in which they settle. */
function callAll(room, calls) {
  const settled = [];
  for (const [name, args] of calls) {
    room.call(name, args).then(
      (reply) => settled.push(reply),
      ({ code, reason }) => settled.push(`${code} ${reason}`),
    );
  }
  return settled;
}

const repeated = (count, call) => Array.from({ length: count }, () => call);

const action = fc.oneof(
  { weight: 10, arbitrary: fc.record({ kind: fc.constantFrom("ore", "ore", "ice", "bad"), who: fc.nat(1) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("drop"), who: fc.nat(1) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom("move", "move", "kill", "stop", "relay") }) },
);
const script = fc.array(fc.tuple(action, fc.constantFrom(0, 0, 20, 60, 250)), {
  minLength: 80,
  maxLength: 100,
});

describe.each([
  ["direct", "views"],
  ["gateway", "views"],
  ["udp", "views"],
  ["udp", "frames"],
])("%s, with %s", (path, mode) => {
  test("through drops and moves, each command is applied once, in order, and answered once", async () => {
    const totals = { calls: 0, moves: 0, disconnects: 0 };
    const property = fc.asyncProperty(fc.nat(), script, async (seed, steps) => {
      vi.restoreAllMocks();
      const game = mode === "frames" ? { ...shop, frames: frameMode({ rulesVersion: 1 }) } : shop;
      const { fleet, players, rooms, cut } = await openShop({ seed, path, game });
      const seats = rooms.map((room) => ({ room, owned: 0, notes: [], expected: [], settled: [] }));
      const buy = (seat, kind) => {
        const note = String(seat.expected.length);
        if (kind !== "bad") seat.notes.push(note);
        seat.expected.push({ ice: "melted", bad: "invalid_command" }[kind] ?? [++seat.owned, true]);
        const shows = (owned) => seat.room.view.walkers.get(seat.room.seat).x >= owned;
        seat.room.call("buy", { item: kind, count: 1, note }).then(
          ({ owned }) => seat.settled.push([owned, shows(owned)]),
          ({ reason }) => seat.settled.push(reason),
        );
      };
      for (const [{ kind, who }, waitMs] of steps) {
        const gateway = fleet.pick(fleet.gateways.filter(({ isReady }) => isReady));
        if (kind === "drop") cut(players[who]);
        else if (who !== undefined) buy(seats[who], kind);
        else if (kind === "move" || !gateway) {
          fleet.addHost();
          for (const id of fleet.runners(rooms[0].id)) await requestDrain(fleet.context, id);
        } else if (kind === "relay") cut(gateway);
        else {
          fleet.addGateway();
          if (kind === "kill") gateway.machine.kill();
          else gateway.terminate();
        }
        await fleet.time.advance(waitMs);
      }
      await fleet.until("all are answered", () =>
        seats.every((seat) => seat.settled.length >= seat.expected.length),
      );
      await fleet.until("the room runs", () => fleet.runners(rooms[0].id).length > 0);
      const { host } = fleet.hosts.find(({ id }) => id === fleet.runners(rooms[0].id)[0]);
      const { state } = host.shards.table.copies.get(rooms[0].id).live.room.data;
      for (const { room, notes, expected, settled } of seats) {
        expect(settled).toEqual(expected);
        expect(state.notes.filter(([seat]) => seat === room.seat).map(([, note]) => note)).toEqual(notes);
        expect([room.stats.rewinds, room.stats.desyncs]).toEqual([0, 0]);
        totals.calls += settled.length;
        totals.moves += room.stats.moves;
        totals.disconnects += room.stats.disconnects;
      }
      expect(fleet.errors).toEqual([]);
    });
    const numRuns = sweep({ short: 6, long: 14 });
    await fc.assert(property, { seed: 14, numRuns, endOnFailure: true });
    for (const total of Object.values(totals)) expect(total).toBeGreaterThan(numRuns);
  });
});

describe("a call always settles", () => {
  test("one that is too large, too frequent or not JSON is refused without being sent", async () => {
    const { fleet, rooms } = await openShop();
    const huge = ["buy", { ...ORE, note: "x".repeat(100_000) }];
    const settled = callAll(rooms[0], [huge, ["buy", { count: 1n }], ...repeated(1000, ["buy", ORE])]);
    await fleet.time.advance(3000);
    expect(settled).toEqual([
      "command_refused command_too_large",
      "command_refused invalid_command",
      ...repeated(936, "command_refused too_many_commands"),
      ...Array.from({ length: 64 }, (_, at) => ({ owned: at + 1 })),
    ]);
    const later = callAll(rooms[0], [["buy", ORE]]);
    await fleet.time.advance(1000);
    expect([later, rooms[0].stats.disconnects]).toEqual([[{ owned: 65 }], 0]);
  });

  test("when the room fails, or has closed", async () => {
    const { fleet, rooms } = await openShop();
    const settled = callAll(rooms[0], [["crash"], ["buy", ORE]]);
    await fleet.time.advance(2000);
    const later = callAll(rooms[0], [["buy", ORE]]);
    await fleet.time.advance(0);
    expect([...settled, ...later]).toEqual([
      ...repeated(2, "command_unanswered room_closed"),
      "command_refused room_closed",
    ]);
  });

  test("when an unprotected room's host dies: it goes to the restored room, unless an earlier command was undone", async () => {
    const { fleet, rooms } = await openShop({ settings: { fleet: { standbys: 0 } } });
    fleet.addHost();
    await fleet.time.advance(8000);
    // Cut off from the store, the host's checkpoints lack the first purchase.
    fleet.network.cutOff(fleet.hosts[0].machine, "replica");
    const undone = callAll(rooms[0], [["buy", ORE]]);
    await fleet.until("it is answered", () => undone.length > 0);
    fleet.hosts[0].machine.kill();
    const pending = rooms.map((room) => callAll(room, [["buy", ORE]]));
    await fleet.until("both settle", () => pending.every(({ length }) => length > 0));
    const later = callAll(rooms[0], [["buy", ORE]]);
    await fleet.until("the next settles", () => later.length > 0);
    expect([...pending, later]).toEqual([["command_refused rewound"], [{ owned: 1 }], [{ owned: 1 }]]);
  });

  test("when its reply was pushed out of the log while the player was away", async () => {
    const { fleet, players, rooms } = await openShop({ hostSettings: { rooms: { maxEventLogBytes: 1024 } } });
    const [away, other] = rooms;
    const { link } = away.connection;
    link.listener.onRecord = () => {};
    const settled = callAll(away, [["buy", ORE]]);
    await fleet.time.advance(1000);
    callAll(other, [["list", { length: 900 }]]);
    await fleet.time.advance(1000);
    link.socket.close();
    await fleet.until("it settles", () => settled.length > 0);
    expect([settled, players[0].isPlaying]).toEqual([["command_unanswered reply_lost"], true]);
  });
});

test("in frame mode a client disposes of each state that it has loaded", async () => {
  const held = new Set();
  const hold = (state) => (held.add(state), state);
  const game = {
    ...shop,
    frames: frameMode({ rulesVersion: 1 }),
    save: (state) => state,
    load: hold,
    dispose: (state) => void held.delete(state),
  };
  const { fleet, rooms } = await openShop({ game });
  await drain(fleet);
  await fleet.until("they have moved", () => rooms.every(({ stats }) => stats.moves === 1));
  await fleet.time.advance(1000);
  expect([held.size, rooms.every(({ state }) => held.has(state))]).toEqual([3, true]);
  callAll(rooms[0], [["win"]]);
  await fleet.until("all are let go of", () => held.size === 0);
  expect(rooms.map(({ state }) => state)).toEqual([undefined, undefined]);
});
