import { SHOT_SPEED } from "../rules/combat.js";
import { STEPS_PER_SECOND, toRadians, type Point } from "../rules/field.js";
import type { View } from "./types.js";

/** How far drawing trails the newest snapshot, on average: enough to have one on either side. */
const DELAY_STEPS = 2;
const MAX_LAG_STEPS = 10;
const CATCH_UP_PER_SECOND = 3;

interface Snapshot {
  readonly tick: number;
  readonly view: View;
}

/** Turns snapshots, which come a few times a second, into a view for every frame. */
export class Playback {
  #snapshots: Snapshot[] = [];
  #tick = 0;

  add(tick: number, view: View): void {
    // A tick can repeat after a move, and go back when a room is restored.
    const kept = this.#snapshots.filter((old) => old.tick < tick && old.tick >= tick - MAX_LAG_STEPS);
    this.#snapshots = [...kept, { tick, view }];
    if (kept.length === 0 || this.#tick < tick - MAX_LAG_STEPS) this.#tick = tick - DELAY_STEPS;
  }

  advance(seconds: number): View | undefined {
    const newest = this.#snapshots.at(-1);
    if (!newest) return undefined;
    const drift = newest.tick - DELAY_STEPS - this.#tick;
    this.#tick += seconds * (STEPS_PER_SECOND + drift * CATCH_UP_PER_SECOND);
    this.#tick = Math.min(this.#tick, newest.tick);

    const to = this.#snapshots.find(({ tick }) => tick >= this.#tick) ?? newest;
    const from = this.#snapshots.findLast(({ tick }) => tick < this.#tick);
    if (!from) return to.view;
    const share = (this.#tick - from.tick) / (to.tick - from.tick);
    const flown = ((this.#tick - from.tick) / STEPS_PER_SECOND) * SHOT_SPEED;
    return {
      ...to.view,
      ships: mapValues(to.view.ships, (ship, seat) => {
        const before = from.view.ships.get(seat);
        // A ship that has just respawned did not fly there.
        if (!before || before.health === 0) return ship;
        const turn = ((ship.heading - before.heading + 540) % 360) - 180;
        return { ...ship, ...between(before, ship, share), heading: before.heading + turn * share };
      }),
      // Shots fly straight, and many do not last from one snapshot to the next.
      shots: mapValues(from.view.shots, (shot) => ({
        ...shot,
        x: shot.x + Math.cos(toRadians(shot.heading)) * flown,
        y: shot.y + Math.sin(toRadians(shot.heading)) * flown,
      })),
    };
  }
}

function between(from: Readonly<Point>, to: Readonly<Point>, share: number): Point {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function mapValues<Entity>(
  entities: ReadonlyMap<number, Entity>,
  change: (entity: Entity, id: number) => Entity,
): Map<number, Entity> {
  return new Map([...entities].map(([id, entity]) => [id, change(entity, id)]));
}
