import { describe, expect, test } from "vitest";
import arena from "../../examples/arena/game.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BAD, BadNetwork, isPlayer } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

const FRAME_MS = 1000 / 60;
const STEP_MS = 1000 / arena.tickRate;

/** The arena, keeping what each team should see at each tick, and telling of each press of `fire`. */
function watchedArena() {
  const { view } = buildGame(arena);
  const truth = new Map();
  const game = {
    ...arena,
    step(state, inputs, context) {
      for (const [seat, { fire }] of inputs) if (fire) context.emit("pressed", seat);
      const unarmed = new Map([...inputs].map(([seat, input]) => [seat, { ...input, fire: false }]));
      arena.step(state, unarmed, context);
      for (const team of [0, 1]) {
        const shows = (name, id) => name !== "mines" || arena.visibleToTeam.mines(state, id, team);
        truth.set(`${context.tick} ${team}`, view.toView(view.capture(state, view.createFrame(shows))));
      }
    },
  };
  return { game, truth };
}

const ownShip = (room) => room.smoothView().ships.get(room.seat);
const gap = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

async function startDuel(fleet, players) {
  for (const player of players) player.queue();
  await fleet.until("play starts", () => players.every(({ room }) => room?.roster.phase === "playing"));
  await fleet.time.advance(3000);
  return players.map(({ room }) => room);
}

async function cleanDuel(roundTripMs, gateways = 0) {
  const fleet = new SimFleet({ game: arena, gateways });
  fleet.network.latencyMs = (from, to) => (isPlayer(from) || isPlayer(to) ? roundTripMs / 2 : 1);
  fleet.addHost();
  return { fleet, rooms: await startDuel(fleet, [fleet.addPlayer(), fleet.addPlayer()]) };
}

async function badDuel(seed) {
  const { game, truth } = watchedArena();
  const fleet = new SimFleet({ game, seed });
  const network = new BadNetwork(fleet, { ...BAD });
  fleet.addHost();
  const rooms = await startDuel(fleet, [await network.addPlayer(), await network.addPlayer()]);
  const views = { right: 0, wrong: [] };
  for (const room of rooms) {
    room.on("snapshot", () => {
      try {
        expect(room.view).toEqual(truth.get(`${room.tick} ${room.team}`));
        views.right++;
      } catch {
        views.wrong.push(room.tick);
      }
    });
  }
  return { fleet, network, rooms, views };
}

/** Steers at random, a few times a second, and draws every frame. */
async function fly(fleet, rooms, seconds, onFrame = (_frame) => {}) {
  for (let frame = 0; frame < seconds * 60; frame++) {
    await fleet.time.advance(FRAME_MS);
    for (const room of rooms) {
      if (fleet.random() < 0.1) room.setInput({ x: fleet.pick([-1, 0, 1]), y: fleet.pick([-1, 0, 1]) });
      room.smoothView();
    }
    onFrame(frame);
  }
}

