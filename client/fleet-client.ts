import { checkContract, viewVersionOf } from "../protocol/codec/index.js";
import type { GameContract } from "../protocol/game.js";
import type { Guest, RejoinableRoom, Ticket } from "../protocol/rest.js";
import { Api, hasCode } from "./api.js";
import type { Environment } from "./environment.js";
import { Feed } from "./feed.js";
import { cancelled, findMatch } from "./matchmaking.js";
import { LiveRoom, type RoomSetup } from "./room/live-room.js";
import type { Room } from "./room/room.js";
import { SavedSession, type SessionStorage } from "./saved-session.js";

export interface MatchfleetOptions<Game extends GameContract = GameContract> {
  /** The control plane. */
  readonly url: string;
  readonly game: Game;
  /** The studio's own JWT for this player, instead of a guest's. */
  readonly token?: string;
  /** Where the guest and the seat outlive a page refresh. In a browser, `sessionStorage` by default. */
  readonly storage?: SessionStorage;
}

export interface QueueOptions {
  /** Withdraws the ticket, or gives up the seat; `queue` then rejects with `ticket_cancelled`. */
  readonly signal?: AbortSignal;
  /** Called about once a second. */
  readonly onProgress?: (ticket: Ticket) => void;
}

/** One player's client, in any environment. */
export class FleetClient<Game extends GameContract = GameContract> {
  private readonly setup: RoomSetup<Game>;
  private room: Room<Game> | undefined;
  private rejoining: Promise<Room<Game> | null> | undefined;

  constructor(options: MatchfleetOptions<Game>, environment: Environment) {
    const { game, token, storage } = options;
    checkContract(game);
    if (!/^https?:\/\/[^/]/i.test(options.url)) {
      throw new TypeError(`url must start with http:// or https://, not "${options.url}"`);
    }
    const url = options.url.replace(/\/+$/, "");
    const session = new SavedSession(storage, `matchfleet:${game.name}:${url}`, token);
    const api = new Api(environment, url, session);
    const feed = new Feed(environment, url, session);
    this.setup = { environment, api, feed, session, game, viewVersion: viewVersionOf(game) };
  }

  get signedIn(): boolean {
    return this.setup.session.token !== undefined;
  }

  async signInAsGuest(name: string): Promise<Guest> {
    const { api, session } = this.setup;
    const { playerId, token } = await api.call<Guest>("POST", "/v1/guests", {
      body: { name },
      anonymous: true,
    });
    session.saveGuest({ playerId, token });
    return { playerId, token };
  }

  /** Finds a match, and resolves after its first snapshot. */
  async queue(playlist: string, { signal, onProgress }: QueueOptions = {}): Promise<Room<Game>> {
    const { api, environment, viewVersion } = this.setup;
    const report = (ticket: Ticket): void => {
      try {
        onProgress?.(ticket);
      } catch (error) {
        environment.reportError(error);
      }
    };
    const justLeftRoom = this.room !== undefined && !this.liveRoom;
    const search = { playlist, viewVersion, justLeftRoom, signal, onProgress: onProgress && report };
    const { assignment } = await this.asPlayer(() => findMatch(api, environment.clock, search));
    const { roomId } = assignment ?? (await api.call<RejoinableRoom>("GET", "/v1/me/room"));

    const room = new LiveRoom(this.setup, roomId);
    const joined = room.join(assignment ? { url: assignment.url, token: assignment.token } : null);
    // `leave` gives the same promise again below, where its failure is thrown.
    const abandon = (): void => void room.leave().catch(() => {});
    if (signal?.aborted) abandon();
    signal?.addEventListener("abort", abandon);
    try {
      await joined;
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      signal?.removeEventListener("abort", abandon);
    }
    this.room = room;
    if (!signal?.aborted) return room;
    await room.leave();
    throw cancelled();
  }

  /** The room in which this player still has a seat, as after a page refresh; else null. */
  async rejoin(): Promise<Room<Game> | null> {
    if (!this.signedIn) return null;
    if (this.liveRoom) return this.liveRoom;
    return (this.rejoining ??= this.findSeat().finally(() => (this.rejoining = undefined)));
  }

  private get liveRoom(): Room<Game> | undefined {
    return this.room?.status === "closed" || this.room?.result ? undefined : this.room;
  }

  private async findSeat(): Promise<Room<Game> | null> {
    const { api, session } = this.setup;
    const saved = session.room;
    try {
      return await this.asPlayer(async () => {
        const { roomId } = saved ?? (await api.call<RejoinableRoom>("GET", "/v1/me/room"));
        const room = new LiveRoom(this.setup, roomId);
        await room.join(saved && { url: saved.url, resume: saved.resume });
        return (this.room = room);
      });
    } catch (error) {
      if (!this.signedIn || hasCode(error, "no_room", "rejoin_refused")) return null;
      if (!hasCode(error, "seat_gone", "room_closed")) throw error;
      // The saved room is forgotten by now, but the player may have a seat in a newer one.
      return saved && !session.room ? this.findSeat() : null;
    }
  }

  /** Forgets a guest whom the control plane no longer knows, so that `signedIn` tells the truth. */
  private async asPlayer<Result>(action: () => Promise<Result>): Promise<Result> {
    const { token } = this.setup.session;
    try {
      return await action();
    } catch (error) {
      if (token !== undefined && hasCode(error, "unauthorized")) this.setup.session.forgetGuest(token);
      throw error;
    }
  }
}
