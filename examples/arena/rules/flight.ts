import { distance, GRID, HALF_HEIGHT, HALF_WIDTH, ROCKS, toRadians } from "./field.js";

export const SHIP_RADIUS = 17;
export const DASH_SPEED = 800;
export const DASH_RECHARGE_STEPS = 54;
const DASH_STEPS = 7;
const THRUST = 900;
const DRAG_PER_SECOND = 3;
const BOUNCE = 0.5;

export interface Motion {
  x: number;
  y: number;
  vx: number;
  vy: number;
  heading: number;
  /** Steps until the next dash. */
  dashWait: number;
}

export interface Helm {
  readonly x: number;
  readonly y: number;
  readonly aim: number;
  readonly dash: boolean;
}

/** One step of a ship's own movement. It is pure and needs only the view, so a client can run it too. */
export function fly(ship: Readonly<Motion>, helm: Helm, dt: number): Motion {
  const heading = helm.aim || ship.heading;
  const push = Math.sqrt(helm.x ** 2 + helm.y ** 2);
  const pushX = push && helm.x / push;
  const pushY = push && helm.y / push;

  let vx = ship.vx + (pushX * THRUST - ship.vx * DRAG_PER_SECOND) * dt;
  let vy = ship.vy + (pushY * THRUST - ship.vy * DRAG_PER_SECOND) * dt;
  let dashWait = Math.max(0, ship.dashWait - 1);
  if (helm.dash && dashWait === 0) {
    vx = (push ? pushX : Math.cos(toRadians(heading))) * DASH_SPEED;
    vy = (push ? pushY : Math.sin(toRadians(heading))) * DASH_SPEED;
    dashWait = DASH_RECHARGE_STEPS;
  }

  const next = { x: ship.x + vx * dt, y: ship.y + vy * dt, vx, vy, heading, dashWait };
  bounceOffRocks(next);
  bounceOffWalls(next);
  // Rounded as in the view, so that a client starts from the very same numbers and predicts exactly.
  return { ...next, x: toGrid(next.x), y: toGrid(next.y), vx: toWhole(next.vx), vy: toWhole(next.vy) };
}

function toGrid(position: number): number {
  return Math.round(position / GRID) * GRID || 0;
}

/** Toward zero, or drag would never quite stop a ship. */
function toWhole(speed: number): number {
  return Math.trunc(speed) || 0;
}

export function isDashing(ship: Readonly<Motion>): boolean {
  return ship.dashWait > DASH_RECHARGE_STEPS - DASH_STEPS;
}

function bounceOffRocks(ship: Motion): void {
  for (const rock of ROCKS) {
    const reach = rock.radius + SHIP_RADIUS;
    const gap = distance(ship, rock);
    if (gap >= reach) continue;
    const outX = (ship.x - rock.x) / gap;
    const outY = (ship.y - rock.y) / gap;
    const impact = Math.min(0, ship.vx * outX + ship.vy * outY) * (1 + BOUNCE);
    ship.x = rock.x + outX * reach;
    ship.y = rock.y + outY * reach;
    ship.vx -= outX * impact;
    ship.vy -= outY * impact;
  }
}

function bounceOffWalls(ship: Motion): void {
  if (Math.abs(ship.x) > HALF_WIDTH - SHIP_RADIUS) {
    ship.x = Math.sign(ship.x) * (HALF_WIDTH - SHIP_RADIUS);
    ship.vx *= -BOUNCE;
  }
  if (Math.abs(ship.y) > HALF_HEIGHT - SHIP_RADIUS) {
    ship.y = Math.sign(ship.y) * (HALF_HEIGHT - SHIP_RADIUS);
    ship.vy *= -BOUNCE;
  }
}
