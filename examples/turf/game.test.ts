import { createTestRoom } from "matchfleet/testing";
import { expect, test } from "vitest";
import game from "./game.js";

const OPTIONS = {
  players: ["ann", "bob"],
  teams: 16,
  rules: { onLeave: "remove", botRefill: true },
} as const;

// A test room steps a second copy by frames, as a client does, and throws if the hashes differ.
test("a whole match is deterministic through a leave and a move, and the most paint wins", async () => {
  const room = await createTestRoom(game, OPTIONS);
  room.join("ann");
  const bob = room.join("bob");
  room.step(1000);
  room.leave("bob");
  room.step(1000);
  expect([room.state.painters.has(bob), room.state.painters.size]).toEqual([false, 16]);
  room.move();
  room.step(4300);

  const { floor, scores } = room.state;
  expect(scores).toEqual(scores.map((_, team) => floor.filter((owner) => owner === team).length));
  expect(room.result).toMatchObject({ outcome: "finished", winner: scores.indexOf(Math.max(...scores)) });
});

test("a splash paints several cells, and then has to cool down", async () => {
  const room = await createTestRoom(game, { players: ["ann"], teams: 1 });
  room.join("ann");
  room.input("ann", { splash: true });
  room.input("ann", { splash: true });
  room.step();
  const [painted] = room.state.scores;
  room.step();
  expect(painted).toBeGreaterThan(5);
  expect(room.state.scores).toEqual([painted]);
});
