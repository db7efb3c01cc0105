import { FEED_PATH, FEED_PING_MS, type FeedMessage, type FeedRequest } from "../../protocol/feed.js";
import type { Environment } from "../core/environment.js";
import { KeptSocket } from "./kept-socket.js";
import type { SavedSession } from "./saved-session.js";

/** After the refusal of a token that cannot be renewed, or was just renewed, asking again at once would not help. */
const REFUSED_RETRY_MS = 30_000;

/** The socket on which the control plane reaches this player. It is open while anything listens. */
export class Feed {
  private readonly listeners = new Set<(message: FeedMessage) => void>();
  private readonly socket: KeptSocket<FeedMessage, FeedRequest>;
  private token = "";
  /** How often the token was refused since a socket last worked. */
  private refusals = 0;

  constructor(
    environment: Environment,
    apiUrl: string,
    private readonly session: SavedSession,
  ) {
    this.socket = new KeptSocket(environment, session, {
      url: apiUrl + FEED_PATH,
      // Reconnect after one missed ping, to be back in time to answer the control plane's probes.
      silenceMs: 1.25 * FEED_PING_MS,
      greeting: (token = ""): FeedRequest => ({ type: "hello", token: (this.token = token) }),
      receive: (message: FeedMessage) => this.receive(message),
    });
  }

  /** Returns the way to stop. */
  listen(listener: (message: FeedMessage) => void): () => void {
    if (this.listeners.add(listener).size === 1) this.socket.open();
    return () => {
      if (this.listeners.delete(listener) && this.listeners.size === 0) this.socket.close();
    };
  }

  send(request: FeedRequest): void {
    this.socket.send(request);
  }

  /** For when another player has signed in. */
  restart(): void {
    if (this.listeners.size > 0) this.socket.reopen();
  }

  private receive(message: FeedMessage): void {
    if (message.type !== "error") {
      this.refusals = 0;
      this.socket.confirm();
    } else if (message.code === "unauthorized") {
      const mayPass = this.session.renew(this.token) && this.refusals++ === 0;
      this.socket.reopen(mayPass ? 0 : REFUSED_RETRY_MS);
    } else this.socket.reopen();
    for (const listener of this.listeners) listener(message);
  }
}
