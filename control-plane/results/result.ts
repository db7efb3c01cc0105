import type { MatchHistory, RatingChange } from "../../protocol/rest.js";
import type { RoomResult } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";

export const RESULTS_BY_TIME = "results-by-time";
export const DELIVERIES = "deliveries";

export interface ResultRecord extends RoomResult {
  readonly roomId: string;
  readonly playlist: string;
  readonly recordedAt: number;
  /** Present if the match changed any rating. */
  readonly ratings?: RatingChange[];
  /** Absent from a result that release 0.1 recorded. */
  readonly history?: MatchHistory;
}

/** A result that the studio's webhook has yet to accept. */
export interface Delivery {
  readonly recordedAt: number;
  /** When it may next be sent. */
  readonly dueAt: number;
}

export const results = new Table<ResultRecord>({ name: "result", format: 1 });

/**
 * When each room's result was recorded. A result has an expiry and so cannot be indexed; this record is, in its
 * place.
 */
export const resultTimes = new Table<number>({
  name: "result-time",
  format: 1,
  entries: (member, score) => [{ index: RESULTS_BY_TIME, member, score }],
});

/** The time of the newest result that has been removed. The table has one record, with an empty id. */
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
