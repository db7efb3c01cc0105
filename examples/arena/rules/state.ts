import { HALF_HEIGHT, HALF_WIDTH, STEPS_PER_SECOND, type Point } from "./field.js";
import type { Helm, Motion } from "./flight.js";
import { createPilot, type Pilot } from "./pilot.js";

export const MATCH_SECONDS = 150;
export const FULL_HEALTH = 5;
const SHIELD_STEPS = 1.5 * STEPS_PER_SECOND;

export interface Controls extends Helm {
  readonly fire: boolean;
  readonly mine: boolean;
}

export interface Ship extends Motion {
  team: number;
  /** Zero while the ship waits to respawn. */
  health: number;
  shielded: boolean;
  spread: boolean;
  kills: number;
  deaths: number;
  shieldSteps: number;
  spreadSteps: number;
  reloadWait: number;
  mineWait: number;
  respawnWait: number;
}

export interface Hazard extends Point {
  team: number;
  seat: number;
}

export interface Shot extends Hazard {
  heading: number;
  vx: number;
  vy: number;
  stepsLeft: number;
}

export interface Mine extends Hazard {
  armWait: number;
}

export interface Pickup extends Point {
  kind: "repair" | "spread";
  ready: boolean;
  returnWait: number;
}

/** Plain data, so a room moves between hosts with no help from the game. */
export interface Arena {
  /** By seat id. */
  ships: Map<number, Ship>;
  /** By seat id. */
  pilots: Map<number, Pilot>;
  shots: Map<number, Shot>;
  /** By the seat that laid it. Counted ids would tell the enemy how many it has not seen. */
  mines: Map<number, Mine>;
  pickups: Map<number, Pickup>;
  blueScore: number;
  orangeScore: number;
  secondsLeft: number;
  stepsLeft: number;
  nextShotId: number;
}

export function createArena(): Arena {
  return {
    ships: new Map(),
    pilots: new Map(),
    shots: new Map(),
    mines: new Map(),
    pickups: new Map([
      [0, { kind: "spread", x: 0, y: 0, ready: true, returnWait: 0 }],
      [1, { kind: "repair", x: 0, y: -275, ready: true, returnWait: 0 }],
      [2, { kind: "repair", x: 0, y: 275, ready: true, returnWait: 0 }],
    ]),
    blueScore: 0,
    orangeScore: 0,
    secondsLeft: MATCH_SECONDS,
    stepsLeft: MATCH_SECONDS * STEPS_PER_SECOND,
    nextShotId: 0,
  };
}

/** Version 1 had no pilots, and every ship had a blaster. */
export function upgradeArena(saved: unknown): Arena {
  const arena = saved as Omit<Arena, "pilots">;
  return { ...arena, pilots: new Map([...arena.ships.keys()].map((seat) => [seat, createPilot("blaster")])) };
}

/** A new ship in its team's base. `lane` runs from 0 at the top to 1 at the bottom. */
export function launchShip(team: number, lane: number, kills = 0, deaths = 0): Ship {
  return {
    team,
    x: (team === 0 ? -1 : 1) * (HALF_WIDTH - 70),
    y: (lane * 2 - 1) * (HALF_HEIGHT - 60),
    vx: 0,
    vy: 0,
    heading: team === 0 ? 360 : 180,
    dashWait: 0,
    health: FULL_HEALTH,
    shielded: true,
    spread: false,
    kills,
    deaths,
    shieldSteps: SHIELD_STEPS,
    spreadSteps: 0,
    reloadWait: 0,
    mineWait: 0,
    respawnWait: 0,
  };
}
