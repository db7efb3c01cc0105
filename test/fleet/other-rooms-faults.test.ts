import { describe, expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { checkpoints } from "../../control-plane/rooms/room.js";
import { transact } from "../../control-plane/store/transaction.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const playlists = { solo: { teams: 1, teamSize: 1, rules: { countdownSeconds: 0, graceSeconds: 300 } } };
const saving = { ...walkers, save: (state) => state, load: (saved) => saved };

const playOn = (fleet, players, hostId, withinMs) =>
  fleet.until(
    `all play on ${hostId}`,
    () => players.every((each) => each.isPlaying && each.room.hostId === hostId),
    withinMs,
  );

describe("a room that kills every host that takes it", () => {
  /** Each dead host is replaced. The first player's room turns poisonous once all play. */
  async function poisoned({ rooms, hosts, killsOnLoad = false, afterSteps = 0 }) {
    const fleet = new SimFleet({ settings: { playlists } });
    let poisonId;
    const addHost = () => {
      let steps = 0;
      const kill = () => {
        if (host.machine.state === "dead") return;
        host.machine.kill();
        fleet.time.after(1000, addHost);
      };
      const host = fleet.addHost({
        game: {
          ...saving,
          load(saved) {
            if (killsOnLoad && saved.extra === poisonId) kill();
            return saved;
          },
          step(state, inputs, context) {
            state.extra = context.room.id;
            if (context.room.id === poisonId && steps++ >= afterSteps) kill();
            walkers.step(state, inputs, context);
          },
        },
      });
    };
    addHost();
    const [poisoner, ...others] = await fleet.play(rooms, "solo");
    for (let count = 1; count < hosts; count++) addHost();
    await fleet.settled();
    await fleet.time.advance(2500);
    poisonId = poisoner.room.id;
    return { fleet, poisonId, others };
  }

  test.each([
    ["at once, among 20 rooms on one host", { rooms: 20, hosts: 1 }, 7],
    ["at once, among 20 rooms on four hosts", { rooms: 20, hosts: 4 }, 7],
    ["after 10 s each time", { rooms: 6, hosts: 2, afterSteps: 200 }, 7],
    ["as it is loaded", { rooms: 6, hosts: 2, killsOnLoad: true }, 7],
  ])("%s is voided alone", async (_how, options, mostHosts) => {
    const { fleet, poisonId, others } = await poisoned(options);
    await fleet.until("it is voided", () => fleet.result(poisonId), 150_000, 250);
    expect((await fleet.result(poisonId)).reason).toBe("It brought down the hosts that took it.");
    await fleet.until("the others play", () => others.every((each) => each.isPlaying), 60_000, 250);
    for (const { room } of others) expect(await fleet.result(room.id)).toBeUndefined();
    expect(fleet.hosts.filter(({ machine }) => machine.state === "dead").length).toBeLessThanOrEqual(
      mostHosts,
    );
  });
});

test("rooms whose hosts die three times in a row by chance are all restored", async () => {
  const fleet = new SimFleet({ settings: { playlists } });
  fleet.addHost();
  const players = await fleet.play(8, "solo");
  for (let crash = 1; crash <= 3; crash++) {
    fleet.addHost();
    await fleet.time.advance(2500);
    fleet.hosts[crash - 1].machine.kill();
    await playOn(fleet, players, `host-${crash + 1}`, 6000);
  }
});

test.each(["save", "load"])(
  "a %s that throws once in a drain costs the room nothing, even if its host then crashes",
  async (hook) => {
    for (const doesCrash of [false, true]) {
      let isArmed = false;
      const throwOnce = (state) => {
        // Periodic checkpoints are left alone, so that the throw falls in the move.
        if (!isArmed || (hook === "save" && !source.copies[0].departure)) return state;
        isArmed = false;
        if (doesCrash) fleet.time.after(30, () => source.machine.kill());
        throw new Error("once");
      };
      const fleet = new SimFleet({ game: { ...saving, [hook]: throwOnce }, settings: { playlists } });
      const source = fleet.addHost();
      const players = await fleet.play(1, "solo");
      fleet.addHost();
      await fleet.settled();
      await fleet.time.advance(2500);
      isArmed = true;
      await requestDrain(fleet.context, source.id);
      await playOn(fleet, players, "host-2", 10_000);
      expect([isArmed, players[0].room.stats.rewinds]).toEqual([false, 0]);
    }
  },
);

test("a room that one build cannot load is restored on another, and voided if none can", async () => {
  const broken = { ...saving, load: () => JSON.parse("{") };
  for (const hasGoodHost of [true, false]) {
    const fleet = new SimFleet({ game: saving, settings: { playlists } });
    const source = fleet.addHost();
    const players = await fleet.play(1, "solo");
    fleet.addHost({ game: broken, version: "broken" });
    if (hasGoodHost) fleet.addHost({ settings: { capacity: 1 } });
    await fleet.time.advance(2500);
    source.machine.kill();
    const { id } = players[0].room;
    if (hasGoodHost) await playOn(fleet, players, "host-3", 10_000);
    else await fleet.until("it is voided", () => fleet.result(id));
    expect((await fleet.result(id))?.reason).toBe(
      hasGoodHost ? undefined : "3 attempts to restore it failed.",
    );
  }
});

test.each([1, 2])(
  "a room whose step takes 200 ms has its neighbours moved away, and with %i such, they stay",
  async (count) => {
    const slowIds = new Set();
    const step = (state, inputs, context) => {
      if (slowIds.has(context.room.id)) fleet.time.stall(200);
      walkers.step(state, inputs, context);
    };
    const fleet = new SimFleet({ game: { ...walkers, step }, settings: { playlists } });
    fleet.addHost();
    const others = await fleet.play(6, "solo");
    const slow = others.splice(0, count);
    fleet.addHost();
    await fleet.settled();
    for (const { room } of slow) slowIds.add(room.id);
    await playOn(fleet, others, "host-2", 15_000);
    expect(slow.map(({ room }) => room.hostId)).toEqual(slow.map(() => "host-1"));
    expect([...slow, ...others].filter(({ room }) => room.stats.rewinds > 0)).toEqual([]);
    const [newcomer] = await fleet.play(1, "solo");
    expect(newcomer.room.hostId).toBe("host-2");

    slowIds.clear();
    await fleet.time.advance(10_000);
    expect((await fleet.play(1, "solo"))[0].room.hostId).toBe("host-1");
  },
);

test("a ticket whose `create` kills hosts expires after three, and their other rooms go on", async () => {
  const fleet = new SimFleet({ settings: { playlists } });
  const addHost = () => {
    const create = (room, context) => {
      if (room.attributes.map === "poison" && host.machine.state === "up") {
        host.machine.kill();
        fleet.time.after(4000, addHost);
      }
      return walkers.create(room, context);
    };
    const host = fleet.addHost({ game: { ...walkers, create } });
  };
  addHost();
  const others = await fleet.play(2, "solo");
  await fleet.time.advance(2500);
  const poisoner = fleet
    .addPlayer()
    .enter((client) => client.queue("solo", { attributes: { map: "poison" } }));
  await fleet.until("the search fails", () => poisoner.error, 60_000, 250);
  expect(poisoner.error.code).toBe("ticket_expired");
  await playOn(fleet, others, "host-4", 20_000);
});

test("a room whose large checkpoint has vanished from the store is not tried for ever", async () => {
  const create = async (...args) => ({ ...(await walkers.create(...args)), extra: new Uint8Array(100_000) });
  const fleet = new SimFleet({
    game: { ...walkers, create },
    settings: { playlists, fleet: { standbys: 0 }, matchmaking: { reservationSeconds: 1 } },
  });
  const host = fleet.addHost();
  const [{ room }] = await fleet.play(1, "solo");
  fleet.addHost();
  await fleet.time.advance(2500);
  host.machine.kill();
  await fleet.time.advance(100);
  await transact(fleet.context.store, async (tx) => tx.delete(checkpoints, room.id));
  await fleet.until("it is voided", () => fleet.result(room.id), 100_000, 500);
  expect((await fleet.result(room.id)).reason).toBe("10 attempts to restore it failed.");
});
