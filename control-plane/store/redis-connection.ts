import { Redis } from "ioredis";
import type { Logger } from "../../runtime/logger.js";
import type { RedisTarget } from "./redis-url.js";
import { StoreUnavailableError } from "./store.js";

const HEARTBEAT_MS = 1000;
const MAX_RETRY_DELAY_MS = 1000;

/** One connection that reopens itself for ever, and neither queues nor repeats a command. */
export class RedisConnection {
  readonly client: Redis;
  private readonly heartbeat: NodeJS.Timeout;
  private readonly firstAttempt: Promise<void>;
  private turn: Promise<void> | undefined;
  private trouble: string | null = null;
  private closed = false;

  constructor(
    private readonly target: RedisTarget,
    private readonly logger: Logger,
    timeoutMs: number,
  ) {
    const retryDelayMs = (attempt: number): number | null =>
      this.closed ? null : Math.min(attempt * 100, MAX_RETRY_DELAY_MS) * (0.5 + Math.random() / 2);
    this.client = new Redis({
      ...target.address,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
      commandTimeout: timeoutMs,
      socketTimeout: timeoutMs,
      connectTimeout: timeoutMs,
      sentinelCommandTimeout: timeoutMs,
      disconnectTimeout: 200,
      maintNotifications: "disabled",
      failoverDetector: true,
      retryStrategy: retryDelayMs,
      sentinelRetryStrategy: retryDelayMs,
      // A demoted primary stays up, and only a new connection finds its successor.
      reconnectOnError: (error) => error.message.includes("READONLY"),
    });
    this.client.on("error", (error: Error & { command?: { name: string } }) => {
      this.report(error);
      // ioredis would carry on in database 0.
      if (error.command?.name === "select") this.client.disconnect(true);
    });
    this.client.on("ready", () => {
      if (this.trouble !== null) logger.info({ redis: target.label }, "Redis is reachable again");
      this.trouble = null;
    });
    this.firstAttempt = new Promise((resolve) => {
      for (const event of ["ready", "error", "end"]) this.client.once(event, () => resolve());
      setTimeout(resolve, timeoutMs).unref();
    });
    // An unanswered ping trips the socket timeout, which is how an idle dead connection is found.
    this.heartbeat = setInterval(() => this.attempt((client) => client.ping()), HEARTBEAT_MS).unref();
  }

  async run<Reply>(command: (client: Redis) => Promise<Reply>): Promise<Reply> {
    await (this.turn ??= this.endOfTurn());
    if (this.closed) throw new StoreUnavailableError("The store is closed");
    if (this.client.status !== "ready") throw this.unavailable(this.trouble ?? "not connected");
    this.gatherWrites();
    try {
      return await command(this.client);
    } catch (error) {
      throw this.unavailable(this.describe(error));
    }
  }

  /** Sends a command that nobody waits for. If it fails, the connection starts afresh. */
  attempt(command: (client: Redis) => Promise<unknown>): void {
    if (this.client.status !== "ready") return;
    command(this.client).catch((error: unknown) => {
      this.report(error);
      if (!this.closed && this.client.status === "ready") this.client.disconnect(true);
    });
  }

  close(): void {
    this.closed = true;
    clearInterval(this.heartbeat);
    this.client.disconnect();
  }

  /** Comes after every socket that is ready has been read, so that their commands go together. */
  private async endOfTurn(): Promise<void> {
    await this.firstAttempt;
    await new Promise((resolve) => setImmediate(resolve));
    this.turn = undefined;
  }

  /** A turn's commands share one system call, which is most of what a command costs. */
  private gatherWrites(): void {
    const { stream } = this.client;
    if (stream.writableCorked > 0) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  private report(error: unknown): void {
    const cause = this.describe(error);
    if (this.closed || cause === this.trouble) return;
    // The rest of a handshake that was cut short fails too, and must not hide why.
    if (this.trouble !== null && cause.startsWith("Stream isn't writeable")) return;
    this.trouble = cause;
    this.logger.warn({ redis: this.target.label, cause }, "Redis is unavailable");
  }

  private unavailable(cause: string): StoreUnavailableError {
    return new StoreUnavailableError(`Redis at ${this.target.label} is unavailable: ${cause}`);
  }

  /** Only the message is kept: an ioredis error also carries its command's arguments. */
  private describe(error: unknown): string {
    if (error instanceof AggregateError) return this.describe(error.errors[0]);
    if (!(error instanceof Error)) return "unknown error";
    if (error.name === "MaxRetriesPerRequestError") return "the connection closed before the reply";
    const { password } = this.target.address;
    return password ? error.message.replaceAll(password, "***") : error.message;
  }
}
