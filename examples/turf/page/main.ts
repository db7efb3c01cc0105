import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { steerByKeys, steerByTouch } from "./controls.js";
import { drawFloor } from "./floor.js";
import { describeError, showMenu, SIGNED_OUT } from "./menu.js";
import { headline, showOverlay, showScores } from "./panel.js";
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
    showMenu("Leaving the match…", "waiting");
    await room.leave();
  } finally {
    screen.abort();
  }
}

async function queue(signal: AbortSignal): Promise<TurfRoom> {
  const name = element<HTMLInputElement>("name");
  // A seat may be left from a match that this page could not rejoin, or could not leave while offline.
  if (fleet.signedIn) await fleet.leaveRoom();
  await fleet.signInAsGuest(name.value.trim() || name.placeholder);
  return fleet.queue("free-for-all", { signal });
}

/** After a refresh, the seat or the search is still ours. */
async function resume(signal: AbortSignal): Promise<TurfRoom | null> {
  signal.onabort = () => void fleet.leaveRoom().catch(() => {});
  const room = (await fleet.rejoin()) ?? (await fleet.resumeSearch({ signal }));
  if (!room && !fleet.signedIn) throw new Error(SIGNED_OUT);
  return room;
}

async function enter(find: (signal: AbortSignal) => Promise<TurfRoom | null>): Promise<void> {
  const wait = new AbortController();
  showMenu("Looking for your match…", "waiting");
  element("cancel").onclick = () => {
    wait.abort();
    showMenu("", "ready");
  };
  let outcome = "";
  try {
    const room = await find(wait.signal);
    if (room && !wait.signal.aborted) await play(room);
    if (room?.result) outcome = headline(room);
  } catch (error) {
    outcome = describeError(error);
  }
  if (!wait.signal.aborted) showMenu(outcome, "ready");
}

element("menu").onsubmit = (event) => {
  event.preventDefault();
  void enter(queue);
};
if (fleet.signedIn) void enter(resume);
else showMenu("", "ready");
