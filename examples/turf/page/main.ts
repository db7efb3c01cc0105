import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { drawFloor } from "./floor.js";
import { showOverlay, showScores } from "./panel.js";
import { element, type TurfRoom } from "./shared.js";

const KEYS = {
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  up: ["KeyW", "ArrowUp"],
  down: ["KeyS", "ArrowDown"],
};

const fleet = new Matchfleet({ url: location.origin, game });

function steer(room: TurfRoom, signal: AbortSignal): void {
  const held = new Set<string>();
  const isHeld = (codes: string[]): number => Number(codes.some((code) => held.has(code)));
  const update = (event: Event): void => {
    const code = event instanceof KeyboardEvent ? event.code : "";
    if (event.type === "keydown") held.add(code);
    else if (event.type === "keyup") held.delete(code);
    else held.clear();
    if (code === "Space" || code.startsWith("Arrow")) event.preventDefault();
    const [x, y] = [isHeld(KEYS.right) - isHeld(KEYS.left), isHeld(KEYS.down) - isHeld(KEYS.up)];
    room.setInput({ x, y, splash: held.has("Space") });
  };
  for (const type of ["keydown", "keyup", "blur"]) addEventListener(type, update, { signal });
}

async function play(room: TurfRoom): Promise<void> {
  const screen = new AbortController();
  // Try `room.state` in the browser's console.
  Object.assign(window, { room });
  element("menu").hidden = true;
  element("match").hidden = false;
  steer(room, screen.signal);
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
