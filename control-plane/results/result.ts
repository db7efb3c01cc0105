import type { RatingChange } from "../../protocol/rest.js";
import type { RoomResult } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";

export interface ResultRecord extends RoomResult {
  readonly roomId: string;
  readonly playlist: string;
  readonly recordedAt: number;
  /** Present if it changed any. */
  readonly ratings?: RatingChange[];
}

export const results = new Table<ResultRecord>({ name: "result", format: 1 });

/** A result that the studio's webhook has yet to accept. */
export interface Delivery {
  readonly recordedAt: number;
  /** When it may next be sent. */
  readonly dueAt: number;
}

export const RESULTS_BY_TIME = "results-by-time";
export const DELIVERIES = "deliveries";

/** When each room's result was recorded. The result itself expires, so it can be in no index; this is swept. */
export const resultTimes = new Table<number>({
  name: "result-time",
  format: 1,
  entries: (member, score) => [{ index: RESULTS_BY_TIME, member, score }],
});
/** When the newest of the results that have been removed was recorded. It has one record, with an empty id. */
export const resultHorizon = new Table<number>({ name: "result-horizon", format: 1 });
export const deliveries = new Table<Delivery>({
  name: "delivery",
  format: 1,
  entries: (member, { dueAt }) => [{ index: DELIVERIES, member, score: dueAt }],
});

/** Lists a result and queues it for the webhook, in the commit that stores it. */
export function publishResult(
  context: Pick<Context, "sendWebhook">,
  tx: Transaction,
  roomId: string,
  recordedAt: number,
): void {
  tx.put(resultTimes, roomId, recordedAt);
  if (context.sendWebhook) tx.put(deliveries, roomId, { recordedAt, dueAt: recordedAt });
}
