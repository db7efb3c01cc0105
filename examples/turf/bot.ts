import { CELL, HEIGHT, WIDTH, type Painter, type Point } from "./rules.js";

/** Chases a point that wanders over the floor. It runs on the host alone, so it may use `Math.sin`. */
export function steerBot(painter: Painter, tick: number, random: () => number): Point & { splash: boolean } {
  const { team } = painter;
  const toward = (from: number, size: number, angle: number): number => {
    const gap = (size / 2) * (1 + Math.sin(angle)) - from;
    return Math.abs(gap) < CELL / 2 ? 0 : Math.sign(gap);
  };
  return {
    x: toward(painter.x, WIDTH, tick / (110 + 7 * team) + team * 2.4),
    y: toward(painter.y, HEIGHT, tick / (130 - 4 * (team % 16)) + team * 1.1),
    splash: random() < 0.02,
  };
}
