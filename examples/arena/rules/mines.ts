import type { RoomContext } from "matchfleet/game";
import { strike } from "./combat.js";
import { distance, STEPS_PER_SECOND } from "./field.js";
import type { ArenaEvents } from "./messages.js";
import type { Arena, Ship } from "./state.js";

export const MINE_RADIUS = 14;
const SPOTTING_RANGE = 80;
const ARMING_STEPS = STEPS_PER_SECOND / 2;
const RESTOCK_STEPS = 4 * STEPS_PER_SECOND;

/** A ship has one mine, so this takes up the one that it laid before. */
export function layMine(arena: Arena, seat: number, ship: Ship, { emit }: RoomContext<ArenaEvents>): void {
  if (ship.mineWait > 0) return;
  ship.mineWait = RESTOCK_STEPS;
  arena.mines.set(seat, { x: ship.x, y: ship.y, team: ship.team, seat, armWait: ARMING_STEPS });
  emit("mined", { seat }, { teams: [ship.team] });
}

export function runMines(arena: Arena, context: RoomContext<ArenaEvents>): void {
  for (const [seat, mine] of arena.mines) {
    if (mine.armWait > 0) mine.armWait--;
    else if (strike(arena, mine, MINE_RADIUS, context)) arena.mines.delete(seat);
  }
}

/** The other team's clients are not told of a mine until one of their ships is almost on it. */
export function canSeeMine(arena: Arena, id: number, team: number): boolean {
  const mine = arena.mines.get(id)!;
  if (mine.team === team) return true;
  for (const ship of arena.ships.values()) {
    if (ship.team === team && ship.health > 0 && distance(ship, mine) < SPOTTING_RANGE) return true;
  }
  return false;
}
