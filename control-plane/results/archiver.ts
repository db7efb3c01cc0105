import { ArchiveUnavailableError } from "../archive/database.js";
import type { ArchiveContext } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { StoreUnavailableError } from "../store/store.js";
import { transact } from "../store/transaction.js";
import { refreshCopies } from "./copies.js";
import { post, ratingKeysOf } from "./ledger.js";
import { OUTBOX, outbox, type OutboxEntry } from "./outbox.js";
import { renewRatings } from "./rating-rows.js";
import { publishResult } from "./result.js";

export const ENTRIES_PER_BATCH = 100;
export const RETRY_REFUSED_MS = 30_000;

/** Empties the outbox into the archive. */
export class Archiver {
  /** When the archive refused each entry. Those must not hold up the ones behind them. */
  private readonly refusedAt = new Map<string, number>();

  constructor(private readonly context: ArchiveContext) {}

  /** True if there may be more. */
  async pass(): Promise<boolean> {
    const { context, refusedAt } = this;
    const now = context.clock.elapsed();
    for (const [id, at] of refusedAt) if (now - at >= RETRY_REFUSED_MS) refusedAt.delete(id);
    const front = await transact(context.store, (tx) =>
      tx.peekIndex(outbox, OUTBOX, ENTRIES_PER_BATCH + refusedAt.size),
    );
    const entries = front.filter(({ id }) => !refusedAt.has(id));
    if (entries.length === 0 || (await this.tryToSend(entries))) return entries.length >= ENTRIES_PER_BATCH;
    for (const entry of entries) if (!(await this.tryToSend([entry]))) refusedAt.set(entry.id, now);
    return true;
  }

  /** False if the entries are at fault. An outage throws. */
  private async tryToSend(entries: readonly OutboxEntry[]): Promise<boolean> {
    const { context } = this;
    const postings = entries.filter((entry) => entry.kind === "result");
    const guests = entries.filter((entry) => entry.kind === "guest");
    try {
      await context.archive.inLedger(async (sql) => {
        await post(context, sql, postings);
        await renewRatings(context, sql, guests);
      });
    } catch (error) {
      if (error instanceof ArchiveUnavailableError || error instanceof StoreUnavailableError) throw error;
      reportFailure(context, "archive", error);
      return false;
    }
    const roomIds = postings.map(({ id }) => id);
    await refreshCopies(context, ratingKeysOf(postings), roomIds, async (tx) => {
      const waiting = await tx.getMany(
        outbox,
        entries.map(({ id }) => id),
      );
      // Another replica has been here, or a guest has been renewed once more.
      for (const entry of entries.filter(
        ({ queuedAt }, position) => waiting[position]?.queuedAt === queuedAt,
      )) {
        tx.delete(outbox, entry.id);
        if (entry.kind === "result" && entry.supplied)
          publishResult(context, tx, entry.id, context.clock.now());
      }
    });
    return true;
  }
}
