import { checkContract, viewVersionOf } from "../protocol/codec/index.js";
import type { GameContract } from "../protocol/game.js";
import type { LobbyRules, LobbyView } from "../protocol/lobby.js";
import type { Ended } from "../protocol/messages.js";
import type {
  Assignment,
  Guest,
  JoinRequest,
  Leaderboard,
  MatchHistory,
  OwnRoom,
  Page,
  PlayerChoices,
  PublicRoom,
  Rating,
  RatingChange,
  RoomRequest,
  Ticket,
} from "../protocol/rest.js";
import { Api, hasCode } from "./api/api.js";
import { Feed } from "./api/feed.js";
import { Latencies } from "./api/latencies.js";
import { SavedSession, StudioToken, type SessionStorage, type TokenOption } from "./api/saved-session.js";
import { Chat, type ChatSetup } from "./chat.js";
import { resultPath, watchPath } from "./connection/seat-finder.js";
import type { Environment } from "./core/environment.js";
import { settled } from "./core/waiting.js";
import { Lobby, LOBBY_PATH } from "./lobby.js";
import { PlayerSeat, type Preferences, type QueueOptions, type SearchOptions } from "./player-seat.js";
import { ClientRoom, type RoomSetup } from "./room/client-room.js";
import type { Room } from "./room/room.js";
import type { Transport } from "./room/transport.js";

export type RoomOptions = SearchOptions & Omit<RoomRequest, "playlist" | "viewVersion">;

export type JoinOptions = SearchOptions & Omit<JoinRequest, "viewVersion">;

export interface PageQuery {
  /** The `next` of the page before. */
  readonly after?: string | null;
  readonly limit?: number;
}

export interface MatchResult extends Omit<Ended, "type"> {
  readonly roomId: string;
  readonly playlist: string;
  readonly recordedAt: string;
  /** Why, for an outcome that the game did not choose. */
  readonly reason: string | null;
  readonly ticks: number;
  readonly players: readonly {
    readonly playerId: string;
    /** In a fleet with an archive. */
    readonly name?: string;
    readonly team: number;
    readonly abandoned: boolean;
  }[];
  /** Present if it changed any. */
  readonly ratings?: readonly RatingChange[];
  /** Absent if an older control plane recorded it. */
  readonly history?: MatchHistory;
}

export interface PlayedMatch extends MatchResult {
  /** Which of its `players` this player is. */
  readonly playerId: string;
}

export interface MatchfleetOptions<Game extends GameContract = GameContract> {
  /** The control plane. */
  readonly url: string;
  readonly game: Game;
  /** The studio's own JWT for this player, instead of a guest's. A function is asked again when the fleet refuses its token. */
  readonly token?: TokenOption;
  /** Where the guest and the seat outlive a page refresh. In a browser, `sessionStorage` by default. */
  readonly storage?: SessionStorage;
  /** `udp()` from `matchfleet/udp`, in Node. By default, rooms are played over WebSocket. */
  readonly transport?: Transport;
  /** While nothing changes, get only a few snapshots a second. `room.tick` then advances in jumps. */
  readonly quietSnapshots?: boolean;
}

/** One player's client, in any environment. */
export class FleetClient<Game extends GameContract = GameContract> {
  private readonly setup: RoomSetup<Game> & ChatSetup;
  private lobby: Lobby<Game> | undefined;
  private readonly seat: PlayerSeat<Game>;
  private signingIn: { readonly name: string; readonly guest: Promise<Guest> } | undefined;

  constructor(options: MatchfleetOptions<Game>, environment: Environment) {
    const { game, token, storage, transport } = options;
    checkContract(game);
    if (!/^https?:\/\/[^/]/i.test(options.url)) {
      throw new TypeError(`url must start with http:// or https://, not "${options.url}"`);
    }
    if (transport !== undefined && typeof transport !== "function") {
      throw new TypeError(`transport must be udp() from "matchfleet/udp", not ${JSON.stringify(transport)}`);
    }
    if (token !== undefined && token !== null && typeof token !== "string" && typeof token !== "function") {
      throw new TypeError("token must be text, or a function that gives it");
    }
    const sockets = transport?.(environment);
    if (sockets) environment = { ...environment, openSocket: (...target) => sockets.open(...target) };
    const url = options.url.replace(/\/+$/, "");
    const studio =
      token === undefined || token === null ? undefined : new StudioToken(environment.clock, token);
    const session = new SavedSession(storage, `matchfleet:${game.name}:${url}`, studio);
    const api = new Api(environment, url, session);
    const feed = new Feed(environment, url, session);
    const lossyLinkTo = sockets && (() => sockets.lossyLink());
    this.setup = {
      environment,
      url,
      api,
      feed,
      latencies: new Latencies(environment, api),
      session,
      game,
      viewVersion: viewVersionOf(game),
      quietSnapshots: options.quietSnapshots ? true : undefined,
      lossyLinkTo,
      notePass: sockets && ((hostUrl, pass) => sockets.notePass(hostUrl, pass)),
    };
    this.seat = new PlayerSeat(this.setup);
  }

  get signedIn(): boolean {
    return this.setup.session.signedIn;
  }

  /** Makes a new guest. A saved guest who gives another name keeps their id, and so their ratings. */
  signInAsGuest(name: string): Promise<Guest> {
    const earlier = this.signingIn;
    if (earlier?.name === name) return earlier.guest;
    const guest: Promise<Guest> = settled(earlier?.guest)
      .then(() => this.requestGuest(name))
      .finally(() => {
        if (this.signingIn?.guest === guest) this.signingIn = undefined;
      });
    this.signingIn = { name, guest };
    return guest;
  }

