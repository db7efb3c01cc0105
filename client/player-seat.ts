import { MatchfleetError } from "../protocol/errors.js";
import type { GameContract } from "../protocol/game.js";
import type { Assignment, PlayerChoices, ReadyCheck, Ticket, TicketRequest } from "../protocol/rest.js";
import { hasCode, ownRoomPath, type Api } from "./api/api.js";
import type { Route } from "./connection/seat-finder.js";
import { newAbortController } from "./core/abort.js";
import type { Environment } from "./core/environment.js";
import { pause, settled, unlessAborted } from "./core/waiting.js";
import { ClientRoom, type RoomSetup } from "./room/client-room.js";
import type { Room } from "./room/room.js";

export interface SearchOptions {
  /** Withdraws the ticket, or gives up the seat; the call then rejects with `ticket_cancelled`. */
  readonly signal?: AbortSignal;
  /** Called about once a second. */
  readonly onProgress?: (ticket: Ticket) => void;
}

export type Preferences = Pick<TicketRequest, "attributes" | "latencies">;

export interface QueueOptions extends SearchOptions, Preferences, PlayerChoices {
  /** In a keyed playlist: the one room to enter, which is made or woken as needed. */
  readonly key?: string;
  /** Called once for each ready check; abort to decline. Without it, every match is accepted. */
  readonly onReadyCheck?: (check: ReadyCheck, accept: () => void) => void;
}

const WAIT_SECONDS = 10;
const WAIT_SECONDS_WITH_PROGRESS = 1;
/** Short, since a cancellation that overtakes the request takes effect only after it. */
const FIRST_WAIT_SECONDS = 1;
const MIN_POLL_MS = 250;
const MAX_STALE_TICKETS = 8;
const MAX_SEATS_BY_KEY = 3;

/** The player's one search or seat. Calls that overlap share a room, since a second socket would displace the first. */
export class PlayerSeat<Game extends GameContract> {
  private latest: { readonly room: ClientRoom<Game>; readonly joined: Promise<Room<Game>> } | undefined;
  private rejoining: Promise<Room<Game> | null> | undefined;
  private readonly searches = new Map<AbortController, Promise<unknown>>();

  constructor(private readonly setup: RoomSetup<Game>) {}

  /** `path` is the route that gives the ticket. If `request` has the key `latencies` with no value, they are measured. */
  enter(
    path: string,
    request: Preferences & Record<string, unknown>,
    options: QueueOptions,
  ): Promise<Room<Game>> {
    const { api, viewVersion } = this.setup;
    return this.search(options, async (signal) => {
      if (!signal.aborted) await this.latest?.room.confirmLeave();
      const measures = !signal.aborted && "latencies" in request && !request.latencies;
      const latencies = measures
        ? await unlessAborted(this.setup.latencies.get(), signal).catch(() => undefined)
        : request.latencies;
      if (signal.aborted) throw cancelled();
      const body = { ...request, latencies, viewVersion };
      const lagging = this.latest !== undefined && !this.live && "already_in_room";
      // A caller who listens or may abort needs the ticket at once. For others, a quick match takes one request.
      const waits = path === "/v1/tickets" && !options.onProgress && !options.signal;
      const [query, waitMs] = waits ? [`?wait=${FIRST_WAIT_SECONDS}`, FIRST_WAIT_SECONDS * 1000] : ["", 0];
      // An abort lets a request that is under way finish, since only its answer names the ticket to withdraw.
      const ask = (): Promise<Ticket> =>
        api
          .call<Ticket>("POST", path + query, { body, lagging, waitMs, stopRetries: signal })
          .catch((error) => {
            throw signal.aborted ? cancelled() : error;
          });
      const last = options.key === undefined && this.latest?.room.canSleep && this.latest.room.id;
      let ticket = await ask();
      // Until the control plane has heard of the arrival in the last room, it gives that room's ticket again.
      for (let asked = 1; last && ticket.roomId === last && asked < MAX_STALE_TICKETS; asked++) {
        await pause(this.setup.environment.clock, MIN_POLL_MS);
        ticket = await ask();
      }
      for (let seats = 1; ; seats++) {
        try {
          return await this.follow(ticket, options, signal);
        } catch (error) {
          // A seat may lapse before the player arrives. Their key gets them another.
          if (!options.key || seats === MAX_SEATS_BY_KEY || !hasCode(error, "seat_gone", "no_room"))
            throw error;
        }
        await pause(this.setup.environment.clock, seats * MIN_POLL_MS);
        if (signal.aborted) throw cancelled();
        ticket = await ask();
      }
    });
  }

  enterRoom(roomId: string): Promise<Room<Game>> {
    const { api, viewVersion } = this.setup;
    return this.search({}, async () => {
      if (this.live?.room.id === roomId) return this.live.joined;
      const options = {
        body: { viewVersion },
        hedged: true,
        lagging: !this.live && "already_in_room",
      } as const;
      const { url, token } = await api.call<Assignment>("POST", `${ownRoomPath(roomId)}/enter`, options);
      return this.join(roomId, { url, token }, true).joined;
    });
  }

  async findSearch(): Promise<Ticket | null> {
    const { api, session } = this.setup;
    try {
      const ticket = await api.call<Ticket>("GET", "/v1/me/ticket", { hedged: true });
      // The control plane hears of an arrival a moment late.
      return this.live && ticket.roomId === this.live.room.id ? null : ticket;
    } catch (error) {
      // A control plane from before this route answers `not_found`.
      if (!session.signedIn || hasCode(error, "ticket_not_found", "not_found")) return null;
      throw error;
    }
  }

