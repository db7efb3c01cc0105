import type { Clock } from "../protocol/clock.js";
import { MatchfleetError } from "../protocol/errors.js";
import type { ReadyCheck, Ticket } from "../protocol/rest.js";
import { hasCode, type Api } from "./api.js";
import { pause } from "./waiting.js";

const WAIT_SECONDS = 10;
const WAIT_SECONDS_WITH_PROGRESS = 1;
const MIN_POLL_MS = 250;

export interface Search {
  /** The route that gives the ticket. */
  readonly path: string;
  readonly body: object;
  readonly justLeftRoom: boolean;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((ticket: Ticket) => void) | undefined;
  readonly onReadyCheck: (check: ReadyCheck, accept: () => void) => void;
}

export function cancelled(): MatchfleetError {
  return new MatchfleetError("ticket_cancelled", "The search for a match was cancelled");
}

/** Resolves with a matched ticket. After an abort, it leaves neither a ticket nor a seat behind. */
export async function findMatch(api: Api, clock: Clock, search: Search): Promise<Ticket> {
  const { signal, onProgress, onReadyCheck, body, justLeftRoom } = search;
  if (signal?.aborted) throw cancelled();
  // An abort does not cut this short: a ticket whose id never arrived could not be withdrawn.
  let ticket = await api.call<Ticket>("POST", search.path, {
    body,
    lagging: justLeftRoom && "already_in_room",
  });
  const path = `/v1/tickets/${encodeURIComponent(ticket.id)}`;
  let isAsked = false;
  // If it fails, the player is asked again after the next poll.
  const accept = (): void => void api.call("POST", `${path}/accept`).catch(() => (isAsked = false));
  const waitSeconds = onProgress ? WAIT_SECONDS_WITH_PROGRESS : WAIT_SECONDS;
  try {
    onProgress?.(ticket);
    while (ticket.status === "searching" && !signal?.aborted) {
      const askedAt = clock.elapsed();
      ticket = await api.call("GET", `${path}?wait=${waitSeconds}`, { waitMs: waitSeconds * 1000, signal });
      onProgress?.(ticket);
      const check = ticket.readyCheck?.accepted === false && ticket.readyCheck;
      if (check && !isAsked) onReadyCheck(check, accept);
      isAsked = !!check;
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

async function withdraw(api: Api, path: string): Promise<void> {
  try {
    await api.call("DELETE", path);
  } catch (error) {
    // Any other failure mends itself, since a ticket that nobody polls expires.
    if (hasCode(error, "already_matched")) await api.giveUpSeat();
  }
}
