import { expect, test } from "vitest";
import { walkers } from "../rooms/game.fixture.js";
import { createTestRoom } from "./index.js";

test("a game's test can join, play, move and see the result", async () => {
  const room = await createTestRoom(walkers, { players: ["ann"] });
  const seat = room.join("ann");
  room.input("ann", { x: -1, fire: true, act: "job" });
  room.step(2);
  const before = room.state;
  room.move();
  expect(room.state).not.toBe(before);
  await room.runJobs();
  room.input("ann", { act: "win" });
  room.step();
  expect(room.view().walkers.get(seat)).toEqual({ x: -2 });
  expect(room.events).toEqual([{ tick: 1, name: "shot", data: { seat } }]);
  expect(room.state.outcomes).toMatchObject([{ ok: true, value: 2 }]);
  expect([room.phase, room.result?.winner, room.seats.size]).toEqual(["finished", 0, 2]);
});

test("mistakes in the game or the test are thrown", async () => {
  const room = await createTestRoom(walkers, { players: ["ann"] });
  expect(() => room.join("eve")).toThrow("not among");
  expect(() => room.input("ann", {})).toThrow("join first");
  room.join("ann");
  expect(() => room.input("ann", { x: 5 })).toThrow("input.x");
  expect(() => room.move({ ...walkers, stateVersion: 2 })).toThrow("stateVersion");
  room.state.extra = () => 1;
  expect(() => room.move()).toThrow("state.extra is a function");
  room.input("ann", { act: "throw" });
  expect(() => room.step()).toThrow("boom");
});

test("a test room holds a player's data to the limit of a ticket", async () => {
  const open = (length) =>
    createTestRoom(walkers, { players: [{ name: "ann", data: { k: "x".repeat(length) } }] });
  expect((await open(1016)).join("ann")).toBe(1);
  await expect(open(1017)).rejects.toThrow("1025 bytes as JSON; the limit is 1024");
});
