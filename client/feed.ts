import { FEED_PATH, FEED_PING_MS, type FeedMessage, type FeedRequest } from "../protocol/feed.js";
import type { Environment } from "./environment.js";
import { KeptSocket } from "./kept-socket.js";
import type { SavedSession } from "./saved-session.js";

/** After a refusal, such as of an expired token, asking again at once would not help. */
const REFUSED_RETRY_MS = 30_000;

/** The socket on which the control plane reaches this player. It is open while anything listens. */
export class Feed {
  private readonly listeners = new Set<(message: FeedMessage) => void>();
  private readonly socket: KeptSocket<FeedMessage, FeedRequest>;

  constructor(environment: Environment, apiUrl: string, session: SavedSession) {
    this.socket = new KeptSocket(environment, {
      url: apiUrl + FEED_PATH,
      // One missed ping is enough: a witness must be back before the control plane stops waiting for it.
      silenceMs: 1.25 * FEED_PING_MS,
      greeting: (): FeedRequest => ({ type: "hello", token: session.token ?? "" }),
      receive: (message: FeedMessage) => {
        if (message.type === "error")
          return this.socket.reopen(message.code === "unauthorized" ? REFUSED_RETRY_MS : 0);
        this.socket.confirm();
        for (const listener of this.listeners) listener(message);
      },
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
}
