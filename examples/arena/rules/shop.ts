import type { CommandContext, RoomContext, Seat } from "matchfleet/game";
import { STEPS_PER_SECOND } from "./field.js";
import type { ArenaEvents } from "./messages.js";
import type { Item, Kit } from "./pilot.js";
import { FULL_HEALTH, type Arena, type Ship } from "./state.js";

export const PRICES: Record<Item, number> = { repair: 50, shield: 50, range: 100, rapid: 150 };
export const CREDITS_PER_HIT = 10;
export const CREDITS_PER_KILL = 30;
export const SHIELD_SECONDS = 3;

export type ShopRefusal = "owned" | "shot_down" | "undamaged" | "shielded" | "too_poor";

/** Null if the item can be bought. The page asks this too, to light up its buttons. */
export function refusalOf(item: Item, kit: Kit, ship: Pick<Ship, "health" | "shielded">): ShopRefusal | null {
  if (kit.upgrades.some((upgrade) => upgrade === item)) return "owned";
  if ((item === "repair" || item === "shield") && ship.health === 0) return "shot_down";
  if (item === "repair" && ship.health === FULL_HEALTH) return "undamaged";
  if (item === "shield" && ship.shielded) return "shielded";
  return kit.credits < PRICES[item] ? "too_poor" : null;
}

export function buy(
  arena: Arena,
  seat: Seat,
  { item }: { item: Item },
  context: CommandContext<ArenaEvents>,
): { creditsLeft: number } {
  const pilot = arena.pilots.get(seat.id)!;
  const ship = arena.ships.get(seat.id)!;
  const refusal = context.phase === "playing" ? refusalOf(item, pilot, ship) : "shop_closed";
  if (refusal) return context.refuse(refusal);

  pilot.credits -= PRICES[item];
  if (item === "repair") ship.health = FULL_HEALTH;
  else if (item === "shield") ship.shieldSteps = SHIELD_SECONDS * STEPS_PER_SECOND;
  else pilot.upgrades.push(item);
  ship.shielded = ship.shieldSteps > 0;
  sendKit(arena, seat.id, context);
  return { creditsLeft: pilot.credits };
}

export function earn(arena: Arena, seat: number, credits: number, context: RoomContext<ArenaEvents>): void {
  arena.pilots.get(seat)!.credits += credits;
  sendKit(arena, seat, context);
}

export function sendKit(arena: Arena, seat: number, { emit }: RoomContext<ArenaEvents>): void {
  const { weapon, credits, upgrades } = arena.pilots.get(seat)!;
  emit("kit", { weapon, credits, upgrades }, { seats: [seat] });
}
