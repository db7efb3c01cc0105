import type { Context } from "../context.js";
import { presences } from "../records/lobby.js";
import type { Transaction } from "../store/transaction.js";

/** An event socket that keeps its player connected. */
export interface Holder {
  readonly id: string;
  readonly leaseMs: number;
}

/** Writes only once a third of the lease is used, since a long poll comes here every few seconds. */
export async function renewPresence(
  context: Context,
  tx: Transaction,
  playerId: string,
  holder?: Holder,
): Promise<void> {
  const leaseMs = holder?.leaseMs ?? context.settings.lobbies.presenceSeconds * 1000;
  const until = context.clock.now() + leaseMs;
  const held = await tx.peek(presences, playerId);
  if (held && held.until > until - leaseMs / 3 && (!holder || held.holder === holder.id)) return;
  tx.put(presences, playerId, { holder: holder?.id ?? held?.holder ?? null, until }, leaseMs);
}
