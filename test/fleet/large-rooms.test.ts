import { expect, test } from "vitest";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { MAX_CHECKPOINT_BYTES } from "../../runtime/link/room-status.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const terrain = new Uint8Array(MAX_CHECKPOINT_BYTES - 4096);
const game = {
  ...walkers,
  create: async (...args) => ({ ...(await walkers.create(...args)), extra: terrain }),
};
const playlists = { solo: { teams: 1, teamSize: 1, rules: { countdownSeconds: 0 } } };
const settings = { shutdown: { deadlineSeconds: 4, parkPercent: 10 } };

test.each([
  ["are parked by a host that stops", (host) => host.terminate(), 0],
  ["are restored after a crash", (host) => host.machine.kill(), 1],
])("20 rooms at the checkpoint's limit, which pass a frame's together, %s", async (_how, stop, rewinds) => {
  const fleet = new SimFleet({ game, settings: { playlists, fleet: { settleSeconds: 0.5 } } });
  const host = fleet.addHost({ settings });
  const players = await fleet.play(20, "solo");
  await fleet.time.advance(1200);
  stop(host);
  await fleet.until("all wait for a host", async () =>
    (await fleet.roomListings()).every(({ hostId }) => !hostId),
  );
  fleet.addHost();
  await fleet.until("all play on", () =>
    players.every((each) => each.isPlaying && each.room.hostId === "host-2"),
  );
  expect(players.map(({ room }) => room.stats.rewinds)).toEqual(players.map(() => rewinds));
  expect(fleet.errors).toEqual([]);
});
