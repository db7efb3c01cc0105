import { HALF_HEIGHT, HALF_WIDTH, isBlocked, type Point } from "../../rules/field.js";
import type { ShipView, View } from "../types.js";
import { drawBackdrop } from "./backdrop.js";
import { Beams } from "./beams.js";
import { teamColour, type Pen } from "./pen.js";
import { Sparks } from "./sparks.js";
import { drawMine, drawPickup, drawShip, drawShot, drawTag, TAG_HEIGHT } from "./sprites.js";

const MARGIN = 6;
/** In CSS pixels. An upright canvas that is narrower than this shows the field on its side, to fill it. */
const PHONE_WIDTH = 500;
/** From a ship's centre to its tag, in the field's units. */
const TAG_GAP = 34;
/** However small the field is drawn, names keep this much of their size. */
const MIN_TAG_SCALE = 0.85;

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
  readonly #beams = new Beams();
  #fieldToCanvas = new DOMMatrix();
  #scale = 1;
  #isTurned = false;
  #seconds = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    this.#pen = penOf(canvas);
  }

  /** From CSS pixels on the canvas. */
  toField({ x, y }: Point): Point {
    return this.#fieldToCanvas.inverse().transformPoint({ x: x * devicePixelRatio, y: y * devicePixelRatio });
  }

  /** From a direction on the screen. */
  toFieldDirection({ x, y }: Point): Point {
    return this.#isTurned ? { x: -y, y: x } : { x, y };
  }

  showDamage(ship: ShipView, destroyed: boolean): void {
    this.#sparks.burst(ship, teamColour(ship.team), destroyed ? 48 : 8);
  }

  showBeam(seat: number, end: Point): void {
    this.#beams.add(seat, end);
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
    this.#beams.draw(pen, view.ships, seconds);
    for (const [seat, ship] of view.ships) {
      if (ship.health === 0) continue;
      const own = seat === viewer.seat;
      const heading = (own && viewer.aim) || ship.heading;
      this.#at(ship, () => drawShip(pen, { ...ship, heading }, own));
      this.#tag(ship, viewer.nameOf(seat), own);
    }
    this.#sparks.draw(pen, seconds);
  }

  /** Upright and legible, however the field is turned and scaled. */
  #tag(ship: ShipView, name: string, own: boolean): void {
    const { x, y } = this.#fieldToCanvas.transformPoint({ x: ship.x, y: ship.y });
    const scale = Math.max(this.#scale, MIN_TAG_SCALE * devicePixelRatio);
    const gap = TAG_GAP * this.#scale;
    const isAbove = y > gap + TAG_HEIGHT * scale;
    this.#pen.setTransform(scale, 0, 0, scale, x, isAbove ? y - gap : y + gap);
    drawTag(this.#pen, ship, { name, own, isAbove });
    this.#pen.setTransform(this.#fieldToCanvas);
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
    this.#isTurned = height > width && this.#canvas.clientWidth < PHONE_WIDTH;
    const [along, across] = this.#isTurned ? [height, width] : [width, height];
    this.#scale = Math.min(along / 2 / (HALF_WIDTH + MARGIN), across / 2 / (HALF_HEIGHT + MARGIN));
    this.#fieldToCanvas = new DOMMatrix()
      .translate(width / 2, height / 2)
      .rotate(this.#isTurned ? -90 : 0)
      .scale(this.#scale);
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
