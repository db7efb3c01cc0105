import { Matchfleet } from "matchfleet/client";
import game from "../game.js";

const status = document.querySelector("p")!;
const pen = document.querySelector("canvas")!.getContext("2d")!;
const fleet = new Matchfleet({ url: location.origin, game });
const giveUp = ({ message }: Error): string => (status.textContent = `Reload to play again. ${message}`);
addEventListener("error", ({ error }) => giveUp(error));
// A match that this page cannot rejoin, as after a breaking edit, is left for a new one.
const rejoined = await fleet.rejoin().catch(() => fleet.leaveRoom().then(() => null));
if (!fleet.signedIn) await fleet.signInAsGuest("Player");
const room = rejoined ?? (await fleet.queue("duel"));
room.on("status", (now) => now === "reconnecting" && (status.textContent = "Reconnecting…"));
room.on("closed", (error) => error && !room.result && giveUp(error));

const held: Record<string, number> = { ArrowLeft: 0, ArrowRight: 0, ArrowUp: 0, ArrowDown: 0 };
onkeydown = onkeyup = ({ key, type }: KeyboardEvent): void => {
  held[key] = Number(type === "keydown");
  room.setInput({ x: held.ArrowRight! - held.ArrowLeft!, y: held.ArrowDown! - held.ArrowUp! });
};

function drawDot(x: number, y: number, color: string): void {
  pen.fillStyle = color;
  pen.fillRect(x * 5, y * 5, 20, 20);
}

function draw(): void {
  const { coinX, coinY, runners } = room.view;
  pen.reset();
  drawDot(coinX, coinY, "gold");
  for (const [id, { x, y }] of runners) drawDot(x, y, id === room.seat ? "dodgerblue" : "tomato");
  const score = Array.from(runners.values(), ({ coins }) => coins).join(" : ");
  const outcome = room.result?.winner === room.team ? "You won" : `The match ended: ${room.result?.outcome}`;
  status.textContent = room.result ? `${outcome}. Reload to play again.` : `${score} on ${room.hostId}`;
}
for (const name of ["snapshot", "ended"] as const) room.on(name, draw);
