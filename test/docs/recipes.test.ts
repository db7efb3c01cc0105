import RAPIER from "@dimforge/rapier2d-compat";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { createTestRoom } from "../../gameserver/testing/index.js";

/** Inside the checkout, so that a recipe finds the packages. */
const FOLDER = resolve("test-output/recipes");

async function recipe(name, files = {}) {
  const blocks = readFileSync("docs/recipes.md", "utf8").split(/^```.*\n/m);
  mkdirSync(FOLDER, { recursive: true });
  const all = { ...files, [`${name}.ts`]: blocks.find((code) => code.includes(`name: "${name}"`)) };
  for (const [file, text] of Object.entries(all)) writeFileSync(`${FOLDER}/${file}`, text);
  return (await import(`${FOLDER}/${name}.ts`)).default;
}

test("the shop sells what a player can afford", async () => {
  const room = await createTestRoom(await recipe("shop"), {
    players: [{ name: "ann", claims: { veteran: true } }],
  });
  const seat = room.join("ann");
  const buy = () => room.call("ann", "buy", { item: "armor" });
  expect([buy(), buy()]).toEqual([{ gold: 120 }, { gold: 40 }]);
  expect(buy).toThrow("too_poor");
  expect(room.view("ann").purses).toEqual(new Map([[seat, { gold: 40, bag: ["armor", "armor"] }]]));
});

test("a wall of the map file stops a runner", async () => {
  const map = '{ "walls": [[3, 1]], "spawns": [[1, 1]] }';
  const room = await createTestRoom(await recipe("maze", { "docks.json": map, "dunes.json": map }), {
    players: ["ann"],
  });
  const seat = room.join("ann");
  room.input("ann", { x: 1 });
  room.step(4);
  expect(room.view().runners.get(seat)).toEqual({ x: 2, y: 1 });
});

test("a 3v3 on Rapier plays the same through 1,000 moves, and each world is freed", async () => {
  const instantiate = vi.spyOn(WebAssembly, "instantiate");
  const rink = await recipe("rink");
  const { memory } = instantiate.mock.settledResults.find(({ value }) => value?.instance).value.instance
    .exports;
  instantiate.mockRestore();
  const players = ["a", "b", "c", "d", "e", "f"];
  const play = async (game, moves) => {
    const room = await createTestRoom(game, { players });
    for (const player of players) room.join(player);
    const sizes = [];
    for (let step = 0; step < 1000; step++) {
      players.forEach((player, at) =>
        room.input(player, { x: at < 3 ? 1 : -1, y: Math.sign(Math.sin(step / 9 + at)) }),
      );
      room.step();
      if (moves) room.move();
      sizes.push(memory.buffer.byteLength);
    }
    const view = room.view();
    room.dispose();
    return { view, grewBy: sizes.at(-1) - sizes[0] };
  };
  const { view } = await play(rink, false);
  const free = vi.spyOn(RAPIER.World.prototype, "free");
  const moved = await play(rink, true);
  expect(moved.view).toEqual(view);
  // All that is left is the 2 kB of each `restoreSnapshot`, since the garbage collector gets no turn to free it.
  expect(moved.grewBy).toBeLessThan(1000 * 2200);
  expect(free).toHaveBeenCalledTimes(1001);
});