  /** Finds a match, and resolves after its first snapshot. */
  queue(playlist: string, options: QueueOptions = {}): Promise<Room<Game>> {
    const { key, attributes, latencies, data, roles, avoid } = options;
    return this.seat.enter(
      "/v1/tickets",
      { playlist, key, attributes, latencies, data, roles, avoid },
      options,
    );
  }

  /** Opens a room that anybody can find in the room list, and enters it. */
  createRoom(playlist: string, options: RoomOptions = {}): Promise<Room<Game>> {
    const { attributes, latencies, data, roles, title, bots } = options;
    return this.seat.enter(
      "/v1/rooms",
      { playlist, attributes, latencies, data, roles, title, bots },
      options,
    );
  }

  joinRoom(roomId: string, options: JoinOptions = {}): Promise<Room<Game>> {
    const { data, roles } = options;
    return this.seat.enter(`/v1/rooms/${encodeURIComponent(roomId)}/join`, { data, roles }, options);
  }

  /** Watches a public room, or that of the player's lobby. Resolves after the first snapshot. */
  async spectate(roomId: string): Promise<Room<Game>> {
    const route = await this.setup.api.call<Assignment>("POST", watchPath(roomId), { hedged: true });
    const room = new ClientRoom(this.setup, roomId, true);
    await room.join(route);
    return room;
  }

  listRooms(query: PageQuery = {}): Promise<Page<PublicRoom>> {
    return this.readPage("/v1/rooms", query);
  }

  /** The room in which this player still has a seat, as after a page refresh; else null. */
  rejoin(): Promise<Room<Game> | null> {
    return this.seat.rejoin();
  }

  /** The rooms that keep a seat for this player, asleep or awake. Those where it is their turn come first. */
  async myRooms(): Promise<readonly OwnRoom[]> {
    return (await this.setup.api.call<Page<OwnRoom>>("GET", "/v1/me/rooms")).items;
  }

  /** Enters one of `myRooms`, and wakes it if need be. It disconnects from the one before. */
  enterRoom(roomId: string): Promise<Room<Game>> {
    return this.seat.enterRoom(roomId);
  }

  /**
   * Gives up the player's seat, if they have one, or that in one of `myRooms`. It needs no `Room`, so it works for a
   * client that cannot rejoin.
   */
  leaveRoom(roomId?: string): Promise<void> {
    // A click handler is passed an event.
    return this.seat.leave(typeof roomId === "string" ? roomId : undefined);
  }

  /** The ticket of a search that still runs, as after a page refresh; else null. A lobby follows its own search. */
  findSearch(): Promise<Ticket | null> {
    return this.seat.findSearch();
  }

  /** Takes up that search, and goes on as `queue` does. Null if there is none. */
  resumeSearch(
    options: Omit<QueueOptions, keyof (Preferences & PlayerChoices) | "key"> = {},
  ): Promise<Room<Game> | null> {
    return this.seat.resumeSearch(options);
  }

  /** Withdraws the player's search, if there is one. A call that waits for it rejects with `ticket_cancelled`. */
  cancelSearch(): Promise<void> {
    return this.seat.cancelSearch();
  }

  async createLobby(options: LobbyRules & PlayerChoices): Promise<Lobby<Game>> {
    return this.follow(await this.setup.api.create("/v1/lobbies", options), true);
  }

  async joinLobby(code: string, { data, roles, avoid }: PlayerChoices = {}): Promise<Lobby<Game>> {
    return this.follow(await this.setup.api.create("/v1/lobbies/join", { code, data, roles, avoid }), true);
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
    return new Chat(this.setup, lobby?.view.id, name);
  }

  async ratings(): Promise<readonly Rating[]> {
    return (await this.setup.api.call<Page<Rating>>("GET", "/v1/me/ratings")).items;
  }

  /** The stored result of a room that this player was in. It can be asked for as soon as the room ends. */
  result(roomId: string): Promise<MatchResult> {
    return this.setup.api.call("GET", resultPath(roomId), { lagging: "result_not_found" });
  }

  /** The results of this player's matches, newest first. It needs a fleet with an archive, as `leaderboard` does. */
  matches(query: PageQuery = {}): Promise<Page<PlayedMatch>> {
    return this.readPage("/v1/me/matches", query);
  }

  /** A rated playlist's players, best first, and this player's own place. */
  leaderboard(playlist: string, query: PageQuery = {}): Promise<Leaderboard> {
    return this.readPage(`/v1/leaderboards/${encodeURIComponent(playlist)}`, query);
  }

  private readPage<Reply>(path: string, query: PageQuery): Promise<Reply> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
    const pairs = given.map((pair) => pair.map(encodeURIComponent).join("="));
    return this.setup.api.call("GET", `${path}?${pairs.join("&")}`);
  }

  private follow(view: LobbyView, isNew = false): Lobby<Game> {
    if (this.lobby?.view.id === view.id && !this.lobby.closed) return this.lobby;
    return (this.lobby = new Lobby(this.setup, view, () => this.rejoin(), isNew));
  }

  private async requestGuest(name: string): Promise<Guest> {
    const { api, feed, session } = this.setup;
    const isRenaming = session.guest !== null && session.guestName !== name;
    const { playerId, token } = await api.call<Guest>("POST", "/v1/guests", {
      body: { name },
      anonymous: !isRenaming,
    });
    const isSamePlayer = session.guest?.playerId === playerId;
    session.saveGuest({ playerId, token });
    if (!isSamePlayer) feed.restart();
    return { playerId, token };
  }
}
