import { HALF_HEIGHT, HALF_WIDTH, isBlocked, type Point } from "../../rules/field.js";
import type { ShipView, View } from "../types.js";
import { drawBackdrop } from "./backdrop.js";
import { teamColour, type Pen } from "./pen.js";
import { Sparks } from "./sparks.js";
import { drawMine, drawPickup, drawShip, drawShot } from "./sprites.js";

const MARGIN = 6;

export interface Viewer {
  readonly seat: number;
  /** The player's own ship follows the mouse without easing. Zero if they have not aimed. */
  readonly aim: number;
  nameOf(seat: number): string;
}

/** Draws the field as large as fits its canvas. */
export class Scene {
  readonly #canvas: HTMLCanvasElement;
  readonly #pen: Pen;
  readonly #backdrop = penOf(document.createElement("canvas"));
  readonly #sparks = new Sparks();
  #fieldToCanvas = new DOMMatrix();
  #seconds = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    this.#pen = penOf(canvas);
  }

  /** From CSS pixels on the canvas. */
  toField({ x, y }: Point): Point {
    return this.#fieldToCanvas.inverse().transformPoint({ x: x * devicePixelRatio, y: y * devicePixelRatio });
  }

  showDamage(ship: ShipView, destroyed: boolean): void {
    this.#sparks.burst(ship, teamColour(ship.team), destroyed ? 48 : 8);
  }

  draw(view: View, viewer: Viewer, seconds: number): void {
    const pen = this.#pen;
    this.#seconds += seconds;
    this.#fit();
    pen.resetTransform();
    pen.drawImage(this.#backdrop.canvas, 0, 0);
    pen.setTransform(this.#fieldToCanvas);

    for (const pickup of view.pickups.values())
      this.#at(pickup, () => drawPickup(pen, pickup, this.#seconds));
    for (const mine of view.mines.values()) this.#at(mine, () => drawMine(pen, mine.team, this.#seconds));
    for (const shot of view.shots.values()) if (!isBlocked(shot)) this.#at(shot, () => drawShot(pen, shot));
    for (const [seat, ship] of view.ships) {
      if (ship.health === 0) continue;
      const own = seat === viewer.seat;
      const heading = (own && viewer.aim) || ship.heading;
      this.#at(ship, () => drawShip(pen, { ...ship, heading }, viewer.nameOf(seat), own));
    }
    this.#sparks.draw(pen, seconds);
  }

  #at({ x, y }: Readonly<Point>, draw: () => void): void {
    this.#pen.save();
    this.#pen.translate(x, y);
    draw();
    this.#pen.restore();
  }

  #fit(): void {
    const width = Math.max(1, Math.round(this.#canvas.clientWidth * devicePixelRatio));
    const height = Math.max(1, Math.round(this.#canvas.clientHeight * devicePixelRatio));
    const backdrop = this.#backdrop;
    if (backdrop.canvas.width === width && backdrop.canvas.height === height) return;

    for (const canvas of [this.#canvas, backdrop.canvas]) Object.assign(canvas, { width, height });
    const scale = Math.min(width / 2 / (HALF_WIDTH + MARGIN), height / 2 / (HALF_HEIGHT + MARGIN));
    this.#fieldToCanvas = new DOMMatrix().translate(width / 2, height / 2).scale(scale);
    backdrop.fillStyle = getComputedStyle(document.body).backgroundColor;
    backdrop.fillRect(0, 0, width, height);
    backdrop.setTransform(this.#fieldToCanvas);
    drawBackdrop(backdrop);
  }
}

function penOf(canvas: HTMLCanvasElement): Pen {
  const pen = canvas.getContext("2d", { alpha: false });
  if (!pen) throw new Error("This browser cannot draw on a canvas");
  return pen;
}
