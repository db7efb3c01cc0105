import { MatchfleetError } from "matchfleet/client";
import { element } from "./shared.js";

export const SIGNED_OUT = "The server has restarted or signed you out, so please start afresh.";

/** In place of the messages that are written for a developer. */
const WORDS: Partial<Record<MatchfleetError["code"], string>> = {
  unauthorized: SIGNED_OUT,
  not_signed_in: SIGNED_OUT,
  network: "The server cannot be reached. Check your connection, and try again.",
  host_unreachable: "The match's host cannot be reached from your network.",
  unavailable: "The server is busy or restarting. Try again shortly.",
  no_room: "That match is no longer running.",
  room_closed: "That match is no longer running.",
  seat_gone: "You no longer have a seat in that match.",
  replaced: "You are playing this match in another tab.",
  outdated_client: "This page has another version of the game. Press Play for a new match, or reload.",
  ticket_cancelled: "",
};

export function describeError(error: unknown): string {
  const words = error instanceof MatchfleetError ? WORDS[(error as MatchfleetError).code] : undefined;
  return words ?? (error instanceof Error ? error.message : String(error));
}

/** While the player waits for something, Cancel takes the place of Play. */
export function showMenu(text: string, state: "ready" | "waiting"): void {
  element("status").textContent = text;
  element("play").hidden = element<HTMLButtonElement>("play").disabled = state === "waiting";
  element("cancel").hidden = state === "ready";
  element("menu").hidden = false;
  element("match").hidden = true;
}
