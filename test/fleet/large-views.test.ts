import { expect, test } from "vitest";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { t } from "../../protocol/fields.js";
import { createLogger } from "../../runtime/logger.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const FIELDS = Array.from({ length: 20 }, (_, index) => `f${index}`);
const each = (value) => Object.fromEntries(FIELDS.map((name) => [name, value]));
const tilesOf = (count, value) => new Map(Array.from({ length: count }, (_, id) => [id, value]));

/** Players are 150 ms from the fleet. Each tile is 80 bytes of the view. */
function fleetOf({ count, step = walkers.step, gateways, sockets }) {
  const game = {
    ...walkers,
    movable: false,
    view: { ...walkers.view, tiles: t.collection(each(t.int(0, 2 ** 32 - 1))) },
    create: async () => ({ ...(await walkers.create()), tiles: tilesOf(count, each(4e9)) }),
    step,
  };
  const playlists = { solo: { teams: 1, rules: { countdownSeconds: 0 } } };
  const fleet = new SimFleet({ game, gateways, settings: { playlists } });
  const warnings = [];
  fleet.loggerFor = (name) =>
    createLogger(name, "warn", { write: (line) => warnings.push(JSON.parse(line)) });
  fleet.network.latencyMs = (...ends) => (ends.some(({ name }) => name.startsWith("player")) ? 150 : 1);
  fleet.addHost({ settings: { sockets } });
  return { fleet, warnings };
}

test.each([0, 1])("a whole view of 1.3 MB plays at 150 ms, with %i gateways", async (gateways) => {
  const { fleet, warnings } = fleetOf({ count: 16_000, gateways });
  const [{ room }] = await fleet.play(1, "solo");
  await fleet.time.advance(600);
  expect([room.status, room.stats.disconnects, room.view.tiles.size]).toEqual(["connected", 0, 16_000]);
  expect(room.stats.bytesReceived).toBeGreaterThan(1_280_000);
  expect(warnings).toContainEqual(
    expect.objectContaining({ roomId: room.id, msg: expect.stringContaining("whole view is large") }),
  );
});

test("a view that changes faster than the limit allows is logged once, with the limit", async () => {
  const step = (state) => void (state.tiles = tilesOf(50, each((++state.steps * 1e9) % 2 ** 32)));
  const { fleet, warnings } = fleetOf({ count: 50, step, sockets: { maxUnconfirmedBytes: 4096 } });
  const [{ room }] = await fleet.play(1, "solo");
  await fleet.until("it is dropped twice", () => room.stats.disconnects >= 2);
  expect(warnings.filter(({ msg }) => msg.includes("sockets.maxUnconfirmedBytes"))).toMatchObject([
    { roomId: room.id, maxUnconfirmedBytes: 4096 },
  ]);
});
