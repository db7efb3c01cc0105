import type { Clock } from "../protocol/clock.js";
import { MatchfleetError } from "../protocol/errors.js";
import type { Ticket } from "../protocol/rest.js";
import { hasCode, type Api } from "./api.js";
import { pause } from "./waiting.js";

const WAIT_SECONDS = 10;
const WAIT_SECONDS_WITH_PROGRESS = 1;
const MIN_POLL_MS = 250;
/** The control plane learns that a seat is free a moment after its player does. */
const SEAT_RELEASE_MS = 3000;

export interface Search {
  readonly playlist: string;
  readonly viewVersion: string;
  readonly justLeftRoom: boolean;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((ticket: Ticket) => void) | undefined;
}

export function cancelled(): MatchfleetError {
  return new MatchfleetError("ticket_cancelled", "The search for a match was cancelled");
}

/** Resolves with a matched ticket. After an abort, it leaves neither a ticket nor a seat behind. */
export async function findMatch(api: Api, clock: Clock, search: Search): Promise<Ticket> {
  const { signal, onProgress } = search;
  if (signal?.aborted) throw cancelled();
  let ticket = await createTicket(api, clock, search);
  const path = `/v1/tickets/${encodeURIComponent(ticket.id)}`;
  const waitSeconds = onProgress ? WAIT_SECONDS_WITH_PROGRESS : WAIT_SECONDS;
  try {
    onProgress?.(ticket);
    while (ticket.status === "searching" && !signal?.aborted) {
      const askedAt = clock.elapsed();
      ticket = await api.call("GET", `${path}?wait=${waitSeconds}`, { waitMs: waitSeconds * 1000, signal });
      onProgress?.(ticket);
      const earlyMs = askedAt + MIN_POLL_MS - clock.elapsed();
      if (ticket.status === "searching" && earlyMs > 0) await pause(clock, earlyMs, signal);
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
  if (signal?.aborted) await withdraw(api, path);
  if (signal?.aborted || ticket.status === "cancelled") throw cancelled();
  if (ticket.status !== "matched") throw new MatchfleetError("ticket_expired", "The ticket expired");
  return ticket;
}

/** An abort does not cut this short: a ticket whose id never arrived could not be withdrawn. */
async function createTicket(api: Api, clock: Clock, search: Search): Promise<Ticket> {
  const { playlist, viewVersion, justLeftRoom, signal } = search;
  const deadline = clock.elapsed() + (justLeftRoom ? SEAT_RELEASE_MS : 0);
  for (;;) {
    try {
      return await api.call("POST", "/v1/tickets", { body: { playlist, viewVersion } });
    } catch (error) {
      if (!hasCode(error, "already_in_room") || clock.elapsed() >= deadline) throw error;
      await pause(clock, MIN_POLL_MS, signal);
      if (signal?.aborted) throw cancelled();
    }
  }
}

async function withdraw(api: Api, path: string): Promise<void> {
  try {
    await api.call("DELETE", path);
  } catch (error) {
    // Any other failure mends itself, since a ticket that nobody polls expires.
    if (hasCode(error, "already_matched")) await api.giveUpSeat();
  }
}
