import type { FeedMessage } from "../../protocol/feed.js";
import type { Channel } from "../../runtime/link/channel.js";
import type { Context } from "../context.js";
import { PlayerFeed } from "./player-feed.js";
import type { PlayerNotices } from "./player-notices.js";

const MAX_FEEDS_PER_PLAYER = 4;
const MAX_ANONYMOUS_FEEDS = 4096;

/** The players' sockets on one replica. At a limit the oldest goes, so idle ones cannot lock others out. */
export class Feeds {
  private readonly anonymous = new Set<PlayerFeed>();
  private readonly byPlayer = new Map<string, Set<PlayerFeed>>();
  private isStopped = false;

  constructor(
    private readonly context: Context,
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
