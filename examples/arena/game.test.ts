import type { Json } from "matchfleet/game";
import { createTestRoom } from "matchfleet/testing";
import { expect, test } from "vitest";
import game from "./game.js";
import { distance, GRID, HALF_HEIGHT, HALF_WIDTH, ROCKS, STEPS_PER_SECOND } from "./rules/field.js";
import { SHIP_RADIUS } from "./rules/flight.js";
import { MAX_CHAT_LENGTH } from "./rules/messages.js";
import { FULL_HEALTH, MATCH_SECONDS } from "./rules/state.js";

const seconds = (count: number) => Math.round(count * STEPS_PER_SECOND);

/** Ada and Bo, facing each other across open space, with their shields worn off. */
async function duel(weapon: Json = "blaster") {
  const players = ["ada", "bo"].map((name) => ({ name, data: { weapon } }));
  const room = await createTestRoom(game, { players });
  const ada = room.join("ada");
  const bo = room.join("bo");
  room.step(seconds(2));
  const ship = (seat: number) => room.state.ships.get(seat)!;
  Object.assign(ship(ada), { x: -400, y: 0 });
  Object.assign(ship(bo), { x: -200, y: 0 });
  const shoot = () => {
    room.input("ada", { fire: true });
    room.step(seconds(0.5));
  };
  const pilot = (seat: number) => room.state.pilots.get(seat)!;
  const events = (...names: string[]) => room.events.filter(({ name }) => names.includes(name));
  return { room, ada, bo, ship, pilot, shoot, events };
}

function refusal(reason: string) {
  return expect.objectContaining({ reason });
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
  const { room, ada, bo, ship, events } = await duel();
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
  expect(events("hit")).toMatchObject([{ data: { seat: bo, by: ada } }]);
});

