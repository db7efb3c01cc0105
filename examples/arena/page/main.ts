import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { element, setText, showProblem } from "./dom.js";
import { play } from "./match.js";
import { Menu } from "./menu.js";
import { showRatingChangeAtEnd } from "./rating.js";

const fleet = new Matchfleet({ url: location.origin, game });
const menu = new Menu(fleet);

async function run(): Promise<never> {
  // After a refresh, the seat and the place in a lobby are still ours.
  let room = await fleet.rejoin().catch(showProblem);
  await menu.restoreLobby();
  for (;;) {
    room ??= await menu.findRoom();
    // Try `room.view` in the browser's console.
    Object.assign(window, { room });
    element("again").hidden = !menu.canSearchAgain;
    setText("to-menu", menu.hasLobby ? "Back to the lobby" : "Menu");
    showRatingChangeAtEnd(fleet, room);
    const next = await play(room);
    await room.leave().catch(showProblem);
    room = next === "again" ? await menu.searchAgain() : null;
  }
}

void run();
