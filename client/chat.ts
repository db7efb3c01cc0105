import {
  CHAT_PATH,
  CHAT_SUBPROTOCOL,
  LOBBY_CHANNEL_PREFIX,
  SHARED_CHANNEL,
  TOKEN_SUBPROTOCOL_PREFIX,
  type ChatLine,
  type ChatReply,
  type ChatRequest,
} from "../protocol/chat.js";
import { every, type CancelTimer } from "../protocol/clock.js";
import { MatchfleetError } from "../protocol/errors.js";
import { FEED_PING_MS } from "../protocol/feed.js";
import type { LobbyView } from "../protocol/lobby.js";
import { asMatchfleetError, hasCode, isSignedOut, type Api } from "./api/api.js";
import { KeptSocket } from "./api/kept-socket.js";
import type { SavedSession } from "./api/saved-session.js";
import { newAbortController } from "./core/abort.js";
import { Emitter } from "./core/emitter.js";
import type { Environment } from "./core/environment.js";
import { LOBBY_PATH } from "./lobby.js";

export interface ChatEvents {
  line: ChatLine;
  /** The echo of a ping, also of one that the SDK sent by itself. */
  pong: { readonly sentAtUnixMs: string };
  /** Read `actorId` to see whether it is joined. */
  status: undefined;
  /** A name or a line was refused; or the player was, which closes the chat. */
  error: MatchfleetError;
}

export interface ChatSetup {
  readonly environment: Environment;
  readonly url: string;
  readonly api: Api;
  readonly session: SavedSession;
}

/** One channel. It joins again after a drop; lines said meanwhile are missed. */
export class Chat {
  /** The sender's id on this player's own lines. Null while not joined, and new after each drop. */
  actorId: string | null = null;
  private readonly events: Emitter<ChatEvents>;
  private readonly socket: KeptSocket<ChatReply, ChatRequest>;
  private readonly stopPinging: CancelTimer;
  private readonly closing = newAbortController();
  private isChecking = false;

  /** Without a lobby, it joins the shared channel. */
  constructor(
    private readonly setup: ChatSetup,
    private readonly lobbyId: string | undefined,
    name: string,
  ) {
    const { environment, url, session } = setup;
    const channel = lobbyId === undefined ? SHARED_CHANNEL : LOBBY_CHANNEL_PREFIX + lobbyId;
    this.events = new Emitter(environment.reportError);
    this.events.release();
    this.socket = new KeptSocket(environment, session, {
      url: `${url}${CHAT_PATH}?channel=${channel}`,
      silenceMs: 2.5 * FEED_PING_MS,
      subprotocols: (token) => (token ? [CHAT_SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX + token] : []),
      greeting: (): ChatRequest => ({ type: "JoinReq", name }),
      receive: (reply: ChatReply) => this.receive(reply),
      lost: () => (this.actorId === null ? void this.checkAccess() : this.joinedAs(null)),
    });
    this.socket.open();
    this.stopPinging = every(environment.clock, FEED_PING_MS, () => this.ping());
  }

  /** Returns a function that unsubscribes. */
  on<Name extends keyof ChatEvents>(name: Name, listener: (value: ChatEvents[Name]) => void): () => void {
    return this.events.on(name, listener);
  }

  /** False, with nothing sent, while not joined. A line that was posted comes back as a `line`. */
  send(text: string): boolean {
    this.socket.send({ type: "ChatMsg", text });
    return this.socket.isReady;
  }

  /** Does nothing while not joined. */
  ping(sentAtUnixMs = `${this.setup.environment.clock.now()}`): void {
    this.socket.send({ type: "PingReq", sentAtUnixMs });
  }

  close(): void {
    this.closing.abort();
    this.stopPinging();
    this.socket.close();
    this.joinedAs(null);
  }

  private receive(reply: ChatReply): void {
    if (reply.type === "ErrorRes") {
      const isNameRefused = !this.actorId && reply.code === "invalid_request";
      if (isNameRefused || reply.code === "forbidden") this.close();
      return this.events.emit("error", new MatchfleetError(reply.code, reply.message));
    }
    this.socket.confirm();
    if (reply.type === "JoinRes") this.joinedAs(reply.actorId);
    if (reply.type === "PingRes") this.events.emit("pong", reply);
    if (reply.type === "ChatNotify") this.events.emit("line", reply);
  }

  /** A browser does not say why a socket was refused, so a REST call finds out, and renews an expired token. */
  private async checkAccess(): Promise<void> {
    const { lobbyId } = this;
    const { api, session } = this.setup;
    const { signal } = this.closing;
    if (this.isChecking) return;
    this.isChecking = true;
    try {
      const path = lobbyId === undefined ? "/v1/me/ratings" : LOBBY_PATH;
      const { id } = await api.callOnce<Partial<LobbyView>>("GET", path, { signal });
      if (id !== lobbyId) throw new MatchfleetError("no_lobby", "You are in another lobby now.");
    } catch (error) {
      // The shared channel may take a caller who has no token at all.
      const isRefused = isSignedOut(error)
        ? session.signedIn || lobbyId !== undefined
        : hasCode(error, "no_lobby");
      if (!isRefused || signal.aborted) return;
      this.close();
      this.events.emit("error", asMatchfleetError(error));
    } finally {
      this.isChecking = false;
    }
  }

  private joinedAs(actorId: string | null): void {
    if (actorId === this.actorId) return;
    this.actorId = actorId;
    this.events.emit("status", undefined);
  }
}
