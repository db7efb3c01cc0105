/* Whole numbers only, so that every JavaScript engine gets the same result. */

export const CELL = 16;
export const COLUMNS = 56;
const ROWS = 36;
export const WIDTH = COLUMNS * CELL;
export const HEIGHT = ROWS * CELL;
export const SPLASH_STEPS = 105;
export const BARE = -1;

const SPEED = 4;
const DIAGONAL_SPEED = 3;
const DROPS = 40;
const SPLASH_REACH = 3 * CELL;

export interface Point {
  x: number;
  y: number;
}

export interface Painter extends Point {
  readonly team: number;
  cooldown: number;
}

export interface State {
  stepsLeft: number;
  readonly painters: Map<number, Painter>;
  /** Row by row: the team that painted each cell last, or `BARE`. */
  readonly floor: Int16Array;
  /** Cells, by team. */
  readonly scores: number[];
}

export function newState(teams: number, stepsLeft: number): State {
  const floor = new Int16Array(COLUMNS * ROWS).fill(BARE);
  return { stepsLeft, painters: new Map(), floor, scores: Array.from({ length: teams }, () => 0) };
}

export function roll(from: Point, stick: Point): Point {
  const speed = stick.x !== 0 && stick.y !== 0 ? DIAGONAL_SPEED : SPEED;
  return {
    x: Math.max(0, Math.min(WIDTH - 1, from.x + stick.x * speed)),
    y: Math.max(0, Math.min(HEIGHT - 1, from.y + stick.y * speed)),
  };
}

export function paint({ floor, scores }: State, team: number, x: number, y: number): void {
  if (x < 0 || x >= WIDTH || y < 0 || y >= HEIGHT) return;
  const cell = Math.floor(y / CELL) * COLUMNS + Math.floor(x / CELL);
  const before = floor[cell]!;
  if (before !== BARE) scores[before]!--;
  floor[cell] = team;
  scores[team]!++;
}

export function splash(state: State, painter: Painter, random: () => number): void {
  const scatter = (): number => Math.floor((random() - random()) * SPLASH_REACH);
  for (let drop = 0; drop < DROPS; drop++) {
    paint(state, painter.team, painter.x + scatter(), painter.y + scatter());
  }
  painter.cooldown = SPLASH_STEPS;
}

export function wipe({ floor, scores }: State, team: number): void {
  for (const [cell, owner] of floor.entries()) if (owner === team) floor[cell] = BARE;
  scores[team] = 0;
}
