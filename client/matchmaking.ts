import { MatchfleetError } from "../protocol/errors.js";
import type { Ticket } from "../protocol/rest.js";
import { hasCode, type Api } from "./api/api.js";
import type { Environment } from "./core/environment.js";
import type { QueueOptions } from "./core/requests.js";
import { pause } from "./core/waiting.js";

const WAIT_SECONDS = 10;
const WAIT_SECONDS_WITH_PROGRESS = 1;
const MIN_POLL_MS = 250;

export function cancelled(): MatchfleetError {
  return new MatchfleetError("ticket_cancelled", "The search for a match was cancelled");
}

/** Resolves with a matched ticket. After an abort, it leaves neither a ticket nor a seat behind. */
export async function awaitMatch(
  api: Api,
  { clock, reportError }: Environment,
  ticket: Ticket,
  options: QueueOptions,
): Promise<Ticket> {
  const { signal, onProgress, onReadyCheck = (_, accept) => accept() } = options;
  const tell = (listener: () => void): void => {
    try {
      listener();
    } catch (error) {
      reportError(error);
    }
  };
  const path = ticketPath(ticket.id);
  let isAsked = false;
  // If it fails, the player is asked again after the next poll.
  const accept = (): void => void api.call("POST", `${path}/accept`).catch(() => (isAsked = false));
  const waitSeconds = onProgress ? WAIT_SECONDS_WITH_PROGRESS : WAIT_SECONDS;
  try {
    tell(() => onProgress?.(ticket));
    while (ticket.status === "searching" && !signal?.aborted) {
      const askedAt = clock.elapsed();
      ticket = await api.call("GET", `${path}?wait=${waitSeconds}`, { waitMs: waitSeconds * 1000, signal });
      tell(() => onProgress?.(ticket));
      const check = ticket.readyCheck?.accepted === false && ticket.readyCheck;
      if (check && !isAsked) tell(() => onReadyCheck(check, accept));
      isAsked = !!check;
      const earlyMs = askedAt + MIN_POLL_MS - clock.elapsed();
      if (ticket.status === "searching" && earlyMs > 0) await pause(clock, earlyMs, signal);
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
  // A withdrawal that fails mends itself, since a ticket that nobody polls expires.
  if (signal?.aborted) await withdraw(api, ticket.id).catch(() => {});
  if (signal?.aborted || ticket.status === "cancelled") throw cancelled();
  if (ticket.status !== "matched") throw new MatchfleetError("ticket_expired", "The ticket expired");
  return ticket;
}

/** If the match was made meanwhile, it gives up the seat. */
export async function withdraw(api: Api, ticketId: string): Promise<void> {
  try {
    await api.call("DELETE", ticketPath(ticketId));
  } catch (error) {
    if (hasCode(error, "already_matched")) await api.giveUpSeat();
    else if (!hasCode(error, "ticket_not_found")) throw error;
  }
}

function ticketPath(ticketId: string): string {
  return `/v1/tickets/${encodeURIComponent(ticketId)}`;
}
