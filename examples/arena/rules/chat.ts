import type { CommandContext, Seat } from "matchfleet/game";
import { STEPS_PER_SECOND } from "./field.js";
import type { ArenaEvents } from "./messages.js";
import type { Arena } from "./state.js";

/** A pilot may send this many lines at once, and then one for each `STEPS_PER_LINE`. */
const BURST_LINES = 3;
const STEPS_PER_LINE = 2 * STEPS_PER_SECOND;

export function say(
  arena: Arena,
  seat: Seat,
  { text }: { text: string },
  { tick, emit, refuse }: CommandContext<ArenaEvents>,
): void {
  const line = text.replaceAll(/[\s\p{Control}]+/gu, " ").trim();
  if (line === "") return refuse("empty");

  const pilot = arena.pilots.get(seat.id)!;
  const restedAtTick = Math.max(pilot.chatRestedAtTick, tick) + STEPS_PER_LINE;
  if (restedAtTick - tick > BURST_LINES * STEPS_PER_LINE) return refuse("too_fast");
  pilot.chatRestedAtTick = restedAtTick;
  emit("said", { by: seat.id, text: line }, { teams: [seat.team] });
}
