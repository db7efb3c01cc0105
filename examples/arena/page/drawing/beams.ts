import type { Point } from "../../rules/field.js";
import type { View } from "../types.js";
import { stroke, teamColour, type Pen } from "./pen.js";

const FADE_SECONDS = 0.25;
/** A hidden tab draws no frames, so its beams would otherwise pile up. */
const MAX_BEAMS = 48;

interface Beam {
  readonly seat: number;
  readonly end: Readonly<Point>;
  secondsLeft: number;
}

/** Laser shots are in no view. Each comes as an event, and fades. */
export class Beams {
  #beams: Beam[] = [];

  add(seat: number, end: Readonly<Point>): void {
    if (this.#beams.length < MAX_BEAMS) this.#beams.push({ seat, end, secondsLeft: FADE_SECONDS });
  }

  draw(pen: Pen, ships: View["ships"], seconds: number): void {
    for (const { seat, end, secondsLeft } of this.#beams) {
      // It starts at the ship as drawn, which is ahead of or behind the host's.
      const ship = ships.get(seat);
      if (!ship) continue;
      const colour = teamColour(ship.team);
      pen.globalAlpha = secondsLeft / FADE_SECONDS;
      pen.beginPath();
      pen.moveTo(ship.x, ship.y);
      pen.lineTo(end.x, end.y);
      stroke(pen, `${colour}40`, 11);
      stroke(pen, colour, 4);
      stroke(pen, "#ffffff", 1.5);
    }
    pen.globalAlpha = 1;
    this.#beams = this.#beams.filter((beam) => (beam.secondsLeft -= seconds) > 0);
  }
}
