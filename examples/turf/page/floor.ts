import { BARE, CELL, COLUMNS, HEIGHT, SPLASH_STEPS, WIDTH } from "../rules.js";
import { colourOf, element, type TurfRoom } from "./shared.js";

/** Draws the floor from the exact state, and the painters from the smooth view. */
export function drawFloor(room: TurfRoom, signal: AbortSignal): void {
  const canvas = Object.assign(element<HTMLCanvasElement>("floor"), { width: WIDTH, height: HEIGHT });
  const pen = canvas.getContext("2d")!;
  const frame = (): void => {
    if (signal.aborted) return;
    requestAnimationFrame(frame);
    pen.fillStyle = "#20242e";
    pen.fillRect(0, 0, WIDTH, HEIGHT);
    room.state?.floor.forEach((team, cell) => {
      if (team === BARE) return;
      pen.fillStyle = colourOf(team, 45);
      pen.fillRect((cell % COLUMNS) * CELL, Math.floor(cell / COLUMNS) * CELL, CELL - 1, CELL - 1);
    });
    for (const [seat, { x, y, team, cooldown }] of room.smoothView().painters) {
      const isOwn = seat === room.seat;
      const radius = isOwn ? 13 : 9;
      pen.fillStyle = colourOf(team, 70);
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      // The ring closes as the next splash gets ready.
      Object.assign(pen, { strokeStyle: isOwn ? "#fff" : "#000", lineWidth: 3 });
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI * (1 - cooldown / SPLASH_STEPS));
      pen.stroke();
    }
  };
  frame();
}
