// The game that every side runs. Positions are whole hundredths, so that all sides can agree exactly.
export const STEPS_PER_SECOND = 30;
export const SNAPSHOTS_PER_SECOND = 15;
export const EDGE = 10_000;
const SHIP_SPEED = 50;
/** An input's `aim` is only there to change, as a mouse does. No rule reads it. */
export const AIMS = 256;

export const SHAPES = {
  standard: { seats: 8, objects: 24 },
  heavy: { seats: 16, objects: 240 },
  /** Its state also has `LARGE_TILES`, which no player is sent. */
  large: { seats: 2, objects: 24 },
} as const;
export type ShapeName = keyof typeof SHAPES;

/** As objects, they make a checkpoint of 3.5 MB. */
export const LARGE_TILES = 160_000;

/** The rooms of the seat benchmarks have no game, and step just often enough to notice a leaver. */
export const IDLE_ROOM = { seats: 8, stepsPerSecond: 5 } as const;

export interface Point {
  x: number;
  y: number;
}
export interface Drifter extends Point {
  vx: number;
  vy: number;
}
export interface Ship extends Point {
  berth: number;
}
export interface Controls extends Point {
  recall: boolean;
}

/** What a client sees, in a form that no side owns. */
export interface Sight {
  readonly step: number;
  readonly ships: Iterable<Point>;
  readonly objects: Iterable<Point>;
}

/** A fixed stand-in for chance: from -`reach` to `reach`. */
function scatter(seed: number, reach: number): number {
  const mixed = Math.imul(seed + 1, 0x9e3779b1);
  return ((Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8) % (2 * reach + 1)) - reach;
}

/** Every second one moves. */
export function newObject(index: number): Drifter {
  const speed = (seed: number): number => (index % 2 === 0 ? scatter(seed, SHIP_SPEED) || 1 : 0);
  const seed = 4 * index;
  return { x: scatter(seed, EDGE), y: scatter(seed + 1, EDGE), vx: speed(seed + 2), vy: speed(seed + 3) };
}

export function newShip(berth: number): Ship {
  return { x: scatter(-2 * berth - 2, EDGE / 2), y: scatter(-2 * berth - 3, EDGE / 2), berth };
}

export function drift(object: Drifter): void {
  if (object.vx === 0) return;
  if (Math.abs(object.x + object.vx) > EDGE) object.vx = -object.vx;
  if (Math.abs(object.y + object.vy) > EDGE) object.vy = -object.vy;
  object.x += object.vx;
  object.y += object.vy;
}

export function fly(ship: Ship, controls: Readonly<Controls>): void {
  const { x, y } = controls.recall ? newShip(ship.berth) : ship;
  ship.x = Math.max(-EDGE, Math.min(EDGE, x + controls.x * SHIP_SPEED));
  ship.y = Math.max(-EDGE, Math.min(EDGE, y + controls.y * SHIP_SPEED));
}

/** One of the eight directions, so that a ship never rests. */
export function controlsFor(player: number, turn: number): Controls {
  const angle = (scatter(player * 100_003 + turn, 1000) * Math.PI) / 4;
  return { x: Math.round(Math.cos(angle)) || 0, y: Math.round(Math.sin(angle)) || 0, recall: false };
}

export const RECALL: Controls = { x: 0, y: 0, recall: true };

/** What every client of every side must see at this step, once all ships are recalled. */
export function expectedSight(shape: ShapeName, step: number): Sight {
  const objects = Array.from({ length: SHAPES[shape].objects }, (_, index) => newObject(index));
  for (let done = 0; done < step; done++) objects.forEach(drift);
  return { step, objects, ships: Array.from({ length: SHAPES[shape].seats }, (_, berth) => newShip(berth)) };
}

/** Sides name their entities differently, so order does not count. */
export function samePlaces(some: Iterable<Point>, others: Iterable<Point>): boolean {
  const list = (points: Iterable<Point>): string =>
    Array.from(points, ({ x, y }) => `${x},${y}`)
      .sort()
      .join(" ");
  return list(some) === list(others);
}
