import { toWeapon, type Loadout } from "../rules/pilot.js";
import { element } from "./dom.js";

const WEAPON_KEY = "arena.weapon";

const choices = element("loadout", HTMLFormElement).elements.namedItem("weapon") as RadioNodeList;

/** Starts the menu's choice at the one that was made last time: in this tab, or else in any. */
export function showLoadout(): void {
  chooseWeapon(toWeapon(sessionStorage.getItem(WEAPON_KEY) ?? localStorage.getItem(WEAPON_KEY)));
  element("loadout").onchange = () => chooseWeapon(choices.value);
}

export function chooseWeapon(weapon: string): void {
  choices.value = weapon;
  for (const storage of [sessionStorage, localStorage]) storage.setItem(WEAPON_KEY, weapon);
}

/** Goes with a ticket or a lobby's member, and reaches the game as `seat.data`. */
export function loadout(): Loadout {
  return { weapon: toWeapon(choices.value) };
}
