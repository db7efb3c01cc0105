import type { Context } from "../context.js";
import { deliveries, resultTimes } from "../records/result-feed.js";
import type { Transaction } from "../store/transaction.js";

/** Lists a result and queues it for the webhook, in the commit that stores it. */
export function publishResult(context: Context, tx: Transaction, roomId: string, recordedAt: number): void {
  tx.put(resultTimes, roomId, recordedAt);
  if (context.sendWebhook) tx.put(deliveries, roomId, { recordedAt, dueAt: recordedAt });
}
