export type Pen = CanvasRenderingContext2D;

export const FULL_TURN = 2 * Math.PI;

/** A six-digit hex colour, so that two more digits can set its opacity. */
export function teamColour(team: number): string {
  return team === 0 ? "#4cc3ff" : "#ff9548";
}

export function circle(pen: Pen, x: number, y: number, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, FULL_TURN);
}

export function polygon(pen: Pen, corners: readonly (readonly [number, number])[]): void {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.closePath();
}

export function fill(pen: Pen, style: string | CanvasGradient): void {
  pen.fillStyle = style;
  pen.fill();
}

export function stroke(pen: Pen, colour: string, width: number): void {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.lineCap = "round";
  pen.lineJoin = "round";
  pen.stroke();
}

export function glow(pen: Pen, colour: string, radius: number): void {
  const gradient = pen.createRadialGradient(0, 0, 0, 0, 0, radius);
  gradient.addColorStop(0, `${colour}55`);
  gradient.addColorStop(1, `${colour}00`);
  circle(pen, 0, 0, radius);
  fill(pen, gradient);
}
