import type { CancelTimer } from "../protocol/clock.js";
import { FEED_PATH, FEED_PING_MS, type FeedMessage, type FeedRequest } from "../protocol/feed.js";
import type { Environment, TextSocket } from "./environment.js";
import type { SavedSession } from "./saved-session.js";
import { backoffMs } from "./waiting.js";

const OPEN_TIMEOUT_MS = 2000;
const SILENCE_MS = 2.5 * FEED_PING_MS;
/** After a refusal, such as of an expired token, asking again at once would not help. */
const REFUSED_RETRY_MS = 30_000;

/** The socket on which the control plane reaches this player. It is open while anything listens. */
export class Feed {
  private readonly listeners = new Set<(message: FeedMessage) => void>();
  private socket: TextSocket | undefined;
  private isReady = false;
  private failures = 0;
  private cancelTimer: CancelTimer = () => {};

  constructor(
    private readonly environment: Environment,
    private readonly apiUrl: string,
    private readonly session: SavedSession,
  ) {}

  /** Returns the way to stop. */
  listen(listener: (message: FeedMessage) => void): () => void {
    if (this.listeners.add(listener).size === 1) this.open();
    return () => {
      if (this.listeners.delete(listener) && this.listeners.size === 0) this.close();
    };
  }

  send(request: FeedRequest): void {
    if (this.isReady) this.socket?.send(JSON.stringify(request));
  }

  private open(): void {
    const socket = this.environment.openTextSocket(this.apiUrl.replace(/^http/i, "ws") + FEED_PATH, {
      onOpen: () => socket.send(JSON.stringify({ type: "hello", token: this.session.token ?? "" })),
      onMessage: (text) => socket === this.socket && this.receive(text),
      onClose: () => socket === this.socket && this.reopen(),
    });
    this.socket = socket;
    this.expectWithin(OPEN_TIMEOUT_MS * Math.min(1 + this.failures, 4));
  }

  private receive(text: string): void {
    let message: FeedMessage;
    try {
      message = JSON.parse(text) as FeedMessage;
      if (message.type === "error")
        return this.reopen(message.code === "unauthorized" ? REFUSED_RETRY_MS : 0);
    } catch {
      return this.reopen();
    }
    this.isReady = true;
    this.failures = 0;
    this.expectWithin(SILENCE_MS);
    for (const listener of this.listeners) listener(message);
  }

  private expectWithin(limitMs: number): void {
    this.cancelTimer();
    this.cancelTimer = this.environment.clock.after(limitMs, () => this.reopen());
  }

  private reopen(atLeastMs = 0): void {
    const { clock, random } = this.environment;
    this.close();
    this.cancelTimer = clock.after(atLeastMs + backoffMs(this.failures++, random), () => this.open());
  }

  private close(): void {
    const { socket } = this;
    this.socket = undefined;
    this.isReady = false;
    this.cancelTimer();
    socket?.close();
  }
}