  resumeSearch(options: QueueOptions): Promise<Room<Game> | null> {
    return this.search(options, async (signal) => {
      const ticket = await this.findSearch();
      return ticket && this.follow(ticket, options, signal);
    });
  }

  cancelSearch(): Promise<void> {
    for (const search of this.searches.keys()) search.abort();
    const withdrawAny = async (): Promise<void> => {
      const ticket = await this.findSearch();
      if (ticket) await withdraw(this.setup.api, ticket.id);
    };
    // A request that waits has yet to name its ticket, which must not be matched meanwhile.
    const early = this.searches.size > 0 ? withdrawAny().catch(() => {}) : Promise.resolve();
    return this.undo(() => early.then(withdrawAny));
  }

  async rejoin(): Promise<Room<Game> | null> {
    if (!this.setup.session.signedIn) return null;
    return (this.rejoining ??= this.findSeat().finally(() => (this.rejoining = undefined)));
  }

  leave(roomId?: string): Promise<void> {
    const { api, session } = this.setup;
    if (this.live && (roomId ?? this.live.room.id) === this.live.room.id) return this.live.room.leave();
    if (roomId !== undefined) {
      session.forgetRoom(roomId);
      return api.call("DELETE", ownRoomPath(roomId));
    }
    if (session.room) session.forgetRoom(session.room.roomId);
    return this.undo(() => api.giveUpSeat());
  }

  private get live(): typeof this.latest {
    return this.latest?.room.isOver ? undefined : this.latest;
  }

  /** Runs after a leave, and after aborted searches, whose withdrawal could otherwise cancel this one's ticket. */
  private search<Found>(
    { signal }: QueueOptions,
    run: (signal: AbortSignal) => Promise<Found>,
  ): Promise<Found> {
    const search = newAbortController();
    const abort = (): void => search.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    const ending = Array.from(this.searches)
      .filter(([other]) => other.signal.aborted)
      .map(([, done]) => done);
    const done = settled(...ending, this.latest?.room.leaving)
      .then(() => run(search.signal))
      .finally(() => {
        this.searches.delete(search);
        signal?.removeEventListener("abort", abort);
      });
    this.searches.set(search, done);
    return done;
  }

  /** Counts as an aborted search, so that the next one waits for it. */
  private undo(run: () => Promise<void>): Promise<void> {
    const aborted = newAbortController();
    aborted.abort();
    return this.search(aborted, run);
  }

  private async follow(ticket: Ticket, options: QueueOptions, signal: AbortSignal): Promise<Room<Game>> {
    const { api, environment } = this.setup;
    const matched = await awaitMatch(api, environment, ticket, { ...options, signal });
    const { assignment } = matched;
    const roomId = assignment?.roomId ?? matched.roomId ?? (await api.findRoom()).roomId;
    const { room, joined } = this.join(
      roomId,
      assignment ? { url: assignment.url, token: assignment.token } : null,
      options.key !== undefined,
    );
    // A failure is thrown below. The seat of a key may be an old one, which an abort must not cost.
    const abandon = (): void =>
      options.key === undefined ? void room.leave().catch(() => {}) : room.disconnect();
    if (signal.aborted) abandon();
    signal.addEventListener("abort", abandon);
    try {
      await joined;
    } catch (error) {
      if (!room.leaving && !signal.aborted) throw error;
    }
    if (!room.leaving && !signal.aborted) return room;
    await room.leaving;
    throw cancelled();
  }

  private join(roomId: string, route: Route | null, isFoundById = false): NonNullable<typeof this.latest> {
    if (this.live?.room.id === roomId) return this.live;
    if (this.live?.room.isFoundById) this.live.room.disconnect();
    const { session } = this.setup;
    // A room that is saved from before a reload would pass for a newer seat, and keep this one from being given up.
    if (session.room && session.room.roomId !== roomId) session.forgetRoom(session.room.roomId);
    const room = new ClientRoom(this.setup, roomId);
    room.isFoundById = isFoundById;
    return (this.latest = { room, joined: room.join(route).then(() => room) });
  }

  private async findSeat(): Promise<Room<Game> | null> {
    const { api, session } = this.setup;
    let saved = null;
    try {
      if (this.live) return await this.live.joined;
      if (this.latest?.room.leaving) {
        await settled(this.latest.room.leaving);
        await this.latest.room.confirmLeave();
      }
      // Only the token tells whether the saved room is this player's.
      if (session.needsToken) await session.loadToken();
      saved = session.room;
      const { roomId } = saved ?? (await api.findRoom());
      return await this.join(roomId, saved && { url: saved.url, resume: saved.resume }, saved?.canSleep)
        .joined;
    } catch (error) {
      if (!session.signedIn || hasCode(error, "no_room", "rejoin_refused")) return null;
      if (!hasCode(error, "seat_gone", "room_closed")) throw error;
      // The saved room is forgotten by now, but the player may have a seat in a newer one.
      return saved && !session.room && !this.latest?.room.leaving ? this.findSeat() : null;
    }
  }
}

function cancelled(): MatchfleetError {
  return new MatchfleetError("ticket_cancelled", "The search for a match was cancelled");
}

/** Resolves with a matched ticket. After an abort, it leaves neither a ticket nor a seat behind. */
async function awaitMatch(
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
  // A failed withdrawal is harmless, since a ticket that nobody polls expires.
  if (signal?.aborted) await withdraw(api, ticket.id).catch(() => {});
  if (signal?.aborted || ticket.status === "cancelled") throw cancelled();
  if (ticket.status !== "matched") throw new MatchfleetError("ticket_expired", "The ticket expired");
  return ticket;
}

/** If the match was made meanwhile, it gives up the seat. */
async function withdraw(api: Api, ticketId: string): Promise<void> {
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