test("five hits score a kill, and the ship comes back shielded", async () => {
  const { room, ada, bo, ship, shoot, events } = await duel();
  for (let shot = 0; shot < FULL_HEALTH; shot++) shoot();

  expect(events("hit", "kill").map(({ name }) => name)).toEqual(["hit", "hit", "hit", "hit", "kill"]);
  expect(events("kill")[0]?.data).toEqual({ seat: bo, by: ada });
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

test("nobody can fire or buy, and the clock stands still, during the countdown", async () => {
  const room = await createTestRoom(game, { players: ["ada"], rules: { countdownSeconds: 3 } });
  room.join("ada");
  room.step(seconds(2));
  room.input("ada", { fire: true });
  room.step();
  expect(() => room.call("ada", "buy", { item: "shield" })).toThrow(refusal("shop_closed"));
  expect(room.phase).toBe("countdown");
  expect(room.state).toMatchObject({ nextShotId: 0, secondsLeft: MATCH_SECONDS });
});

test.for<[Json, string]>([
  ["laser", "laser"],
  ["blaster", "blaster"],
  ["constructor", "blaster"],
  [["laser"], "blaster"],
  [null, "blaster"],
])("a loadout of %j gives a %s", async ([asked, weapon]) => {
  const { room, ada, events } = await duel(asked);
  room.call("ada", "sendKit");
  expect(events("kit")).toMatchObject([
    { data: { weapon, credits: 50, upgrades: [] }, to: { seats: [ada] } },
  ]);
});

test("a latecomer brings their weapon to a bot's seat", async () => {
  const players = ["ada", { name: "bo", data: { weapon: "laser" } }];
  const room = await createTestRoom(game, { players, rules: { arrivalSeconds: 1 } });
  room.join("ada");
  room.step(seconds(2));
  const bot = [...room.seats.values()].find(({ driver }) => driver === "bot")!.id;
  expect(room.state.pilots.get(bot)!.weapon).toBe("blaster");
  expect(room.join("bo")).toBe(bot);
  expect(room.state.pilots.get(bot)!.weapon).toBe("laser");
});

test("a laser hits at once, and its beam ends at a ship, a rock, a wall or its range", async () => {
  const { room, ada, bo, ship, events } = await duel("laser");
  const endOfBeam = (from: { x: number; y: number }, aim: number) => {
    room.step(seconds(0.5));
    Object.assign(ship(ada), from);
    room.input("ada", { aim, fire: true });
    room.step();
    return room.events.at(-1);
  };
  const beamTo = (x: number, y: number) => ({ name: "beamed", data: { by: ada, ends: [{ x, y }] } });
  const [rock] = ROCKS;

  expect(endOfBeam({ x: -400, y: 0 }, 360)).toMatchObject(beamTo(-200 - SHIP_RADIUS, 0));
  expect(ship(bo).health).toBe(FULL_HEALTH - 1);
  expect(endOfBeam({ x: -400, y: 0 }, 180)).toMatchObject(beamTo(-HALF_WIDTH, 0));
  expect(endOfBeam({ x: 400, y: 0 }, 180)).toMatchObject(beamTo(-80, 0));
  Object.assign(ship(bo), { x: rock.x + 100, y: rock.y });
  expect(endOfBeam({ x: rock.x - 100, y: rock.y }, 360)).toMatchObject(beamTo(rock.x - rock.radius, rock.y));
  expect(events("hit")).toHaveLength(1);
  expect([room.state.nextShotId, room.warnings]).toEqual([0, []]);
});

test.for([
  { what: "hits a ship where the shooter saw it, across a move too", lateSeconds: 0.4, hits: 1 },
  { what: "looks back no more than half a second", lateSeconds: 1, hits: 0 },
])("a laser $what", async ({ lateSeconds, hits }) => {
  const { room, bo, ship, events } = await duel("laser");
  room.step();
  const seenTick = room.tick;
  room.input("bo", { y: -1 });
  room.step(seconds(lateSeconds));
  expect(ship(bo).y).toBeLessThan(-2 * SHIP_RADIUS);
  room.move();
  room.input("ada", { fire: true }, { seenTick });
  room.step();
  expect(events("beamed")).toHaveLength(1);
  expect(events("hit")).toHaveLength(hits);
});

test("two lasers can shoot each other down in one step, and a wreck is not shot down twice", async () => {
  const { room, ada, bo, ship } = await duel("laser");
  ship(ada).health = ship(bo).health = 1;
  ship(ada).spreadSteps = seconds(1);
  ship(bo).x = -350;
  for (const name of ["ada", "bo"]) room.input(name, { fire: true });
  room.step();
  expect(room.view()).toMatchObject({ blueScore: 1, orangeScore: 1 });
  expect(ship(bo).health).toBe(0);
});

test("hits earn credits, which buy an upgrade that outlasts the ship", async () => {
  const { room, ada, ship, shoot, events } = await duel();
  expect(() => room.call("ada", "buy", { item: "range" })).toThrow(refusal("too_poor"));
  for (let shot = 0; shot < FULL_HEALTH; shot++) shoot();
  expect(room.call("ada", "buy", { item: "range" })).toEqual({ creditsLeft: 20 });
  expect(events("kit")).toMatchObject(
    [60, 70, 80, 90, 120, 20].map((credits) => ({ data: { credits }, to: { teams: [], seats: [ada] } })),
  );

  Object.assign(ship(ada), { health: 0, respawnWait: 1 });
  room.step();
  expect(() => room.call("ada", "buy", { item: "range" })).toThrow(refusal("owned"));
  Object.assign(ship(ada), { x: -400, y: 0 });
  room.input("ada", { fire: true });
  room.step(seconds(1.1));
  expect([...room.view().shots.values()]).toMatchObject([{ x: expect.closeTo(392) }]);
});

test("rapid fire reloads in five steps", async () => {
  const { room, ada, pilot } = await duel();
  pilot(ada).credits = 150;
  room.call("ada", "buy", { item: "rapid" });
  for (let step = 0; step < 15; step++) {
    room.input("ada", { aim: 90, fire: true });
    room.step();
  }
  expect(room.state.nextShotId).toBe(3);
});

test("a repair and a shield are sold only to a ship that can use them", async () => {
  const { room, bo, ship, pilot, shoot } = await duel();
  const buy = (item: "repair" | "shield") => () => room.call("bo", "buy", { item });
  pilot(bo).credits = 200;
  expect(buy("repair")).toThrow(refusal("undamaged"));
  shoot();
  buy("repair")();
  buy("shield")();
  expect(buy("shield")).toThrow(refusal("shielded"));
  shoot();
  expect(ship(bo).health).toBe(FULL_HEALTH);

  ship(bo).health = 0;
  expect(buy("repair")).toThrow(refusal("shot_down"));
  expect(pilot(bo).credits).toBe(100);
});

test("a bot that stands in for a dropped player spends nothing", async () => {
  const { room, ada, pilot } = await duel();
  pilot(ada).credits = 500;
  room.drop("ada");
  room.step(seconds(8));
  expect(room.seats.get(ada)!.driver).toBe("bot");
  expect(pilot(ada).upgrades).toEqual([]);
});

test("chat goes to the team alone, on one line, and of limited length", async () => {
  const { room, bo, events } = await duel();
  const longest = "🚀".repeat(MAX_CHAT_LENGTH);
  room.call("bo", "say", { text: " <b>go</b>\n\0 left " });
  room.call("bo", "say", { text: longest });
  expect(() => room.call("bo", "say", { text: `${longest}!` })).toThrow(refusal("invalid_command"));
  expect(() => room.call("bo", "say", { text: " \n" })).toThrow(refusal("empty"));
  expect(events("said")).toMatchObject(
    ["<b>go</b> left", longest].map((text) => ({ data: { by: bo, text }, to: { teams: [1], seats: [] } })),
  );
});

test("a pilot may say three lines at once, and then one every two seconds", async () => {
  const { room, events } = await duel();
  const say = () => room.call("ada", "say", { text: "Go" });
  for (let line = 0; line < 3; line++) say();
  room.move();
  room.step(seconds(2) - 4);
  expect(say).toThrow(refusal("too_fast"));
  say();
  expect(say).toThrow(refusal("too_fast"));
  room.call("bo", "say", { text: "Go" });
  expect(events("said")).toHaveLength(5);
});

test("bots fight and shop for the whole match, inside the field, and the higher score wins", async () => {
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
  const upgraded = [...room.state.pilots.values()].filter(({ upgrades }) => upgrades.length > 0);
  expect(new Set(upgraded.map(({ weapon }) => weapon))).toEqual(new Set(["blaster", "laser"]));
  expect(room.warnings).toEqual([]);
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
