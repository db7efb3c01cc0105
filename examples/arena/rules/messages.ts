import { t } from "matchfleet/game";
import { HALF_HEIGHT, HALF_WIDTH } from "./field.js";
import { ITEMS, UPGRADES, WEAPONS } from "./pilot.js";

export const MAX_CHAT_LENGTH = 120;

const seat = t.int(0, 65_535);
const credits = t.int(0, 65_535);
const text = t.text(MAX_CHAT_LENGTH);
const point = t.object({ x: t.int(-HALF_WIDTH, HALF_WIDTH), y: t.int(-HALF_HEIGHT, HALF_HEIGHT) });

export const commands = {
  buy: { item: t.choice(...ITEMS) },
  say: { text },
  /** Asks for a `kit` event. */
  sendKit: {},
};

export const replies = {
  buy: { creditsLeft: credits },
};

// Older pages draw damage on the `seat` of an event that they do not know, so later events say `by`.
export const events = {
  hit: { seat, by: seat },
  kill: { seat, by: seat },
  /** Only for that seat's team. */
  mined: { seat },
  /** Where each beam of a laser's shot stopped. */
  beamed: { by: seat, ends: t.list(point, 3) },
  /** Only for the speaker's team. */
  said: { by: seat, text },
  /** Only for its own seat, at each change. */
  kit: { weapon: t.choice(...WEAPONS), credits, upgrades: t.list(t.choice(...UPGRADES), UPGRADES.length) },
};

export type ArenaCommands = typeof commands;
export type ArenaEvents = typeof events;
