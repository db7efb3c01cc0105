// Run with: npx tsx --test game.test.ts
import assert from "node:assert/strict";
import { test } from "node:test";
import { createTestRoom } from "matchfleet/testing";
import game from "./game.js";

void test("a runner takes the coin, though the room moves on the way", async () => {
  const room = await createTestRoom(game, { players: ["ann", "bob"] });
  const seat = room.join("ann");
  room.join("bob");
  for (let step = 0; step < 40; step++) {
    room.input("ann", { x: 1 });
    room.step();
    if (step === 10) room.move();
  }
  assert.equal(room.view().runners.get(seat)?.coins, 1);
});
