import type { Logger } from "../../runtime/logger.js";
import type { RedisConnection } from "./redis-connection.js";

const ASK_AGAIN_MS = 2000;

interface Subscription {
  readonly listener: (message: string) => void;
  readonly onLive: (() => void) | undefined;
}

interface ChannelState {
  readonly subscriptions: Set<Subscription>;
  /** Redis has confirmed the channel on the present connection. */
  isLive: boolean;
}

/** Keeps a connection subscribed to the channels that have listeners, across reconnects. */
export class RedisNotices {
  private readonly channels = new Map<string, ChannelState>();
  /** For channels that Redis denied, in case its ACL is mended. */
  private readonly retries = setInterval(() => this.askForMissing(), ASK_AGAIN_MS).unref();

  constructor(
    private readonly connection: RedisConnection,
    private readonly logger: Logger,
  ) {
    connection.client.on("ready", () => this.askForMissing());
    connection.client.on("close", () => this.channels.forEach((state) => (state.isLive = false)));
    connection.client.on("message", (channel: string, message: string) =>
      this.tell(this.channels.get(channel), ({ listener }) => listener(message)),
    );
  }

  subscribe(channel: string, listener: (message: string) => void, onLive?: () => void): () => void {
    const subscription = { listener, onLive };
    const state = this.channels.get(channel) ?? { subscriptions: new Set(), isLive: false };
    const { subscriptions } = state;
    if (subscriptions.size === 0) this.ask(channel, state);
    subscriptions.add(subscription);
    this.channels.set(channel, state);
    if (state.isLive && onLive) queueMicrotask(() => subscriptions.has(subscription) && onLive());
    return () => {
      if (!subscriptions.delete(subscription) || subscriptions.size > 0) return;
      this.channels.delete(channel);
      this.connection.attempt((client) => client.unsubscribe(channel));
    };
  }

  close(): void {
    clearInterval(this.retries);
    this.channels.clear();
    this.connection.close();
  }

  private askForMissing(): void {
    for (const [channel, state] of this.channels) if (!state.isLive) this.ask(channel, state);
  }

  private ask(channel: string, state: ChannelState): void {
    this.connection.attempt(async (client) => {
      await client.subscribe(channel);
      if (state.isLive) return;
      state.isLive = true;
      this.tell(state, ({ onLive }) => onLive?.());
    });
  }

  private tell(state: ChannelState | undefined, call: (subscription: Subscription) => void): void {
    // A copy, or a listener that subscribes again would hear this notice for ever.
    for (const subscription of Array.from(state?.subscriptions ?? [])) {
      try {
        if (state?.subscriptions.has(subscription)) call(subscription);
      } catch (err) {
        this.logger.error({ err }, "A notice's listener failed");
      }
    }
  }
}
