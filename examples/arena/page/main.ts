import { Matchfleet } from "matchfleet/client";
import game from "../game.js";
import { describeError } from "./dom.js";
import { play } from "./match.js";
import { Menu } from "./menu.js";

const fleet = new Matchfleet({ url: location.origin, game });
const menu = new Menu(fleet);

async function run(): Promise<never> {
  // After a refresh, the seat is still ours.
  let room = await fleet.rejoin().catch(report);
  for (;;) {
    room ??= await menu.findRoom();
    // Try `room.view` in the browser's console.
    Object.assign(window, { room });
    const next = await play(room);
    await room.leave().catch(report);
    room = next === "again" ? await menu.searchAgain() : null;
  }
}

function report(error: unknown): null {
  menu.showProblem(describeError(error));
  return null;
}

void run();
