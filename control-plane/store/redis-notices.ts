import type { Logger } from "../../runtime/logger.js";
import type { RedisConnection } from "./redis-connection.js";

interface Subscription {
  readonly listener: (message: string) => void;
}

/** Keeps a connection subscribed to the channels that have listeners, across reconnects. */
export class RedisNotices {
  private readonly channels = new Map<string, Set<Subscription>>();

  constructor(
    private readonly connection: RedisConnection,
    private readonly logger: Logger,
  ) {
    connection.client.on("ready", () => {
      if (this.channels.size > 0) connection.attempt((client) => client.subscribe(...this.channels.keys()));
    });
    connection.client.on("message", (channel: string, message: string) => this.deliver(channel, message));
  }

  subscribe(channel: string, listener: (message: string) => void): () => void {
    const subscription = { listener };
    const subscriptions = this.channels.get(channel) ?? new Set();
    if (subscriptions.size === 0) this.connection.attempt((client) => client.subscribe(channel));
    this.channels.set(channel, subscriptions.add(subscription));
    return () => {
      if (!subscriptions.delete(subscription) || subscriptions.size > 0) return;
      this.channels.delete(channel);
      this.connection.attempt((client) => client.unsubscribe(channel));
    };
  }

  close(): void {
    this.channels.clear();
    this.connection.close();
  }

  private deliver(channel: string, message: string): void {
    const subscriptions = this.channels.get(channel);
    // A copy, or a listener that subscribes again would hear this notice for ever.
    for (const subscription of Array.from(subscriptions ?? [])) {
      try {
        if (subscriptions?.has(subscription)) subscription.listener(message);
      } catch (err) {
        this.logger.error({ err }, "A notice's listener failed");
      }
    }
  }
}
