import type { RoomContext } from "matchfleet/game";
import { canBeHit, damage, pullTrigger, type Target } from "./combat.js";
import { HALF_HEIGHT, HALF_WIDTH, ROCKS, toRadians, type Point } from "./field.js";
import { SHIP_RADIUS } from "./flight.js";
import type { ArenaEvents } from "./messages.js";
import type { Arena } from "./state.js";

/** `x` and `y` are where it starts, and `dx` and `dy` its direction, of length 1. */
interface Ray extends Point {
  dx: number;
  dy: number;
}

/**
 * A beam hits at once. It starts where the shooter is now, since a player's own ship is predicted, and meets the
 * other ships where the shooter saw them, which is a little in the past.
 */
export function fireLaser(
  arena: Arena,
  seat: number,
  seenShips: ReadonlyMap<number, Target>,
  context: RoomContext<ArenaEvents>,
): void {
  const { x, y, team } = arena.ships.get(seat)!;
  const { headings, range } = pullTrigger(arena, seat);
  const ends = headings.map((heading) => {
    const ray = { x, y, dx: Math.cos(toRadians(heading)), dy: Math.sin(toRadians(heading)) };
    let length = Math.min(range, toWall(ray), ...ROCKS.map((rock) => toCircle(ray, rock, rock.radius)));
    let victim: number | undefined;
    for (const [id, seen] of seenShips) {
      // A ship may have been shot down, or have left, since it was seen.
      if (!canBeHit(seen, team) || !arena.ships.get(id)?.health) continue;
      const gap = toCircle(ray, seen, SHIP_RADIUS);
      if (gap < length) [length, victim] = [gap, id];
    }
    if (victim !== undefined) damage(arena, victim, { seat, team }, context);
    return { x: x + ray.dx * length, y: y + ray.dy * length };
  });
  context.emit("beamed", { by: seat, ends });
}

/** Infinity if the ray misses. */
function toCircle({ x, y, dx, dy }: Ray, centre: Readonly<Point>, radius: number): number {
  const along = (centre.x - x) * dx + (centre.y - y) * dy;
  const across = (centre.x - x) * dy - (centre.y - y) * dx;
  if (along < 0 || Math.abs(across) > radius) return Infinity;
  return Math.max(0, along - Math.sqrt(radius ** 2 - across ** 2));
}

function toWall({ x, y, dx, dy }: Ray): number {
  return Math.min(
    (HALF_WIDTH - x * Math.sign(dx)) / Math.abs(dx),
    (HALF_HEIGHT - y * Math.sign(dy)) / Math.abs(dy),
  );
}
