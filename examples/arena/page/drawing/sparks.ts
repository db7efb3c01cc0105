import type { Point } from "../../rules/field.js";
import { FULL_TURN, stroke, type Pen } from "./pen.js";

/** A hidden tab draws no frames, so its sparks would otherwise pile up. */
const MAX_SPARKS = 400;

interface Spark extends Point {
  readonly vx: number;
  readonly vy: number;
  readonly colour: string;
  secondsLeft: number;
}

export class Sparks {
  #sparks: Spark[] = [];

  burst({ x, y }: Readonly<Point>, colour: string, count: number): void {
    for (let made = 0; made < count && this.#sparks.length < MAX_SPARKS; made++) {
      const angle = Math.random() * FULL_TURN;
      const speed = 60 + Math.random() * 240;
      this.#sparks.push({
        x,
        y,
        vx: Math.cos(angle) * speed,
        vy: Math.sin(angle) * speed,
        colour: made % 3 === 0 ? "#ffffff" : colour,
        secondsLeft: 0.2 + Math.random() * (0.15 + count / 100),
      });
    }
  }

  draw(pen: Pen, seconds: number): void {
    this.#sparks = this.#sparks.filter((spark) => (spark.secondsLeft -= seconds) > 0);
    for (const spark of this.#sparks) {
      spark.x += spark.vx * seconds;
      spark.y += spark.vy * seconds;
      pen.globalAlpha = Math.min(1, spark.secondsLeft * 4);
      pen.beginPath();
      pen.moveTo(spark.x, spark.y);
      pen.lineTo(spark.x - spark.vx * 0.03, spark.y - spark.vy * 0.03);
      stroke(pen, spark.colour, 2);
    }
    pen.globalAlpha = 1;
  }
}
