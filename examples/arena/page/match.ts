import { element } from "./dom.js";
import { Scene } from "./drawing/scene.js";
import { showHost } from "./host-panel.js";
import { pilotName, showHud } from "./hud.js";
import { Joystick } from "./joystick.js";
import { showOverlay } from "./overlay.js";
import { showProblem } from "./problems.js";
import { showResultAtEnd } from "./result.js";
import { showShop } from "./shop-panel.js";
import { showTeamChat } from "./team-chat.js";
import type { ArenaRoom } from "./types.js";

const MAX_FRAME_SECONDS = 0.25;

/** Runs the match screen until the player leaves it or the match is lost, and says where they want to go. */
export async function play(room: ArenaRoom): Promise<"again" | "menu"> {
  const screen = new AbortController();
  element("match").hidden = false;
  showHud(room);
  showHost(room);
  showResultAtEnd(room);
  showOverlay(room, screen.signal);
  if (!room.isSpectator) {
    showShop(room, screen.signal);
    showTeamChat(room, screen.signal);
  }
  animate(room, screen.signal);

  const next = await new Promise<"again" | "menu">((resolve) => {
    element("again").onclick = () => resolve("again");
    element("to-menu").onclick = element("leave").onclick = () => resolve("menu");
    room.on("closed", (error) => {
      if (!error || room.result || screen.signal.aborted) return;
      showProblem(error);
      resolve("menu");
    });
  });
  screen.abort();
  element("match").hidden = true;
  return next;
}

function animate(room: ArenaRoom, signal: AbortSignal): void {
  const scene = new Scene(element("field", HTMLCanvasElement));
  const joystick = new Joystick(scene, (change) => room.setInput(change), signal);

  let view = room.smoothView();
  room.on("event", ({ name, data }) => {
    if (name === "beamed") for (const end of data.ends) scene.showBeam(data.by, end);
    if (name !== "hit" && name !== "kill") return;
    const ship = view.ships.get(data.seat);
    if (ship) scene.showDamage(ship, name === "kill");
  });

  let lastFrameMs = performance.now();
  const frame = (nowMs: number): void => {
    if (signal.aborted) return;
    requestAnimationFrame(frame);
    const seconds = Math.min(Math.max(0, nowMs - lastFrameMs) / 1000, MAX_FRAME_SECONDS);
    lastFrameMs = nowMs;

    const { aim, isFiring } = joystick.readGun(view.ships.get(room.seat));
    room.setInput({ aim });
    // A press lasts for one step, so holding the button means pressing again.
    if (isFiring) room.setInput({ fire: true });
    view = room.smoothView();
    scene.draw(view, { seat: room.seat, aim, nameOf: (seat) => pilotName(room, seat) }, seconds);
  };
  requestAnimationFrame(frame);
}
