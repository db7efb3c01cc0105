import type { RoomContext } from "matchfleet/game";
import { distance, isBlocked, STEPS_PER_SECOND, toHeading, toRadians } from "./field.js";
import { isDashing, SHIP_RADIUS, type Motion } from "./flight.js";
import type { ArenaEvents } from "./messages.js";
import { gunOf } from "./pilot.js";
import { CREDITS_PER_HIT, CREDITS_PER_KILL, earn } from "./shop.js";
import { FULL_HEALTH, type Arena, type Hazard, type Ship } from "./state.js";

export const SHOT_SPEED = 720;
const SHOT_RADIUS = 4;
const RESPAWN_STEPS = 2.5 * STEPS_PER_SECOND;
const SPREAD_STEPS = 8 * STEPS_PER_SECOND;
const SPREAD_DEGREES = 10;
const PICKUP_RADIUS = 16;
const PICKUP_RETURN_STEPS = 12 * STEPS_PER_SECOND;

type Context = RoomContext<ArenaEvents>;
type Attacker = Pick<Hazard, "seat" | "team">;
/** A ship in the state, or in a view. */
export type Target = Readonly<Motion & Pick<Ship, "team" | "health">>;

export function runTimers(ship: Ship): void {
  if (ship.reloadWait > 0) ship.reloadWait--;
  if (ship.mineWait > 0) ship.mineWait--;
  if (ship.shieldSteps > 0) ship.shieldSteps--;
  if (ship.spreadSteps > 0) ship.spreadSteps--;
  ship.shielded = ship.shieldSteps > 0;
  ship.spread = ship.spreadSteps > 0;
}

/** Starts the reload, and says which ways the shot goes and how far. */
export function pullTrigger(arena: Arena, seat: number): { headings: number[]; range: number } {
  const ship = arena.ships.get(seat)!;
  const { range, reloadSteps } = gunOf(arena.pilots.get(seat)!);
  ship.reloadWait = reloadSteps;
  const offsets = ship.spread ? [-SPREAD_DEGREES, 0, SPREAD_DEGREES] : [0];
  return { headings: offsets.map((offset) => toHeading(ship.heading + offset)), range };
}

export function fireBlaster(arena: Arena, seat: number): void {
  const ship = arena.ships.get(seat)!;
  const { headings, range } = pullTrigger(arena, seat);
  for (const heading of headings) {
    arena.shots.set(arena.nextShotId++, {
      team: ship.team,
      x: ship.x,
      y: ship.y,
      heading,
      seat,
      vx: Math.cos(toRadians(heading)) * SHOT_SPEED,
      vy: Math.sin(toRadians(heading)) * SHOT_SPEED,
      stepsLeft: Math.round((range / SHOT_SPEED) * STEPS_PER_SECOND),
    });
  }
}

export function moveShots(arena: Arena, context: Context): void {
  for (const [id, shot] of arena.shots) {
    shot.x += shot.vx * context.dt;
    shot.y += shot.vy * context.dt;
    if (shot.stepsLeft-- === 0 || isBlocked(shot) || strike(arena, shot, SHOT_RADIUS, context))
      arena.shots.delete(id);
  }
}

/** Teammates and dashing ships are passed through. */
export function canBeHit(ship: Target, byTeam: number): boolean {
  return ship.team !== byTeam && ship.health > 0 && !isDashing(ship);
}

/** Returns whether it struck a ship. */
export function strike(arena: Arena, hazard: Hazard, radius: number, context: Context): boolean {
  for (const [seat, ship] of arena.ships) {
    if (!canBeHit(ship, hazard.team) || distance(ship, hazard) > SHIP_RADIUS + radius) continue;
    damage(arena, seat, hazard, context);
    return true;
  }
  return false;
}

export function damage(arena: Arena, seat: number, by: Attacker, context: Context): void {
  const ship = arena.ships.get(seat)!;
  if (ship.shielded) return;
  const isKill = --ship.health === 0;
  if (isKill) {
    ship.deaths++;
    ship.respawnWait = RESPAWN_STEPS;
    if (by.team === 0) arena.blueScore++;
    else arena.orangeScore++;
  }
  context.emit(isKill ? "kill" : "hit", { seat, by: by.seat });

  // The shooter may have left while the shot was in flight.
  const shooter = arena.ships.get(by.seat);
  if (!shooter) return;
  if (isKill) shooter.kills++;
  earn(arena, by.seat, isKill ? CREDITS_PER_KILL : CREDITS_PER_HIT, context);
}

export function collectPickups(arena: Arena): void {
  for (const pickup of arena.pickups.values()) {
    if (!pickup.ready) {
      pickup.ready = --pickup.returnWait === 0;
      continue;
    }
    for (const ship of arena.ships.values()) {
      if (ship.health === 0 || distance(ship, pickup) > SHIP_RADIUS + PICKUP_RADIUS) continue;
      if (pickup.kind === "spread") ship.spreadSteps = SPREAD_STEPS;
      else if (ship.health < FULL_HEALTH) ship.health = FULL_HEALTH;
      else continue;
      pickup.ready = false;
      pickup.returnWait = PICKUP_RETURN_STEPS;
      break;
    }
  }
}
