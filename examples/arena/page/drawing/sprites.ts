import { toRadians } from "../../rules/field.js";
import { DASH_RECHARGE_STEPS, isDashing, SHIP_RADIUS } from "../../rules/flight.js";
import { MINE_RADIUS } from "../../rules/mines.js";
import { FULL_HEALTH } from "../../rules/state.js";
import type { PickupView, ShipView, ShotView } from "../types.js";
import { circle, fill, FULL_TURN, glow, polygon, stroke, teamColour, type Pen } from "./pen.js";

const REPAIR_COLOUR = "#5ce8a4";
const SPREAD_COLOUR = "#cf9bff";
const TRAIL_SECONDS = 0.25;
const MAX_LABEL_WIDTH = 160;
export const TAG_HEIGHT = 21;
const HULL = [
  [22, 0],
  [-14, 15],
  [-7, 0],
  [-14, -15],
] as const;
const COCKPIT = [
  [11, 0],
  [-2, 4],
  [-2, -4],
] as const;

// Each sprite is drawn around the origin.

export function drawShip(pen: Pen, ship: ShipView, own: boolean): void {
  const colour = teamColour(ship.team);
  glow(pen, colour, 46);
  drawTrail(pen, ship, isDashing(ship) ? "#ffffff" : colour);
  if (ship.shielded) {
    circle(pen, 0, 0, SHIP_RADIUS + 7);
    fill(pen, `${colour}30`);
    stroke(pen, `${colour}a0`, 1.5);
  }
  if (own) {
    // The ring closes as the dash recharges.
    const charge = 1 - ship.dashWait / DASH_RECHARGE_STEPS;
    pen.beginPath();
    pen.arc(0, 0, SHIP_RADIUS + 11, -FULL_TURN / 4, (charge - 0.25) * FULL_TURN);
    stroke(pen, charge === 1 ? "#ffffffb0" : "#ffffff45", 2);
  }

  pen.rotate(toRadians(ship.heading));
  polygon(pen, HULL);
  fill(pen, colour);
  stroke(pen, ship.spread ? SPREAD_COLOUR : "#ffffffc0", ship.spread ? 4 : 1.5);
  polygon(pen, COCKPIT);
  fill(pen, "#0b1226");
}

/** A ship's health and name, which reach up or down from the origin. */
export function drawTag(
  pen: Pen,
  ship: ShipView,
  { name, own, isAbove }: { name: string; own: boolean; isAbove: boolean },
): void {
  for (let point = 0; point < FULL_HEALTH; point++) {
    pen.fillStyle = point < ship.health ? teamColour(ship.team) : "#ffffff22";
    pen.fillRect((point - FULL_HEALTH / 2) * 8 + 1, isAbove ? -4 : 0, 6, 4);
  }
  pen.font = `${own ? "bold " : ""}13px system-ui, sans-serif`;
  pen.textAlign = "center";
  pen.fillStyle = own ? "#ffffff" : "#b4c0de";
  // Near a side, the name slides over so that it stays on the canvas.
  const { a: scale, e: x } = pen.getTransform();
  const half = Math.min(pen.measureText(name).width, MAX_LABEL_WIDTH) / 2;
  const shift = Math.max(half - x / scale, Math.min(0, (pen.canvas.width - x) / scale - half));
  pen.fillText(name, shift, isAbove ? -10 : 19, MAX_LABEL_WIDTH);
}

function drawTrail(pen: Pen, { vx, vy }: ShipView, colour: string): void {
  const speed = Math.hypot(vx, vy);
  if (speed < 20) return;
  const tail = [-vx * TRAIL_SECONDS, -vy * TRAIL_SECONDS] as const;
  const fade = pen.createLinearGradient(0, 0, ...tail);
  fade.addColorStop(0, `${colour}a0`);
  fade.addColorStop(1, `${colour}00`);
  const sideX = (-vy / speed) * 9;
  const sideY = (vx / speed) * 9;
  polygon(pen, [[sideX, sideY], tail, [-sideX, -sideY]]);
  fill(pen, fade);
}

export function drawShot(pen: Pen, shot: ShotView): void {
  pen.rotate(toRadians(shot.heading));
  pen.beginPath();
  pen.moveTo(-14, 0);
  pen.lineTo(2, 0);
  stroke(pen, `${teamColour(shot.team)}40`, 10);
  stroke(pen, teamColour(shot.team), 4.5);
  stroke(pen, "#ffffffd0", 1.5);
}

export function drawMine(pen: Pen, team: number, seconds: number): void {
  const colour = teamColour(team);
  circle(pen, 0, 0, MINE_RADIUS);
  stroke(pen, `${colour}60`, 1.5);
  pen.rotate(seconds);
  polygon(pen, [
    [7, 0],
    [0, 7],
    [-7, 0],
    [0, -7],
  ]);
  fill(pen, colour);
}

export function drawPickup(pen: Pen, pickup: PickupView, seconds: number): void {
  const colour = pickup.kind === "repair" ? REPAIR_COLOUR : SPREAD_COLOUR;
  if (pickup.ready) glow(pen, colour, 38 + Math.sin(seconds * 4) * 6);
  else pen.globalAlpha = 0.18;
  circle(pen, 0, 0, 15);
  stroke(pen, colour, 2);

  const lines: [number, number, number, number][] =
    pickup.kind === "repair"
      ? [
          [-6, 0, 6, 0],
          [0, -6, 0, 6],
        ]
      : [
          [-4, 5, -7, -4],
          [0, 6, 0, -7],
          [4, 5, 7, -4],
        ];
  pen.beginPath();
  for (const [fromX, fromY, toX, toY] of lines) {
    pen.moveTo(fromX, fromY);
    pen.lineTo(toX, toY);
  }
  stroke(pen, colour, 2.5);
}
