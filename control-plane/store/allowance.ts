import { MatchfleetError } from "../../protocol/errors.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import { Table } from "./table.js";
import type { Transaction } from "./transaction.js";

/** When each caller's token bucket will be full again. The record expires then. */
const allowances = new Table<number>({ name: "allowance-debt", format: 1 });

export interface Allowance {
  readonly key: string;
  readonly perMinute: number;
  readonly burst: number;
  /** What is counted, for the refusal. */
  readonly unit: string;
}

/**
 * A token bucket that is kept in the store. Refuses with `rate_limited` if it is empty, or returns a function
 * that spends a token. That write commits with the limited work, so parallel requests cannot overdraw it.
 */
export async function checkAllowance(
  tx: Transaction,
  allowance: Allowance,
  now: number,
): Promise<() => void> {
  const { key, perMinute, burst, unit } = allowance;
  const intervalMs = 60_000 / perMinute;
  const dueInMs = new TokenBucket(await tx.get(allowances, key)).take({ burst, intervalMs }, now);
  const waitMs = Math.floor(dueInMs);
  if (waitMs > 0) {
    const message = `The limit is ${burst} ${unit} at once, and ${perMinute} a minute.`;
    throw new MatchfleetError("rate_limited", message, Math.ceil(waitMs / 1000));
  }
  const fullInMs = dueInMs + burst * intervalMs;
  return () => tx.put(allowances, key, now + fullInMs, fullInMs);
}
