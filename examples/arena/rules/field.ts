export interface Point {
  x: number;
  y: number;
}

export const STEPS_PER_SECOND = 30;

/** The origin is the centre of the field, and y points down. */
export const HALF_WIDTH = 600;
export const HALF_HEIGHT = 340;

/** Players get positions rounded to this. */
export const GRID = 0.25;

/** Symmetric about the centre, so neither team has the better side. */
export const ROCKS = [
  { x: -320, y: -130, radius: 54 },
  { x: 320, y: 130, radius: 54 },
  { x: -230, y: 170, radius: 40 },
  { x: 230, y: -170, radius: 40 },
  { x: -40, y: -135, radius: 32 },
  { x: 40, y: 135, radius: 32 },
] as const;

export function distance(a: Readonly<Point>, b: Readonly<Point>): number {
  return Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
}

export function isBlocked(point: Readonly<Point>): boolean {
  if (Math.abs(point.x) > HALF_WIDTH || Math.abs(point.y) > HALF_HEIGHT) return true;
  return ROCKS.some((rock) => distance(point, rock) < rock.radius);
}

/** Whole degrees clockwise from east, from 1 to 360. */
export function bearing(from: Readonly<Point>, to: Readonly<Point>): number {
  return toHeading((Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI);
}

export function toHeading(degrees: number): number {
  return ((Math.round(degrees) % 360) + 360) % 360 || 360;
}

export function toRadians(degrees: number): number {
  return (degrees * Math.PI) / 180;
}
