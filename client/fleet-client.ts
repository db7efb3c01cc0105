import { LOBBY_CHANNEL_PREFIX, SHARED_CHANNEL } from "../protocol/chat.js";
import { checkContract, viewVersionOf } from "../protocol/codec/index.js";
import type { GameContract } from "../protocol/game.js";
import type { LobbyRules, LobbyView } from "../protocol/lobby.js";
import type { Assignment, Guest, Page, PublicRoom, Rating } from "../protocol/rest.js";
import { Api, hasCode } from "./api.js";
import { Chat, type ChatSetup } from "./chat.js";
import { watchPath } from "./connection/seat-finder.js";
import type { Environment } from "./environment.js";
import { Feed } from "./feed.js";
import { Lobby, LOBBY_PATH } from "./lobby.js";
import { cancelled, findMatch } from "./matchmaking.js";
import type { MatchResult, QueueOptions, RoomOptions, RoomQuery, SearchOptions } from "./requests.js";
import { LiveRoom, type RoomSetup } from "./room/live-room.js";
import type { Room } from "./room/room.js";
import { SavedSession, type SessionStorage } from "./saved-session.js";
import type { Transport } from "./transport.js";

export interface MatchfleetOptions<Game extends GameContract = GameContract> {
  /** The control plane. */
  readonly url: string;
  readonly game: Game;
  /** The studio's own JWT for this player, instead of a guest's. */
  readonly token?: string;
  /** Where the guest and the seat outlive a page refresh. In a browser, `sessionStorage` by default. */
  readonly storage?: SessionStorage;
  /** `udp()` from `matchfleet/udp`, in Node. By default, rooms are played over WebSocket. */
  readonly transport?: Transport;
}

/** One player's client, in any environment. */
export class FleetClient<Game extends GameContract = GameContract> {
  private readonly setup: RoomSetup<Game> & ChatSetup;
  private lobby: Lobby<Game> | undefined;
  private room: Room<Game> | undefined;
  private rejoining: Promise<Room<Game> | null> | undefined;

  constructor(options: MatchfleetOptions<Game>, environment: Environment) {
    const { game, token, storage, transport } = options;
    checkContract(game);
    if (!/^https?:\/\/[^/]/i.test(options.url)) {
      throw new TypeError(`url must start with http:// or https://, not "${options.url}"`);
    }
    if (transport !== undefined && typeof transport !== "function") {
      throw new TypeError(`transport must be udp() from "matchfleet/udp", not ${JSON.stringify(transport)}`);
    }
    const sockets = transport?.(environment);
    if (sockets) environment = { ...environment, openSocket: (...target) => sockets.open(...target) };
    const url = options.url.replace(/\/+$/, "");
    const session = new SavedSession(storage, `matchfleet:${game.name}:${url}`, token);
    const api = new Api(environment, url, session);
    const feed = new Feed(environment, url, session);
    const lossyLinkTo = sockets && (() => sockets.lossyLink());
    this.setup = {
      environment,
      url,
      api,
      feed,
      session,
      game,
      viewVersion: viewVersionOf(game),
      lossyLinkTo,
    };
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
  queue(playlist: string, options: QueueOptions = {}): Promise<Room<Game>> {
    const { attributes, latencies } = options;
    return this.enter("/v1/tickets", { playlist, attributes, latencies }, options);
  }

  /** Opens a room that anybody can find in the room list, and enters it. */
  createRoom(playlist: string, options: RoomOptions = {}): Promise<Room<Game>> {
    const { attributes, latencies, title, bots } = options;
    return this.enter("/v1/rooms", { playlist, attributes, latencies, title, bots }, options);
  }

  joinRoom(roomId: string, options: SearchOptions = {}): Promise<Room<Game>> {
    return this.enter(`/v1/rooms/${encodeURIComponent(roomId)}/join`, {}, options);
  }

  /** Watches a public room, or that of the player's lobby. Resolves after the first snapshot. */
  async spectate(roomId: string): Promise<Room<Game>> {
    const route = await this.setup.api.call<Assignment>("POST", watchPath(roomId), { hedged: true });
    const room = new LiveRoom(this.setup, roomId, true);
    await room.join(route);
    return room;
  }

  listRooms(query: RoomQuery = {}): Promise<Page<PublicRoom>> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
    return this.setup.api.call("GET", `/v1/rooms?${new URLSearchParams(given).toString()}`);
  }

