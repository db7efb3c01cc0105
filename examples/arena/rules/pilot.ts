import type { Seat } from "matchfleet/game";

/** The first is the default. */
export const WEAPONS = ["blaster", "laser"] as const;
/** Bought once, and kept for the rest of the match. */
export const UPGRADES = ["range", "rapid"] as const;
/** What the shop sells. */
export const ITEMS = ["repair", "shield", ...UPGRADES] as const;

export type Weapon = (typeof WEAPONS)[number];
export type Upgrade = (typeof UPGRADES)[number];
export type Item = (typeof ITEMS)[number];

/** What a player sends as `data` with their ticket. */
export type Loadout = { weapon: Weapon };

export interface Kit {
  weapon: Weapon;
  credits: number;
  upgrades: Upgrade[];
}

/** What a seat keeps when its ship is shot down. None of it is in the view. */
export interface Pilot extends Kit {
  /** When the pilot may again send a whole burst of chat. */
  chatRestedAtTick: number;
}

export interface Gun {
  readonly range: number;
  readonly reloadSteps: number;
}

const STARTING_CREDITS = 50;
const GUNS: Record<Weapon, Gun> = {
  blaster: { range: 600, reloadSteps: 7 },
  laser: { range: 480, reloadSteps: 14 },
};
const RANGE_FACTOR = 1.4;
const RAPID_FACTOR = 0.7;

export function createPilot(weapon: Weapon): Pilot {
  return { weapon, credits: STARTING_CREDITS, upgrades: [], chatRestedAtTick: 0 };
}

/** A player can send anything as a loadout, so whatever names no weapon gets the default. */
export function toWeapon(name: unknown): Weapon {
  return WEAPONS.find((weapon) => weapon === name) ?? WEAPONS[0];
}

export function weaponFor(seat: Seat): Weapon {
  if (seat.playerId === null) return seat.id % 3 === 2 ? "laser" : "blaster";
  return toWeapon(seat.data?.weapon);
}

export function gunOf({ weapon, upgrades }: Kit): Gun {
  const { range, reloadSteps } = GUNS[weapon];
  return {
    range: upgrades.includes("range") ? range * RANGE_FACTOR : range,
    reloadSteps: upgrades.includes("rapid") ? Math.round(reloadSteps * RAPID_FACTOR) : reloadSteps,
  };
}
