import type { ArchiveContext } from "../core/context.js";
import { membersOf, transact } from "../store/transaction.js";
import { ENTRIES_PER_BATCH } from "./archiver.js";
import { refreshCopies, takeInCopies } from "./copies.js";
import { post, ratingKeysOf } from "./ledger.js";
import { ratings } from "./ratings.js";
import { ARCHIVED_TIMES, results, STORED_TIMES } from "./result.js";

/**
 * Moves into the archive what Redis holds from before there was one, or from replicas that have none yet. Each step
 * writes the archive first and is safe to repeat, so a replica may die anywhere.
 */
export class CarryOver {
  /** Null at the end. Each replica walks the ratings anew, since a cursor does not outlast a restart of Redis. */
  private cursor: string | null | undefined;

  constructor(private readonly context: ArchiveContext) {}

  /** True if there may be more. */
  async pass(): Promise<boolean> {
    const { context, cursor } = this;
    if (cursor !== null) {
      // After an error, too, the walk starts again.
      this.cursor = undefined;
      this.cursor = await carryRatings(context, cursor);
    }
    return (await carryResults(context)) || this.cursor !== null;
  }
}

async function carryRatings(context: ArchiveContext, cursor: string | undefined): Promise<string | null> {
  const { keys, next } = await context.store.scan(ratings.key(""), cursor);
  const found = [...new Set(keys)]
    .map((key) => key.split(":"))
    .map(([, playlist = "", playerId = ""]) => ({ playlist, playerId }));
  if (found.length === 0) return next;
  await context.archive.inLedger((sql) => takeInCopies(context, sql, found));
  await refreshCopies(context, found, []);
  return next;
}

async function carryResults(context: ArchiveContext): Promise<boolean> {
  const { store } = context;
  const roomIds = await membersOf(store, STORED_TIMES.index, ENTRIES_PER_BATCH);
  if (roomIds.length === 0) return false;
  const found = await transact(store, (tx) => tx.peekMany(results, roomIds));
  const postings = found.flatMap((result) => (result ? { result } : []));
  await context.archive.inLedger((sql) => post(context, sql, postings));
  await refreshCopies(context, ratingKeysOf(postings), [], (tx) => {
    for (const roomId of roomIds) tx.delete(STORED_TIMES.table, roomId);
    for (const { result } of postings) tx.put(ARCHIVED_TIMES.table, result.roomId, result.recordedAt);
  });
  return roomIds.length === ENTRIES_PER_BATCH;
}
