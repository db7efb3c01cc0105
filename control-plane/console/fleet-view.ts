import type { HostListing } from "../../protocol/rest.js";
import { byId, element, fact, link, show } from "./dom.js";
import type { Fleet, Room } from "./fleet-api.js";
import type { Move, Moves } from "./moves.js";
import { showTrial } from "./trial-view.js";

const MAX_SQUARES_PER_HOST = 130;

export function showFleet(fleet: Fleet, moves: Moves, now: number): void {
  const square = (room: Room): HTMLElement => roomSquare(room, moves.isRecent(room.id, now));
  const hosts = fleet.hosts.toSorted((one, other) => one.id.localeCompare(other.id, "en", { numeric: true }));
  const rows = hosts.map((host) => {
    const own = fleet.rooms.items.filter((room) => room.hostId === host.id);
    return hostRow(host, own.slice(0, MAX_SQUARES_PER_HOST).map(square));
  });
  show(byId("totals"), totals(fleet));
  showTrial(fleet.trial);
  show(byId("hosts"), rows);
  show(byId("moves"), moves.seen.map(moveLine));
  show(
    byId("queues"),
    fleet.queues.map(({ playlist, waiting }) => fact(playlist, count(waiting))),
  );
  byId("hosts-note").textContent = noteOn(fleet);
}

function count(value: number): string {
  return value.toLocaleString("en");
}

function sum<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

function totals({ hosts, queues }: Fleet): HTMLElement[] {
  const serving = hosts.filter(({ state }) => state === "ready" || state === "full");
  const capacity = sum(serving, (host) => host.capacity);
  const load = sum(hosts, (host) => host.load);
  return [
    fact("Players", count(sum(hosts, (host) => host.players))),
    fact("Rooms", count(sum(hosts, (host) => host.rooms))),
    fact("Unprotected", count(sum(hosts, (host) => host.unprotectedRooms ?? 0))),
    fact("In queues", count(sum(queues, (queue) => queue.waiting))),
    fact("Hosts serving", `${count(serving.length)} of ${count(hosts.length)}`),
    fact("Capacity in use", capacity === 0 ? "no capacity" : `${Math.round((100 * load) / capacity)}%`),
  ];
}

function noteOn({ hosts, rooms }: Fleet): string {
  if (hosts.length === 0) return "No host has linked to the control plane.";
  const waiting = rooms.items.filter((room) => room.hostId === null).length;
  return [
    waiting > 0 ? `Saved rooms that wait for a host: ${count(waiting)}.` : "",
    rooms.next ? `Squares and moves cover a sample of ${count(rooms.items.length)} rooms.` : "",
  ]
    .join(" ")
    .trim();
}

function hostRow(host: HostListing, squares: readonly HTMLElement[]): HTMLElement {
  const { id, state, load, capacity } = host;
  const bar = element("progress", { value: String(load), max: String(capacity), "aria-label": "Load" });
  return element(
    "tr",
    { "data-host": id, "data-state": state },
    element(
      "td",
      {},
      element("b", {}, id),
      element("small", {}, host.node ? `${host.version} on ${host.node}` : host.version),
      element("small", { class: "warning" }, host.trial ?? ""),
    ),
    element("td", {}, element("span", { class: "state" }, state), element("small", {}, drainNote(host))),
    element("td", {}, bar, element("small", {}, `${count(load)} of ${count(capacity)}`)),
    element("td", { class: "number" }, count(host.players)),
    element(
      "td",
      {},
      element("div", { class: "rooms" }, ...squares),
      element("small", {}, roomsNote(host, squares.length)),
      element("small", { class: "warning" }, protectionNote(host)),
      element(
        "small",
        {},
        host.takeoverPauseMs === undefined ? "" : `Takeovers paused up to ${count(host.takeoverPauseMs)} ms`,
      ),
    ),
    element("td", {}, ...actionOn(host)),
  );
}

function roomsNote({ rooms, arrivingRooms = 0 }: HostListing, squares: number): string {
  const notes = [
    rooms > squares && `${count(rooms)} in all`,
    arrivingRooms > 0 && `${count(arrivingRooms)} arriving`,
  ];
  return notes.filter(Boolean).join(", ");
}

function protectionNote({ unprotectedRooms = 0, nondeterministic }: HostListing): string {
  const notes = [
    unprotectedRooms > 0 && `${count(unprotectedRooms)} unprotected`,
    nondeterministic && "build is not deterministic",
  ];
  return notes.filter(Boolean).join(", ");
}

function drainNote({ drain, state }: HostListing): string {
  if (!drain) return "";
  const cause = `${drain.reason} drain`;
  if (state === "drained") return cause;
  const deadline =
    drain.secondsLeft === null ? "waiting" : `${Math.ceil(drain.secondsLeft / 60)} min to the deadline`;
  return `${cause}, ${deadline}${drain.blockedBy ? `: ${drain.blockedBy}` : ""}`;
}

/** A drain that the platform asked for ends only when its cause does. */
function actionOn({ id, drain, state }: HostListing): HTMLElement[] {
  if (drain?.reason === "operator")
    return [element("button", { "data-cancel": id, "aria-label": `Cancel drain of ${id}` }, "Cancel drain")];
  if (drain || state === "lost") return [];
  return [element("button", { "data-drain": id, "aria-label": `Drain ${id}` }, "Drain")];
}

function roomSquare({ id, playlist, state }: Room, hasJustMoved: boolean): HTMLElement {
  const shown = state === "running" && hasJustMoved ? "arrived" : state;
  return element("button", {
    "data-look-up": id,
    "data-state": shown,
    title: `${playlist} room ${id}, ${shown}`,
  });
}

function moveLine({ room, from, kind, at }: Move): HTMLElement {
  return element(
    "li",
    {},
    element("span", { class: "quiet" }, new Date(at).toLocaleTimeString("en-GB")),
    link(room.id),
    element("span", { class: "quiet" }, room.playlist),
    element("span", { class: kind === "move" ? "quiet" : "warning" }, kind),
    element("span", {}, `${from} → ${room.hostId}`),
  );
}
