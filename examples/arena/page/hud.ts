import { STEPS_PER_SECOND } from "../rules/field.js";
import { create, element, setText } from "./dom.js";
import { describeError } from "./problems.js";
import type { ArenaRoom } from "./types.js";

const FEED_LINES = 4;
const FEED_LINE_MS = 4000;

const NOTICES = {
  joining: "is joining",
  left: "left",
  disconnected: "lost the connection",
  bot_in: "handed over to a bot",
  bot_out: "took over from a bot",
  reconnected: "is back",
};

/** Keeps the scores, the clock, the banner and the feed up to date. */
export function showHud(room: ArenaRoom): void {
  const update = (): void => {
    const { blueScore, orangeScore, secondsLeft } = room.view;
    setText("blue-score", blueScore);
    setText("orange-score", orangeScore);
    setText("clock", `${Math.floor(secondsLeft / 60)}:${String(secondsLeft % 60).padStart(2, "0")}`);
    setText("seat", room.isSpectator ? "No seat" : `Seat ${room.seat}`);
    setText("own-name", room.isSpectator ? "Watching" : pilotName(room, room.seat));
    element("own-name").className = `team-${room.team}`;
    setText("banner", banner(room));
  };
  update();
  element("feed").replaceChildren();
  for (const id of ["controls", "pads", "dock", "team-chat"]) element(id).hidden = room.isSpectator;
  room.on("snapshot", update);
  room.on("status", update);
  room.on("closed", update);
  room.on("notice", ({ name, kind }) => addToFeed(create("bdi", "", name), ` ${NOTICES[kind]}`));
  room.on("event", ({ name, data }) => {
    if (name === "kill") addToFeed(nameTag(room, data.by), " shot down ", nameTag(room, data.seat));
    if (name === "mined") addToFeed(nameTag(room, data.seat), " laid a mine");
  });
}

export function pilotName(room: ArenaRoom, seat: number): string {
  return room.roster.seats.find(({ id }) => id === seat)?.name ?? "Someone";
}

export function nameTag(room: ArenaRoom, seat: number): HTMLElement {
  const ship = room.view.ships.get(seat);
  return create("bdi", ship ? `team-${ship.team}` : "", pilotName(room, seat));
}

function banner(room: ArenaRoom): string {
  const { phase, phaseEndsAtTick } = room.roster;
  if (room.status === "closed" || phase === "finished") return "";
  if (room.status === "reconnecting") return "Reconnecting…";
  if (phase === "waiting") return "Waiting for players";
  if (phase === "countdown" && phaseEndsAtTick !== null) {
    return `Starting in ${Math.max(1, Math.ceil((phaseEndsAtTick - room.tick) / STEPS_PER_SECOND))}`;
  }
  return room.view.ships.get(room.seat)?.health === 0 ? "Shot down" : "";
}

export function showRefusal(error: unknown): void {
  addToFeed(create("span", "refusal", describeError(error)));
}

export function addToFeed(...parts: (Node | string)[]): void {
  const feed = element("feed");
  const line = create("li", "", ...parts);
  feed.append(line);
  if (feed.childElementCount > FEED_LINES) feed.firstElementChild?.remove();
  setTimeout(() => line.remove(), FEED_LINE_MS);
}
