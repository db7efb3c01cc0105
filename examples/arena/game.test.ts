import { createTestRoom } from "matchfleet/testing";
import { expect, test } from "vitest";
import game from "./game.js";
import { distance, GRID, HALF_HEIGHT, HALF_WIDTH, ROCKS, STEPS_PER_SECOND } from "./rules/field.js";
import { SHIP_RADIUS } from "./rules/flight.js";
import { FULL_HEALTH, MATCH_SECONDS } from "./rules/state.js";

const seconds = (count: number) => Math.round(count * STEPS_PER_SECOND);

/** Ada and Bo, facing each other across open space, with their shields worn off. */
async function duel() {
  const room = await createTestRoom(game, { players: ["ada", "bo"] });
  const ada = room.join("ada");
  const bo = room.join("bo");
  room.step(seconds(2));
  const ship = (seat: number) => room.state.ships.get(seat)!;
  Object.assign(ship(ada), { x: -400, y: 0 });
  Object.assign(ship(bo), { x: -200, y: 0 });
  const shoot = () => {
    room.input("ada", { fire: true });
    room.step(seconds(0.4));
  };
  return { room, ada, bo, ship, shoot };
}

/** A 4v4 in which bots drive every seat but Ada's. */
async function squad() {
  const room = await createTestRoom(game, { players: ["ada"], teamSize: 4, seed: 7 });
  room.join("ada");
  while (room.phase !== "playing") room.step();
  return room;
}

test("a ship drifts on after its key is released, and comes to rest", async () => {
  const { room, ada, ship } = await duel();
  room.input("ada", { y: 1 });
  room.step(seconds(0.4));
  const releasedAt = ship(ada).y;
  room.input("ada", {});
  room.step(seconds(3));

  expect(releasedAt).toBeGreaterThan(40);
  expect(ship(ada).y).toBeGreaterThan(releasedAt + 40);
  expect(room.view().ships.get(ada)).toMatchObject({ vx: expect.closeTo(0), vy: expect.closeTo(0) });
});

test("a client can work out its ship's next step from the view alone", async () => {
  const { room, ada, ship } = await duel();
  for (let step = 0; step < 200; step++) {
    const input = { x: step < 90 ? 1 : -1, y: -1, aim: step, dash: true, fire: false, mine: false };
    const predicted = game.predict!(room.view("ada"), input, { seat: ada, dt: 1 / STEPS_PER_SECOND });
    room.input("ada", input);
    room.step();
    expect(predicted.ships![ada]).toHaveProperty("x");
    expect(ship(ada)).toMatchObject(predicted.ships![ada]!);
  }
});

test("a mine is a secret of its team until an enemy comes close, and then strikes", async () => {
  const { room, ada, bo, ship } = await duel();
  room.input("ada", { mine: true });
  room.step(seconds(1));
  const minesSeen = () => [room.view("ada"), room.view("bo"), room.view()].map(({ mines }) => mines.size);
  expect(minesSeen()).toEqual([1, 0, 0]);
  expect(room.events).toMatchObject([{ name: "mined", to: { teams: [0] } }]);

  ship(bo).x = -330;
  expect(minesSeen()).toEqual([1, 1, 1]);
  ship(bo).x = -400;
  room.step();
  expect(minesSeen()).toEqual([0, 0, 0]);
  expect(room.events.at(-1)).toMatchObject({ name: "hit", data: { seat: bo, by: ada } });
});

test("five hits score a kill, and the ship comes back shielded", async () => {
  const { room, ada, bo, ship, shoot } = await duel();
  for (let shot = 0; shot < FULL_HEALTH; shot++) shoot();

  expect(room.events.map(({ name }) => name)).toEqual(["hit", "hit", "hit", "hit", "kill"]);
  expect(room.events.at(-1)?.data).toEqual({ seat: bo, by: ada });
  expect(room.view()).toMatchObject({ blueScore: 1, orangeScore: 0 });
  expect(ship(ada).kills).toBe(1);

  room.step(seconds(2.5));
  Object.assign(ship(bo), { x: -200, y: 0 });
  shoot();
  expect(ship(bo)).toMatchObject({ health: FULL_HEALTH, shielded: true, deaths: 1 });
});

