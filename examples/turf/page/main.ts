import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { steerByKeys, steerByTouch } from "./controls.js";
import { drawFloor } from "./floor.js";
import { showOverlay, showScores } from "./panel.js";
import { element, type TurfRoom } from "./shared.js";

const fleet = new Matchfleet({ url: location.origin, game });

async function play(room: TurfRoom): Promise<void> {
  const screen = new AbortController();
  // Try `room.state` in the browser's console.
  Object.assign(window, { room });
  element("menu").hidden = true;
  element("match").hidden = false;
  steerByKeys(room, screen.signal);
  steerByTouch(room, screen.signal);
  showScores(room, screen.signal);
  showOverlay(room, screen.signal);
  drawFloor(room, screen.signal);
  try {
    await new Promise((resolve, reject) => {
      element("leave").onclick = resolve;
      room.on("closed", (error) => (error ? reject(error) : resolve(null)));
    });
    await room.leave();
  } finally {
    screen.abort();
  }
}

async function queue(): Promise<TurfRoom> {
  const name = element<HTMLInputElement>("name");
  await fleet.signInAsGuest(name.value.trim() || name.placeholder);
  return fleet.queue("free-for-all");
}

async function enter(finding: Promise<TurfRoom | null>): Promise<void> {
  const button = element<HTMLButtonElement>("play");
  button.disabled = true;
  element("problem").textContent = "";
  try {
    const room = await finding;
    if (room) await play(room);
  } catch (error) {
    element("problem").textContent = error instanceof Error ? error.message : String(error);
  }
  button.disabled = element("menu").hidden = false;
  element("match").hidden = true;
}

element("menu").onsubmit = (event) => {
  event.preventDefault();
  void enter(queue());
};
// After a refresh the seat is still ours.
void enter(fleet.rejoin());
