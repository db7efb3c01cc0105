import ipaddr from "ipaddr.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { BackgroundContext } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { Table } from "../store/table.js";
import { transact } from "../store/transaction.js";

const WINDOW_MS = 60_000;
/** The part of the limit that a replica grants before it asks the store, so that most callers never cost a write. */
const ADVANCE_SHARE = 0.01;
const CHUNK_SHARE = 0.05;
const STORE_RETRY_MS = 5000;
const MAX_CALLERS = 100_000;

/** How much of one caller's limit for this minute the replicas have taken between them. */
const windows = new Table<{ readonly taken: number; readonly endsAt: number }>({
  name: "rate-window",
  format: 1,
});

interface Share {
  endsAt: number;
  used: number;
  /** How much this replica has taken from the store. */
  granted: number;
  isExhausted: boolean;
  taking?: Promise<void>;
}

/**
 * A limit per caller and minute, across replicas. Each replica takes the limit from the store in chunks, so that
 * a request seldom waits for the store. While the store is down, each replica keeps the limit by itself.
 */
export class RateLimit {
  // Two generations, so that idle callers are forgotten without a sweep.
  private recent = new Map<string, Share>();
  private older = new Map<string, Share>();
  private recentSince = -Infinity;
  private storeRetryAt = -Infinity;

  constructor(
    private readonly context: BackgroundContext,
    /** What is counted, in the plural, as in "requests". It is also part of the store's key. */
    private readonly counted: string,
    private readonly perMinute: number,
  ) {}

  /** Rejects with `rate_limited`. */
  async spend(callerId: string): Promise<void> {
    const { clock } = this.context;
    const share = this.shareOf(callerId);
    while (share.used >= Math.max(share.granted, Math.floor(this.perMinute * ADVANCE_SHARE))) {
      const isStoreDown = clock.elapsed() < this.storeRetryAt;
      if (share.isExhausted || share.used >= this.perMinute) {
        const waitSeconds = Math.max(1, Math.ceil((share.endsAt - clock.now()) / 1000));
        const limit = `The limit is ${this.perMinute} ${this.counted} a minute.`;
        throw new MatchfleetError("rate_limited", limit, waitSeconds);
      }
      if (isStoreDown) break;
      await (share.taking ??= this.take(callerId, share));
    }
    share.used++;
  }

  private shareOf(callerId: string): Share {
    const { clock } = this.context;
    if (clock.elapsed() - this.recentSince >= WINDOW_MS || this.recent.size >= MAX_CALLERS) {
      [this.older, this.recent, this.recentSince] = [this.recent, new Map(), clock.elapsed()];
    }
    const now = clock.now();
    let share = this.recent.get(callerId) ?? this.older.get(callerId);
    if (!share || share.endsAt <= now)
      share = { endsAt: now + WINDOW_MS, used: 0, granted: 0, isExhausted: false };
    this.recent.set(callerId, share);
    return share;
  }

  /** Takes the next chunk, plus whatever was granted in advance or during an outage. */
  private async take(callerId: string, share: Share): Promise<void> {
    const { store, clock } = this.context;
    const id = `${this.counted}:${callerId}`;
    const wanted = share.used - share.granted + Math.ceil(this.perMinute * CHUNK_SHARE);
    try {
      const change = await transact(store, async (tx) => {
        const stored = await tx.get(windows, id);
        const now = clock.now();
        const { taken, endsAt } = stored && stored.endsAt > now ? stored : { ...share, taken: 0 };
        const got = Math.max(0, Math.min(wanted, this.perMinute - taken));
        if (got > 0) tx.put(windows, id, { taken: taken + got, endsAt }, Math.max(1, endsAt - now));
        return { endsAt, granted: share.granted + got, isExhausted: taken + got >= this.perMinute };
      });
      Object.assign(share, change);
    } catch (error) {
      this.storeRetryAt = clock.elapsed() + STORE_RETRY_MS;
      reportFailure(this.context, "limits", error);
    }
    share.taking = undefined;
  }
}

/** Who counts as one anonymous caller: an IPv4 address, or an IPv6 /64, since one household has all of that. */
export function networkOf(address: string | undefined): string {
  // Some proxies add the port, which differs with every connection.
  const bare = address?.replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  if (!bare || !ipaddr.isValid(bare)) return "unknown";
  const parsed = ipaddr.process(bare);
  return parsed instanceof ipaddr.IPv6
    ? `${parsed.toNormalizedString().split(":", 4).join(":")}::`
    : parsed.toString();
}
