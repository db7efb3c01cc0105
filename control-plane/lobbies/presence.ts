import type { Context } from "../context.js";
import { channels } from "../records/channels.js";
import { presences } from "../records/lobby.js";
import type { Transaction } from "../store/transaction.js";

/** Long enough for a page to reload, or for a socket to reach another replica. */
const RETURN_MS = 2500;

/** How often a socket or a long poll must renew, to keep both the lease and the lobby's ticket alive. */
export function renewalMs({ settings }: Context): number {
  return (Math.min(settings.lobbies.presenceSeconds, settings.matchmaking.ticketIdleSeconds) * 1000) / 3;
}

/** Writes only once a third of the lease is used, since every reading comes here. */
export async function renewPresence(context: Context, tx: Transaction, playerId: string): Promise<void> {
  const leaseMs = context.settings.lobbies.presenceSeconds * 1000;
  const until = context.clock.now() + leaseMs;
  const held = await tx.peek(presences, playerId);
  if (!held || held.until <= until - leaseMs / 3) tx.put(presences, playerId, { until }, leaseMs);
}

/** The notice makes any other socket or poll of the player renew it at once. */
export async function shortenPresence(context: Context, tx: Transaction, playerId: string): Promise<void> {
  if (!(await tx.peek(presences, playerId))) return;
  tx.put(presences, playerId, { until: context.clock.now() + RETURN_MS }, RETURN_MS);
  tx.notify(channels.players, playerId);
}
