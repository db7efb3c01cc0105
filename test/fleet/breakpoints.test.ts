import { expect, test } from "vitest";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { sleep } from "../../protocol/clock.js";
import { SimFleet } from "../simulator/sim-fleet.js";

/** Longer than the SDK waits for a silent host. */
const PAUSE_MS = 160_000;

function inspected(options = {}) {
  const fleet = new SimFleet({ replicas: 1, hostsMayPause: true, ...options });
  return { fleet, host: fleet.addHost({ isInspected: true }) };
}

// A simulated gateway gives up its relay, so its players lose their sockets, as players on UDP do.
test.for([0, 1])(
  "with %i gateways, play goes on from the same tick after minutes at a breakpoint",
  async (gateways) => {
    const { fleet, host } = inspected({ gateways });
    const players = await fleet.play(2);
    const [{ room }] = players;
    await fleet.time.advance(1500);
    host.machine.pause();
    // A free host that the room could be restored on.
    const spare = fleet.addHost();
    await fleet.time.advance(PAUSE_MS);
    expect(await fleet.hostListing(host.id)).toMatchObject({ state: "ready", rooms: 1 });
    expect([room.status, spare.copies]).toEqual(["reconnecting", []]);

    const { tick } = room;
    host.machine.resume();
    const tookMs = await fleet.until("they play", () =>
      players.every((each) => each.isPlaying && each.room.tick > tick),
    );
    expect(room.tick - tick).toBeLessThanOrEqual(tookMs / 50 + 3);
    await fleet.time.advance(6000);
    for (const player of players) {
      expect(player.room).toMatchObject({
        status: "connected",
        hostId: host.id,
        stats: { rewinds: 0, moves: 0 },
      });
      if (gateways === 0) expect([player.room.stats.disconnects, player.sockets]).toEqual([0, 1]);
    }
    expect(fleet.errors).toEqual([]);
  },
);

test("a run of breakpoints with moments of play between them restores nothing", async () => {
  const { fleet, host } = inspected({ seed: 3 });
  const players = await fleet.play(2);
  for (let stops = 0; stops < 25; stops++) {
    host.machine.pause();
    await fleet.time.advance(400 + 3000 * fleet.random());
    host.machine.resume();
    await fleet.time.advance(10 + 150 * fleet.random());
  }
  await fleet.time.advance(1000);
  for (const { room, sockets } of players)
    expect([room.status, room.stats.disconnects, sockets]).toEqual(["connected", 0, 1]);
  await fleet.play(2);
});

test("a breakpoint in `create` or in a job runs into no time limit", async () => {
  let created = 0;
  const stop = async () => {
    host.machine.pause();
    fleet.time.after(40_000, () => host.machine.resume());
    await sleep(host.machine.clock, 500);
  };
  const outcomes = [];
  const game = {
    ...walkers,
    jobs: { double: () => stop().then(() => 2) },
    async create(room, context) {
      created++;
      await stop();
      context.startJob("double", 1);
      return walkers.create(room, context);
    },
    onJob: (_state, outcome) => void outcomes.push(outcome),
  };
  const { fleet, host } = inspected({ game });
  const players = [fleet.addPlayer().queue(), fleet.addPlayer().queue()];
  await fleet.until(
    "they play",
    () => outcomes.length > 0 && players.every((each) => each.isPlaying),
    100_000,
    200,
  );
  expect([created, fleet.errors]).toEqual([1, []]);
  expect(outcomes).toMatchObject([{ ok: true, value: 2 }]);
});

test("the rooms of a host that exits at a breakpoint are restored", async () => {
  const { fleet, host } = inspected();
  const players = await fleet.play(2);
  await fleet.time.advance(1500);
  host.machine.pause();
  await fleet.time.advance(10_000);
  host.machine.kill();
  fleet.addHost({ isInspected: true });
  await fleet.until(
    "they play",
    () => players.every((each) => each.isPlaying && each.room.hostId === "host-2"),
    8000,
  );
  expect(players.map(({ room }) => room.stats.rewinds)).toEqual([1, 1]);
});
