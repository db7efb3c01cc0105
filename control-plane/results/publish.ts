import type { Context } from "../context.js";
import { deliveries, RESULTS_BY_TIME, resultTimes } from "../records/result-feed.js";
import { results } from "../records/room.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { reportDropped } from "../webhooks/outbox.js";

const RESULTS_PER_SWEEP = 200;

/** Lists a result and queues it for the webhook, in the commit that stores it. */
export function publishResult(context: Context, tx: Transaction, roomId: string, recordedAt: number): void {
  tx.put(resultTimes, roomId, recordedAt);
  if (context.sendWebhook) tx.put(deliveries, roomId, { recordedAt, dueAt: recordedAt });
}

/** Removes every trace of results past their retention. True if there may be more. */
export async function sweepResults(context: Context): Promise<boolean> {
  const { store, clock, settings } = context;
  const oldest = clock.now() - settings.matchmaking.resultRetentionHours * 3_600_000;
  const roomIds = await membersOf(store, RESULTS_BY_TIME, RESULTS_PER_SWEEP, oldest);
  await transact(store, async (tx) => {
    const undelivered = await tx.peekMany(deliveries, roomIds);
    for (const [position, roomId] of roomIds.entries()) {
      if (undelivered[position]) tx.afterCommit(() => reportDropped(context, roomId));
      tx.delete(resultTimes, roomId);
      tx.delete(deliveries, roomId);
      // It has expired by itself, unless the retention was longer when it was written.
      tx.delete(results, roomId);
    }
  });
  return roomIds.length === RESULTS_PER_SWEEP;
}
