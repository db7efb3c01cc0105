import { expect, test } from "vitest";
import { openRoom, playersNamed } from "./game.fixture.js";

const late = (playerId, team, generation = 5) => ({ playerId, name: playerId, team, generation });

async function annAgainstBot(overrides = {}) {
  const opened = await openRoom({ players: playersNamed("ann"), ...overrides });
  opened.join("ann");
  opened.step();
  opened.notices();
  return { ...opened, isReady: () => opened.room.seatingStatus().latecomers.at(-1).ready };
}

test("a latecomer takes a bot's seat and body, after a notice of 2 s", async () => {
  const { room, step, join, notices, seats, isReady } = await annAgainstBot();
  room.invite([late("bob", 1), late("bob", 1)]);
  expect(notices()).toEqual(["joining bob"]);
  step(39);
  expect(isReady()).toBe(false);
  step();
  expect(isReady()).toBe(true);
  join("bob");
  expect(notices()).toEqual(["bot_out Bot 1"]);
  expect(seats()).toEqual(["0 bob player", "1 ann player"]);
  expect(room.seatingStatus()).toMatchObject({ phase: "playing", playedMs: 2000, bots: [0, 0] });
});

test("an open seat is ready at once, and a room without bots has only those", async () => {
  const { room, join, seats, isReady } = await annAgainstBot({ bots: false });
  expect(seats()).toEqual(["0 ann player"]);
  room.invite([late("bob", 1)]);
  expect(isReady()).toBe(true);
  join("bob");
  expect(seats()).toEqual(["0 ann player", "1 bob player"]);
});

test("a latecomer who comes before the start adds no seat to a team", async () => {
  const { room, join, step, seats } = await openRoom({ players: playersNamed("ann", "bob") });
  join("ann");
  room.leave(room.data.players.get("bob"));
  room.invite([late("cy", 1)]);
  join("cy");
  step();
  expect([room.data.phase, seats()]).toEqual(["playing", ["0 ann player", "1 cy player"]]);
});

test("a latecomer who never comes causes no forfeit, and is in no result", async () => {
  const { room, data, step, player, input } = await annAgainstBot({ rules: { onEmptyTeam: "forfeit" } });
  room.invite([late("bob", 1)]);
  step(20 * 18);
  expect([player("bob").presence, data.result]).toEqual(["gone", null]);
  input("ann", { x: 0, fire: false, act: "win" });
  step();
  expect(data.result.players.map(({ playerId }) => playerId)).toEqual(["ann"]);
});

test("one who has left comes back only by a newer invitation", async () => {
  const { room, join, player, seats } = await annAgainstBot();
  room.invite([late("bob", 1)]);
  join("bob");
  room.leave(player("bob"));
  room.invite([late("bob", 1)]);
  expect(join("bob")).toBe("seat_gone");
  room.invite([late("bob", 1, 6)]);
  expect(join("bob")).toBeUndefined();
  expect(seats()).toEqual(["0 bob player", "1 ann player"]);
});