  /** The room in which this player still has a seat, as after a page refresh; else null. */
  async rejoin(): Promise<Room<Game> | null> {
    if (!this.signedIn) return null;
    if (this.liveRoom) return this.liveRoom;
    return (this.rejoining ??= this.findSeat().finally(() => (this.rejoining = undefined)));
  }

  async createLobby(rules: LobbyRules): Promise<Lobby<Game>> {
    return this.follow(await this.setup.api.create("/v1/lobbies", rules));
  }

  async joinLobby(code: string): Promise<Lobby<Game>> {
    return this.follow(await this.setup.api.create("/v1/lobbies/join", { code }));
  }

  /** The lobby of which this player is still a member, as after a page refresh; else null. */
  async currentLobby(): Promise<Lobby<Game> | null> {
    try {
      return this.follow(await this.setup.api.call("GET", LOBBY_PATH, { hedged: true }));
    } catch (error) {
      if (!this.signedIn || hasCode(error, "no_lobby")) return null;
      throw error;
    }
  }

  /** Joins a lobby's channel under this name, or without a lobby the shared channel. */
  chat(name: string, lobby?: Lobby<Game>): Chat {
    return new Chat(this.setup, lobby ? LOBBY_CHANNEL_PREFIX + lobby.view.id : SHARED_CHANNEL, name);
  }

  async ratings(): Promise<readonly Rating[]> {
    return (await this.setup.api.call<Page<Rating>>("GET", "/v1/me/ratings")).items;
  }

  /** The stored result of a room that this player was in. It can be asked for as soon as the room ends. */
  result(roomId: string): Promise<MatchResult> {
    const path = `/v1/rooms/${encodeURIComponent(roomId)}/result`;
    return this.setup.api.call("GET", path, { lagging: "result_not_found" });
  }

  private follow(view: LobbyView): Lobby<Game> {
    if (this.lobby?.view.id === view.id && !this.lobby.closed) return this.lobby;
    return (this.lobby = new Lobby(this.setup, view, () => this.rejoin()));
  }

  private async enter(path: string, request: object, options: QueueOptions): Promise<Room<Game>> {
    const { api, environment, viewVersion } = this.setup;
    const { signal, onProgress, onReadyCheck = (_, accept) => accept() } = options;
    const guarded =
      <Values extends unknown[]>(listener: (...values: Values) => void) =>
      (...values: Values): void => {
        try {
          listener(...values);
        } catch (error) {
          environment.reportError(error);
        }
      };
    const { assignment } = await findMatch(api, environment.clock, {
      path,
      body: { ...request, viewVersion },
      justLeftRoom: this.room !== undefined && !this.liveRoom,
      signal,
      onProgress: onProgress && guarded(onProgress),
      onReadyCheck: guarded(onReadyCheck),
    });
    const { roomId } = assignment ?? (await api.findRoom());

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

  private get liveRoom(): Room<Game> | undefined {
    return this.room?.status === "closed" || this.room?.result ? undefined : this.room;
  }

  private async findSeat(): Promise<Room<Game> | null> {
    const { api, session } = this.setup;
    const saved = session.room;
    try {
      const { roomId } = saved ?? (await api.findRoom());
      const room = new LiveRoom(this.setup, roomId);
      await room.join(saved && { url: saved.url, resume: saved.resume });
      return (this.room = room);
    } catch (error) {
      if (!this.signedIn || hasCode(error, "no_room", "rejoin_refused")) return null;
      if (!hasCode(error, "seat_gone", "room_closed")) throw error;
      // The saved room is forgotten by now, but the player may have a seat in a newer one.
      return saved && !session.room ? this.findSeat() : null;
    }
  }
}
