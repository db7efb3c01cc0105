import type { RoomContext } from "matchfleet/game";
import { distance, isBlocked, STEPS_PER_SECOND, toHeading, toRadians } from "./field.js";
import { isDashing, SHIP_RADIUS } from "./flight.js";
import { FULL_HEALTH, type Arena, type ArenaEvents, type Ship, type Weapon } from "./state.js";

export const SHOT_SPEED = 720;
export const SHOT_RANGE = 600;
const SHOT_RADIUS = 4;
const RELOAD_STEPS = 7;
const RESPAWN_STEPS = 2.5 * STEPS_PER_SECOND;
const SPREAD_STEPS = 8 * STEPS_PER_SECOND;
const SPREAD_DEGREES = 10;
const PICKUP_RADIUS = 16;
const PICKUP_RETURN_STEPS = 12 * STEPS_PER_SECOND;

type Context = RoomContext<ArenaEvents>;

export function runTimers(ship: Ship): void {
  if (ship.reloadWait > 0) ship.reloadWait--;
  if (ship.mineWait > 0) ship.mineWait--;
  if (ship.shieldSteps > 0) ship.shieldSteps--;
  if (ship.spreadSteps > 0) ship.spreadSteps--;
  ship.shielded = ship.shieldSteps > 0;
  ship.spread = ship.spreadSteps > 0;
}

export function fire(arena: Arena, seat: number, ship: Ship): void {
  if (ship.reloadWait > 0) return;
  ship.reloadWait = RELOAD_STEPS;
  for (const offset of ship.spread ? [-SPREAD_DEGREES, 0, SPREAD_DEGREES] : [0]) {
    const heading = toHeading(ship.heading + offset);
    arena.shots.set(arena.nextShotId++, {
      team: ship.team,
      x: ship.x,
      y: ship.y,
      heading,
      seat,
      vx: Math.cos(toRadians(heading)) * SHOT_SPEED,
      vy: Math.sin(toRadians(heading)) * SHOT_SPEED,
      stepsLeft: Math.round((SHOT_RANGE / SHOT_SPEED) * STEPS_PER_SECOND),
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

/** Returns whether it struck a ship. Teammates and dashing ships are passed through. */
export function strike(arena: Arena, weapon: Weapon, radius: number, context: Context): boolean {
  for (const [seat, ship] of arena.ships) {
    if (ship.team === weapon.team || ship.health === 0 || isDashing(ship)) continue;
    if (distance(ship, weapon) > SHIP_RADIUS + radius) continue;
    if (ship.shielded) return true;
    ship.health--;
    if (ship.health === 0) destroy(arena, ship, weapon);
    context.emit(ship.health === 0 ? "kill" : "hit", { seat, by: weapon.seat });
    return true;
  }
  return false;
}

function destroy(arena: Arena, ship: Ship, weapon: Weapon): void {
  ship.deaths++;
  ship.respawnWait = RESPAWN_STEPS;
  if (weapon.team === 0) arena.blueScore++;
  else arena.orangeScore++;
  // The shooter may have left while the shot was in flight.
  const shooter = arena.ships.get(weapon.seat);
  if (shooter) shooter.kills++;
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
