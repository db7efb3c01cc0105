import { expect, test } from "vitest";
import { frameMode } from "../../protocol/index.js";
import { createTestRoom } from "../testing/index.js";
import { openRoom, playersNamed, walkers, type SpecOverrides } from "./game.fixture.js";

const botless = { ...walkers, bot: undefined };

async function annAndBob(overrides: SpecOverrides) {
  const opened = await openRoom(overrides, botless);
  opened.join("ann", "bob");
  opened.step();
  return opened;
}

test.each([
  ["views", botless],
  ["frames", { ...botless, jobs: undefined, frames: frameMode({ rulesVersion: 1, hashEvery: 1 }) }],
])("two players in 64 seats are two bodies, with %s", async (_, game) => {
  const room = await createTestRoom(game, { players: ["ann", "bob"], teamSize: 32 });
  room.join("ann");
  room.join("bob");
  room.step(3);
  expect([...room.seats.values()].map(({ name }) => name)).toEqual(["ann", "bob"]);
  expect(room.view().walkers.size).toBe(2);
});

test("nothing stands in for a player who never comes, or whose seat is removed", async () => {
  const players = playersNamed("ann", "bob", "cy");
  const rules = { onLeave: "remove", botRefill: true, arrivalSeconds: 1 } as const;
  const { room, player, step, seats } = await annAndBob({ players, teamSize: 2, rules });
  step(20);
  room.leave(player("bob"));
  step();
  expect(seats()).toEqual(["0 ann player"]);
});

test("a latecomer finds the seat open, and waits for no notice", async () => {
  const { room, join, seats } = await annAndBob({ teamSize: 2 });
  room.invite([{ playerId: "cy", name: "cy", team: 0, generation: 1 }]);
  expect(room.seatingStatus()).toMatchObject({ bots: [0, 0], latecomers: [{ ready: true }] });
  join("cy");
  expect(seats()).toEqual(["0 ann player", "1 bob player", "2 cy player"]);
});

test("a team that never had anybody neither delays a forfeit nor wins it", async () => {
  const rules = { onEmptyTeam: "forfeit" } as const;
  const pair = await annAndBob({ teams: 64, rules });
  pair.room.leave(pair.player("ann"));
  pair.step();
  expect(pair.data.result).toMatchObject({ outcome: "forfeit", winner: 1 });

  const solo = await openRoom({ players: playersNamed("ann"), rules }, botless);
  solo.join("ann");
  solo.step();
  expect(solo.data.result).toBeNull();
  solo.room.leave(solo.player("ann"));
  solo.step();
  expect(solo.data.result).toMatchObject({ outcome: "forfeit", winner: null });
});
