import type { BotContext, Seat } from "matchfleet/game";
import { SHOT_SPEED } from "./combat.js";
import {
  bearing,
  distance,
  HALF_HEIGHT,
  HALF_WIDTH,
  ROCKS,
  STEPS_PER_SECOND,
  toHeading,
  type Point,
} from "./field.js";
import type { ArenaCommands, ArenaEvents } from "./messages.js";
import { gunOf, UPGRADES, type Kit } from "./pilot.js";
import type { Arena, Controls, Ship } from "./state.js";

type Context = BotContext<ArenaEvents, {}, {}, ArenaCommands>;

const ORBIT_RADIUS = 260;
const WALL_CLEARANCE = 90;
const AIM_WOBBLE_DEGREES = { blaster: 11, laser: 5 };
/** A bot leads a moving target by only this share of what it should, so strafing beats it. */
const LEAD = 0.6;

/** Circles the nearest enemy, and breaks off for a pickup that it needs. */
export function bot(arena: Arena, seat: Seat, context: Context): Partial<Controls> {
  const { phase, tick, random } = context;
  const ship = arena.ships.get(seat.id);
  if (!ship || ship.health === 0 || phase !== "playing") return {};
  const pilot = arena.pilots.get(seat.id)!;
  // A bot that stands in for a dropped player leaves their credits alone.
  if (seat.playerId === null && (tick + seat.id) % STEPS_PER_SECOND === 0) shop(pilot, ship, context);

  const enemy = nearest(ship, arena.ships, (other) => other.team !== ship.team && other.health > 0);
  const range = enemy ? distance(ship, enemy) : Infinity;
  const pickup = nearest(
    ship,
    arena.pickups,
    (item) => item.ready && (item.kind === "repair" ? ship.health <= 2 : distance(ship, item) < range * 0.7),
  );
  // Each seat has its own rhythm, so that bots do not fly in formation.
  const rhythm = tick / STEPS_PER_SECOND + seat.id * 2.4;
  const goal = pickup ?? orbit(ship, enemy ?? { x: 0, y: 0 }, Math.sin(rhythm * 0.8) > 0 ? 1 : -1);
  const { x, y } = steer(ship, goal);
  if (!enemy) return { x, y, aim: bearing(ship, goal) };

  const leadSeconds = pilot.weapon === "laser" ? 0 : (range / SHOT_SPEED) * LEAD;
  const target = { x: enemy.x + enemy.vx * leadSeconds, y: enemy.y + enemy.vy * leadSeconds };
  return {
    x,
    y,
    aim: toHeading(bearing(ship, target) + Math.sin(rhythm * 3) * AIM_WOBBLE_DEGREES[pilot.weapon]),
    fire: range < gunOf(pilot).range * 0.85 && random() < 0.2,
    dash: random() < (ship.health <= 2 ? 0.03 : 0.004),
    mine: random() < 0.005,
  };
}

/** Saves up for each upgrade in turn, unless the next hit would be the last. A refusal costs nothing. */
function shop({ upgrades }: Kit, ship: Ship, { call }: Context): void {
  const item = ship.health === 1 ? "repair" : UPGRADES.find((upgrade) => !upgrades.includes(upgrade));
  if (item) call("buy", { item });
}

function nearest<Thing extends Point>(
  from: Point,
  things: ReadonlyMap<number, Thing>,
  wanted: (thing: Thing) => boolean,
): Thing | undefined {
  let best: Thing | undefined;
  for (const thing of things.values()) {
    if (wanted(thing) && (!best || distance(from, thing) < distance(from, best))) best = thing;
  }
  return best;
}

function orbit(ship: Ship, centre: Point, direction: number): Point {
  const angle = Math.atan2(ship.y - centre.y, ship.x - centre.x) + direction * 0.5;
  return {
    x: within(HALF_WIDTH - WALL_CLEARANCE, centre.x + Math.cos(angle) * ORBIT_RADIUS),
    y: within(HALF_HEIGHT - WALL_CLEARANCE, centre.y + Math.sin(angle) * ORBIT_RADIUS),
  };
}

function within(limit: number, value: number): number {
  return Math.max(-limit, Math.min(limit, value));
}

/** The keys that lead toward `goal` and around any rock in the way. */
function steer(ship: Ship, goal: Point): Point {
  const length = distance(ship, goal) || 1;
  let x = (goal.x - ship.x) / length;
  let y = (goal.y - ship.y) / length;
  for (const rock of ROCKS) {
    const gap = distance(ship, rock);
    if (gap > rock.radius + 60) continue;
    x += (ship.x - rock.x) / gap;
    y += (ship.y - rock.y) / gap;
  }
  const threshold = Math.max(Math.abs(x), Math.abs(y)) * 0.4;
  return { x: Math.abs(x) > threshold ? Math.sign(x) : 0, y: Math.abs(y) > threshold ? Math.sign(y) : 0 };
}
