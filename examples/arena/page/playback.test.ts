import { expect, test } from "vitest";
import { STEPS_PER_SECOND } from "../rules/field.js";
import { createArena, launchShip } from "../rules/state.js";
import { Playback } from "./playback.js";

const STEP_SECONDS = 1 / STEPS_PER_SECOND;

function viewOf(ship: object) {
  return { ...createArena(), ships: new Map([[0, { ...launchShip(0, 0.5), ...ship }]]) };
}

/** The ship as drawn halfway between two snapshots. */
function halfway(before: object, after: object) {
  const playback = new Playback();
  playback.add(100, viewOf(before));
  playback.advance(2 * STEP_SECONDS);
  playback.add(102, viewOf(after));
  return playback.advance(STEP_SECONDS)?.ships.get(0);
}

test("a ship glides between snapshots, and turns the short way round", () => {
  const ship = halfway({ x: 0, heading: 350 }, { x: 20, heading: 10 });
  expect(ship).toMatchObject({ x: expect.closeTo(10), heading: expect.closeTo(360) });
});

test("a ship that respawns does not glide to its base", () => {
  expect(halfway({ x: 0, health: 0 }, { x: -500 })?.x).toBe(-500);
});

test("drawing waits at the last snapshot during a pause, and follows a room that went back", () => {
  const playback = new Playback();
  playback.add(100, viewOf({ x: 0 }));
  playback.add(102, viewOf({ x: 20 }));
  expect(playback.advance(1)?.ships.get(0)?.x).toBe(20);
  playback.add(70, viewOf({ x: -300 }));
  expect(playback.advance(STEP_SECONDS)?.ships.get(0)?.x).toBe(-300);
});
