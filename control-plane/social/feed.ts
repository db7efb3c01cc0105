import { Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { every, type CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError, type ApiErrorCode } from "../../protocol/errors.js";
import { FEED_PING_MS, type FeedMessage, type FeedRequest } from "../../protocol/feed.js";
import type { Channel } from "../../runtime/link/channel.js";
import { Id } from "../../runtime/link/room-status.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import type { Context, Player } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import type { PlayerNotices } from "../core/player-notices.js";
import type { TicketContext } from "../matchmaking/tickets.js";
import { confirmHeard } from "../recovery/silence.js";
import { FeedUpdates } from "./feed-updates.js";

const MAX_FEEDS_PER_PLAYER = 4;
const MAX_ANONYMOUS_FEEDS = 4096;
const HELLO_MS = 10_000;
const MAX_REQUESTS_PER_PING = 100;
const REQUEST_RATE = { burst: MAX_REQUESTS_PER_PING, intervalMs: FEED_PING_MS / MAX_REQUESTS_PER_PING };

type FeedContext = TicketContext & Pick<Context, "authenticate">;

const Request = Type.Union([
  Type.Object({ type: Type.Literal("hello"), token: Type.String() }),
  Type.Object({ type: Type.Literal("heard"), roomId: Id }),
]);

/** The players' event sockets on one replica. At a limit the oldest is closed, so idle ones cannot lock others out. */
export class Feeds {
  private readonly anonymous = new Set<PlayerFeed>();
  private readonly byPlayer = new Map<string, Set<PlayerFeed>>();
  private isStopped = false;

  constructor(
    private readonly context: FeedContext,
    private readonly notices: PlayerNotices,
  ) {}

  accept(channel: Channel<unknown, FeedMessage>): void {
    if (this.isStopped) return channel.close();
    const watcher = {
      signedIn: (feed: PlayerFeed): void => this.signedIn(feed),
      closed: (feed: PlayerFeed): void => this.closed(feed),
    };
    this.context.metrics.feeds.inc();
    limit(
      this.anonymous.add(new PlayerFeed(this.context, this.notices, channel, watcher)),
      MAX_ANONYMOUS_FEEDS,
    );
  }

  stop(): void {
    this.isStopped = true;
    for (const feeds of [this.anonymous, ...this.byPlayer.values()]) {
      for (const feed of feeds) feed.refuse("unavailable", "This replica is stopping; connect again.");
    }
  }

  private signedIn(feed: PlayerFeed): void {
    const playerId = feed.player?.id ?? "";
    const feeds = this.byPlayer.get(playerId) ?? new Set();
    this.anonymous.delete(feed);
    this.byPlayer.set(playerId, feeds.add(feed));
    limit(feeds, MAX_FEEDS_PER_PLAYER);
  }

  private closed(feed: PlayerFeed): void {
    const playerId = feed.player?.id ?? "";
    const feeds = this.byPlayer.get(playerId);
    this.context.metrics.feeds.dec();
    this.anonymous.delete(feed);
    if (feeds?.delete(feed) && feeds.size === 0) this.byPlayer.delete(playerId);
  }
}

function limit(feeds: ReadonlySet<PlayerFeed>, most: number): void {
  const [oldest] = feeds;
  if (feeds.size > most) oldest?.refuse("rate_limited", `More than ${most} such sockets are open.`);
}

/** One player's socket. */
class PlayerFeed {
  player: Player | undefined;
  private readonly cleanUps = new Set<CancelTimer>();
  private readonly requests = new TokenBucket();
  private updates: FeedUpdates | undefined;
  private isGreeted = false;
  private isOpen = true;

  constructor(
    private readonly context: FeedContext,
    private readonly notices: PlayerNotices,
    private readonly channel: Channel<unknown, FeedMessage>,
    private readonly watcher: { signedIn(feed: PlayerFeed): void; closed(feed: PlayerFeed): void },
  ) {
    const { clock } = context;
    this.cleanUps.add(
      clock.after(
        HELLO_MS,
        () => this.player ?? this.refuse("unauthorized", `No hello came in ${HELLO_MS} ms.`),
      ),
    );
    channel.listen({ message: (request) => this.receive(request), closed: () => this.close() });
  }

  refuse(code: ApiErrorCode, message: string): void {
    this.channel.send({ type: "error", code, message });
    this.close();
  }

  private close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    for (const cleanUp of this.cleanUps) cleanUp();
    this.channel.close();
    this.watcher.closed(this);
  }

  private receive(message: unknown): void {
    if (!this.isOpen) return;
    if (this.requests.take(REQUEST_RATE, this.context.clock.elapsed()) > 0) {
      return this.refuse(
        "rate_limited",
        `The limit is ${MAX_REQUESTS_PER_PING} messages in ${FEED_PING_MS} ms.`,
      );
    }
    if (!Value.Check(Request, message))
      return this.refuse("invalid_request", "This is neither a hello nor a heard.");
    const request: FeedRequest = message;
    if (request.type === "hello" && !this.isGreeted) return void this.greet(request.token);
    if (request.type === "hello" || !this.player) {
      return this.refuse("invalid_request", "Send one hello, and wait for `ready`.");
    }
    confirmHeard(this.context, this.player.id, request.roomId).catch((error: unknown) => {
      reportFailure(this.context, "feed", error);
      this.updates?.refresh();
    });
  }

  private async greet(token: string): Promise<void> {
    this.isGreeted = true;
    try {
      this.player = await this.context.authenticate(token);
    } catch (error) {
      const isRefusal = error instanceof MatchfleetError && error.code === "unauthorized";
      return isRefusal
        ? this.refuse("unauthorized", error.message)
        : this.refuse("unavailable", "Try again.");
    }
    if (!this.isOpen) return;
    const updates = new FeedUpdates(this.context, this.player.id, (message) => this.channel.send(message));
    this.updates = updates;
    this.cleanUps.add(this.notices.listen(this.player.id, () => updates.refresh())).add(() => updates.stop());
    this.cleanUps.add(every(this.context.clock, FEED_PING_MS, () => this.channel.send({ type: "ping" })));
    this.channel.send({ type: "ready" });
    this.watcher.signedIn(this);
    updates.refresh();
  }
}
