import { MatchfleetError } from "../../protocol/errors.js";
import { Table } from "./table.js";
import type { Transaction } from "./transaction.js";

/** When an allowance will be whole again. The record expires then. */
const allowances = new Table<number>({ name: "allowance-debt", format: 1 });

export interface Allowance {
  readonly key: string;
  readonly perMinute: number;
  readonly burst: number;
  /** What is counted, for the refusal. */
  readonly unit: string;
}

/**
 * Refuses with `rate_limited` if nothing is left, and otherwise gives the way to spend one.
 * It commits with the work that it limits, so parallel requests to several replicas cannot overdraw it.
 */
export async function checkAllowance(
  tx: Transaction,
  allowance: Allowance,
  now: number,
): Promise<() => void> {
  const { key, perMinute, burst, unit } = allowance;
  const costMs = 60_000 / perMinute;
  const owedMs = Math.max(0, ((await tx.get(allowances, key)) ?? 0) - now);
  const waitMs = Math.floor(owedMs - (burst - 1) * costMs);
  if (waitMs > 0) {
    const message = `The limit is ${burst} ${unit} at once, and ${perMinute} a minute.`;
    throw new MatchfleetError("rate_limited", message, Math.ceil(waitMs / 1000));
  }
  return () => tx.put(allowances, key, now + owedMs + costMs, owedMs + costMs);
}
