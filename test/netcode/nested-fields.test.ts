import { expect, test } from "vitest";
import { Rig } from "../../gameserver/hosting/host.fixture.js";
import { defineGame, frameMode, t } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BAD, BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

/** Every step changes its lists and objects in place, so that the view follows from `steps` alone. */
const traders = defineGame({
  name: "traders",
  stateVersion: 1,
  tickRate: 20,
  input: {},
  view: {
    steps: t.int(0, 100_000),
    feed: t.list(t.text(12), 5),
    ships: t.collection({ at: t.object({ x: t.float() }), bid: t.optional(t.list(t.int(0, 100_000), 2)) }),
  },
  create: () => ({ steps: 0, feed: [], ships: new Map() }),
  addSeat: (state, seat) => void state.ships.set(seat.id, { at: { x: 0 } }),
  removeSeat() {},
  step(state) {
    const steps = ++state.steps;
    if (state.feed.push(`😀 ${steps}`) > 5) state.feed.shift();
    for (const [id, ship] of state.ships) {
      ship.at.x = steps / 7;
      if (steps % 5 === 0) delete ship.bid;
      else (ship.bid ??= [id])[1] = steps;
    }
  },
});
const hiding = { ...traders, visibleToSeat: { ships: (_state, id, seat) => id === seat.id } };

function viewAt(steps, ids) {
  const feed = [4, 3, 2, 1, 0].map((age) => `😀 ${steps - age}`);
  const shipOf = (id) => ({ at: { x: Math.fround(steps / 7) }, bid: steps % 5 === 0 ? null : [id, steps] });
  return { steps, feed, ships: new Map(ids.map((id) => [id, shipOf(id)])) };
}

test.each([
  ["with hiding", hiding, (room) => [room.seat]],
  ["in frame mode", { ...traders, frames: frameMode({ rulesVersion: 1 }) }, () => [0, 1]],
])("nested views arrive through loss and a move, %s", async (_, game, idsFor) => {
  const fleet = new SimFleet({ game });
  const network = new BadNetwork(fleet, { ...BAD });
  fleet.addHost();
  const players = [await network.addPlayer(), await network.addPlayer()];
  for (const player of players) player.queue();
  await fleet.until("they play", () => players.every(({ room }) => room?.view.steps > 5));
  const seen = [];
  for (const { room } of players) room.on("snapshot", () => seen.push([room.view, idsFor(room)]));
  await fleet.time.advance(2000);
  await drain(fleet);
  await fleet.until("they move", () => players.every(({ room }) => room.stats.moves === 1));
  await fleet.time.advance(2000);

  expect(seen.length).toBeGreaterThan(50);
  for (const [view, ids] of seen) expect(view).toEqual(viewAt(view.steps, ids));
  expect(fleet.errors).toEqual([]);
});

test("the JSON subprotocol has the same values", async () => {
  const rig = await Rig.start({ game: hiding });
  await rig.open();
  const ann = await rig.join("ann", {}, {}, "json");
  await rig.join("bob", {}, {}, "json");
  await rig.pass(1000);
  const states = ann
    .all("snapshot")
    .slice(-5)
    .map(({ state }) => state);
  expect(states).toHaveLength(5);
  for (const state of states) {
    const view = viewAt(state.steps, [0]);
    expect(state).toEqual({ ...view, ships: Object.fromEntries(view.ships) });
  }
});