describe("with a 150 ms round trip, 30 ms of jitter, 10% loss, reordering and duplicates", () => {
  test.each([1, 2, 3])(
    "each press counts once and each view is exact, across a move (seed %i)",
    async (seed) => {
      const { fleet, network, rooms, views } = await badDuel(seed);
      const heard = rooms.map(() => []);
      rooms.forEach((room, index) => room.on("event", (event) => heard[index].push(event)));
      let presses = 0;
      // Two presses between two inputs count as one, so each waits for the last to be taken.
      const taken = rooms.map(() => -1);
      const press = (frame) =>
        rooms.forEach((room, index) => {
          if (frame % 7 > 0 || room.stats.inputsSent === taken[index]) return;
          taken[index] = room.stats.inputsSent;
          room.setInput({ fire: true, mine: true });
          room.setInput({ fire: false });
          presses++;
        });
      await fly(fleet, rooms, 10, press);
      await drain(fleet);
      await fly(fleet, rooms, 10, press);
      await fleet.time.advance(2000);

      const [first, second] = heard.map((events) => events.filter(({ name }) => name === "pressed"));
      expect(presses).toBeGreaterThan(300);
      expect(first).toHaveLength(presses);
      expect(second).toEqual(first);
      expect(views.wrong).toEqual([]);
      expect(views.right).toBeGreaterThan(500);
      for (const { stats } of rooms) expect(stats).toMatchObject({ moves: 1, inputsLost: 0, disconnects: 0 });
      expect(Math.min(...Object.values(network.counts))).toBeGreaterThan(50);
      expect(fleet.errors).toEqual([]);
    },
  );

  test("the player's ship answers in the same frame, and nothing drawn jumps", async () => {
    const { fleet, rooms } = await badDuel(4);
    const [room, other] = rooms;
    for (let trial = 0; trial < 20; trial++) {
      room.setInput({ y: 0 });
      ownShip(room);
      await fleet.time.advance(2000 + fleet.random() * 100);
      const before = ownShip(room);
      const y = trial % 2 ? 1 : -1;
      room.setInput({ y });
      expect((ownShip(room).y - before.y) * y).toBeGreaterThan(0);
      await fleet.time.advance(100);
    }

    let last;
    let [longest, stalls] = [0, 0];
    await fly(fleet, rooms, 20, () => {
      const now = [room, other].map((viewer) => viewer.smoothView().ships.get(room.seat));
      if (last) longest = Math.max(longest, ...now.map((ship, index) => gap(ship, last[index])));
      if (last && Math.hypot(now[1].vx, now[1].vy) > 50 && gap(now[1], last[1]) === 0) stalls++;
      last = now;
    });
    // At its top speed a ship covers 5 in a frame, and 20 between two snapshots.
    expect(longest).toBeLessThan(8);
    expect(stalls).toBeLessThan(60);
  });

  test("after an outage longer than the bases last, views are exact again", async () => {
    const { fleet, network, rooms, views } = await badDuel(5);
    network.weather.loss = 1;
    await fly(fleet, rooms, 2.5);
    network.weather.loss = BAD.loss;
    views.right = 0;
    await fly(fleet, rooms, 3);
    expect(views.wrong).toEqual([]);
    expect(views.right).toBeGreaterThan(50);
  });
});

describe("on a clean network", () => {
  test.each([
    [2, 0],
    [20, 0],
    [40, 0],
    [150, 0],
    [20, 1],
    [150, 1],
  ])(
    "moves cause no correction, at a round trip of %i ms with %i gateways",
    async (roundTripMs, gateways) => {
      const { fleet, rooms } = await cleanDuel(roundTripMs, gateways);
      for (let move = 0; move < 3; move++) {
        await fly(fleet, rooms, 1);
        // Following a room and resending takes up to two round trips, which at 150 ms is over the default wait.
        await drain(fleet, roundTripMs < 150 ? {} : { settings: { moves: { attachSeconds: 0.5 } } });
        await fly(fleet, rooms, 3);
      }
      for (const { stats } of rooms) expect(stats).toMatchObject({ moves: 3, corrections: 0, inputsLost: 0 });
    },
  );

  test.each([1, 2, 4])("batches of %i keep the queue small and never empty", async (batch) => {
    const { fleet, rooms } = await cleanDuel(150);
    const [room] = rooms;
    room.batchInputs(batch);
    await fleet.time.advance(5000);
    const depths = [];
    room.on("snapshot", () => depths.push(room.stats.queueDepth));
    await fly(fleet, rooms, 10);
    expect(Math.min(...depths)).toBeGreaterThan(0);
    expect(Math.max(...depths)).toBeLessThanOrEqual(batch + 1);
    expect(room.stats.corrections).toBe(0);
    expect(room.stats.roundTripMs).toBeGreaterThanOrEqual(149);
    expect(room.stats.roundTripMs).toBeLessThan(150 + (batch + 1) * STEP_MS);
  });
});
