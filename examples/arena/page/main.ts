import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { element, setText, showStep } from "./dom.js";
import { play } from "./match.js";
import { Menu } from "./menu.js";
import { showRatingChangeAtEnd } from "./rating.js";

const fleet = new Matchfleet({ url: location.origin, game });
const menu = new Menu(fleet);

async function run(): Promise<never> {
  let room = await menu.resume();
  for (;;) {
    room ??= await menu.findRoom();
    showStep(null);
    // Try `room.view` in the browser's console.
    Object.assign(window, { room });
    element("again").hidden = !menu.canSearchAgain;
    setText("to-menu", menu.hasLobby ? "Back to the lobby" : "Menu");
    showRatingChangeAtEnd(fleet, room);
    const next = await play(room);
    menu.leave(room);
    room = next === "again" ? await menu.searchAgain() : null;
  }
}

void run();
