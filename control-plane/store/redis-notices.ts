import type { Logger } from "../../runtime/logger.js";
import type { RedisConnection } from "./redis-connection.js";

const ASK_AGAIN_MS = 2000;

interface Subscription {
  readonly listener: (message: string) => void;
  readonly onLive: (() => void) | undefined;
}

interface Audience {
  readonly subscriptions: Set<Subscription>;
  /** Redis has confirmed the channel on the present connection. */
  isLive: boolean;
}

/** Keeps a connection subscribed to the channels that have listeners, across reconnects. */
export class RedisNotices {
  private readonly channels = new Map<string, Audience>();
  /** For channels that Redis denied, in case its ACL is mended. */
  private readonly retries = setInterval(() => this.askForMissing(), ASK_AGAIN_MS).unref();

  constructor(
    private readonly connection: RedisConnection,
    private readonly logger: Logger,
  ) {
    connection.client.on("ready", () => this.askForMissing());
    connection.client.on("close", () => this.channels.forEach((audience) => (audience.isLive = false)));
    connection.client.on("message", (channel: string, message: string) =>
      this.tell(this.channels.get(channel), ({ listener }) => listener(message)),
    );
  }

  subscribe(channel: string, listener: (message: string) => void, onLive?: () => void): () => void {
    const subscription = { listener, onLive };
    const audience = this.channels.get(channel) ?? { subscriptions: new Set(), isLive: false };
    const { subscriptions } = audience;
    if (subscriptions.size === 0) this.ask(channel, audience);
    subscriptions.add(subscription);
    this.channels.set(channel, audience);
    if (audience.isLive && onLive) queueMicrotask(() => subscriptions.has(subscription) && onLive());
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
    for (const [channel, audience] of this.channels) if (!audience.isLive) this.ask(channel, audience);
  }

  private ask(channel: string, audience: Audience): void {
    this.connection.attempt(async (client) => {
      await client.subscribe(channel);
      if (audience.isLive) return;
      audience.isLive = true;
      this.tell(audience, ({ onLive }) => onLive?.());
    });
  }

  private tell(audience: Audience | undefined, call: (subscription: Subscription) => void): void {
    // A copy, or a listener that subscribes again would hear this notice for ever.
    for (const subscription of Array.from(audience?.subscriptions ?? [])) {
      try {
        if (audience?.subscriptions.has(subscription)) call(subscription);
      } catch (err) {
        this.logger.error({ err }, "A notice's listener failed");
      }
    }
  }
}