test("pressing fire on every step shoots no faster than the gun reloads", async () => {
  const { room } = await duel();
  for (let step = 0; step < 14; step++) {
    room.input("ada", { aim: 90, fire: true });
    room.step();
  }
  expect(room.state.nextShotId).toBe(2);
});

test("a rock gives cover", async () => {
  const { room, ada, bo, ship, shoot } = await duel();
  const [rock] = ROCKS;
  Object.assign(ship(ada), { x: rock.x - 100, y: rock.y });
  Object.assign(ship(bo), { x: rock.x + 100, y: rock.y });
  shoot();
  expect(room.state.nextShotId).toBe(1);
  expect(room.events).toEqual([]);
});

test("a dash passes through a shot", async () => {
  const { room, bo, ship, shoot } = await duel();
  room.input("bo", { x: -1, dash: true });
  shoot();
  expect(ship(bo).x).toBeLessThan(-350);
  expect(room.events).toEqual([]);
});

test("pickups repair a ship and triple its shots, then come back", async () => {
  const { room, ada, ship } = await duel();
  ship(ada).health = 1;
  for (const { x, y } of room.state.pickups.values()) {
    Object.assign(ship(ada), { x, y });
    room.step();
  }
  room.input("ada", { fire: true });
  room.step();
  const ready = () => [...room.view().pickups.values()].map((pickup) => pickup.ready);

  expect(ship(ada).health).toBe(FULL_HEALTH);
  expect(room.view().shots.size).toBe(3);
  // A ship in full health leaves a repair for someone else.
  expect(ready()).toEqual([false, false, true]);
  room.step(seconds(12));
  expect(ready()).toEqual([true, true, true]);
});

test("nobody can fire, and the clock stands still, during the countdown", async () => {
  const room = await createTestRoom(game, { players: ["ada"], rules: { countdownSeconds: 3 } });
  room.join("ada");
  room.step(seconds(2));
  room.input("ada", { fire: true });
  room.step();
  expect(room.phase).toBe("countdown");
  expect(room.state).toMatchObject({ nextShotId: 0, secondsLeft: MATCH_SECONDS });
});

test("bots fight for the whole match, inside the field, and the higher score wins", async () => {
  const room = await squad();
  let strays = 0;
  while (!room.result) {
    room.step();
    for (const ship of room.state.ships.values()) {
      const outside = Math.abs(ship.x) > HALF_WIDTH || Math.abs(ship.y) > HALF_HEIGHT;
      if (outside || ROCKS.some((rock) => distance(ship, rock) < rock.radius + SHIP_RADIUS - GRID)) strays++;
    }
  }
  const { blueScore, orangeScore, ships } = room.view();

  expect(strays).toBe(0);
  expect(ships.size).toBe(8);
  expect(Math.round(room.tick / STEPS_PER_SECOND)).toBe(MATCH_SECONDS);
  expect(blueScore).toBeGreaterThan(10);
  expect(orangeScore).toBeGreaterThan(blueScore);
  expect(room.result).toEqual({ outcome: "finished", winner: 1, data: { scores: [blueScore, orangeScore] } });
});

test("a match that moves every second plays out like one that never moves", async () => {
  const [moved, unmoved] = [await squad(), await squad()];
  for (let second = 0; second < 30; second++) {
    moved.move();
    for (const room of [moved, unmoved]) {
      room.input("ada", { x: 1, aim: second * 12, fire: true, dash: true });
      room.step(seconds(1));
    }
  }
  expect(unmoved.events.length).toBeGreaterThan(20);
  expect(moved.events).toEqual(unmoved.events);
  expect(moved.state).toEqual(unmoved.state);
});
