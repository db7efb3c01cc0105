import type { Room } from "matchfleet/client";
import type game from "../game.js";

export type TurfRoom = Room<typeof game>;

export function element<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Steps of the golden angle keep any number of colours apart. */
export function colourOf(team: number, lightness = 60): string {
  return `hsl(${team * 137.5} 70% ${lightness - (team >= 8 ? 12 : 0)}%)`;
}
