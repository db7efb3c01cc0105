import { HALF_HEIGHT, HALF_WIDTH, ROCKS } from "../../rules/field.js";
import { circle, fill, FULL_TURN, polygon, stroke, teamColour, type Pen } from "./pen.js";

const GRID = 40;
const STARS = 140;
const ROCK_CORNERS = 11;

/** Everything that never moves. */
export function drawBackdrop(pen: Pen): void {
  const outline = (): void => {
    pen.beginPath();
    pen.roundRect(-HALF_WIDTH, -HALF_HEIGHT, 2 * HALF_WIDTH, 2 * HALF_HEIGHT, 14);
  };
  const sides = pen.createLinearGradient(-HALF_WIDTH, 0, HALF_WIDTH, 0);
  sides.addColorStop(0, `${teamColour(0)}2b`);
  sides.addColorStop(0.25, `${teamColour(0)}00`);
  sides.addColorStop(0.75, `${teamColour(1)}00`);
  sides.addColorStop(1, `${teamColour(1)}26`);
  outline();
  fill(pen, "#0b1226");
  fill(pen, sides);
  stroke(pen, "#33446f", 2);

  pen.beginPath();
  for (let x = GRID - HALF_WIDTH; x < HALF_WIDTH; x += GRID) {
    pen.moveTo(x, -HALF_HEIGHT);
    pen.lineTo(x, HALF_HEIGHT);
  }
  for (let y = GRID - HALF_HEIGHT; y < HALF_HEIGHT; y += GRID) {
    pen.moveTo(-HALF_WIDTH, y);
    pen.lineTo(HALF_WIDTH, y);
  }
  stroke(pen, "#7f9cff0d", 1);
  circle(pen, 0, 0, 80);
  stroke(pen, "#7f9cff1f", 2);

  for (let star = 0; star < STARS; star++) {
    const size = 0.9 + scatter(star + 0.6) * 0.5;
    circle(pen, scatter(star) * (HALF_WIDTH - 8), scatter(star + 0.3) * (HALF_HEIGHT - 8), size);
    fill(pen, "#c8d6ff50");
  }
  for (const rock of ROCKS) drawRock(pen, rock.x, rock.y, rock.radius);
}

function drawRock(pen: Pen, x: number, y: number, radius: number): void {
  const corners = Array.from({ length: ROCK_CORNERS }, (_, corner): [number, number] => {
    const angle = ((corner + scatter(y + corner) * 0.25) / ROCK_CORNERS) * FULL_TURN;
    const reach = radius * (1.02 + scatter(x + corner) * 0.07);
    return [x + Math.cos(angle) * reach, y + Math.sin(angle) * reach];
  });
  const light = pen.createLinearGradient(x - radius, y - radius, x + radius, y + radius);
  light.addColorStop(0, "#3a4770");
  light.addColorStop(1, "#161e38");
  polygon(pen, corners);
  fill(pen, light);
  stroke(pen, "#56679c", 2);

  for (let crater = 0; crater < 3; crater++) {
    const angle = x + crater * 2.2;
    const offset = radius * 0.48;
    circle(pen, x + Math.cos(angle) * offset, y + Math.sin(angle) * offset, radius * (0.22 - crater * 0.05));
    fill(pen, "#0b122659");
  }
}

/** From -1 to 1: irregular, but the same for every player. */
function scatter(seed: number): number {
  return (Math.sin(seed * 91.7 + 1) * 10_000) % 1;
}
