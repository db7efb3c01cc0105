import { CHECKPOINT_MS } from "../../runtime/link/messages.js";
import type { Pulse } from "../fleet/host.js";
import type { Transaction } from "../store/transaction.js";
import { lifeSigns, type LifeSign } from "./room.js";

/** A room's checkpoints count as stopped after this long. */
const LIFE_SIGN_MS = 2 * CHECKPOINT_MS;
/** Long enough for a host or a player to give up on a dead replica, and reach another. */
export const RECONNECT_MS = 15_000;

/** Unless a replica has lately seen a host's link end, it may be the link's replica that has stopped. */
export function mayHaveLostReplica(pulse: Pulse | undefined): boolean {
  return pulse?.linked !== false;
}

export function markAlive(tx: Transaction, roomId: string): void {
  tx.put(lifeSigns, roomId, true, LIFE_SIGN_MS);
}

/** A room is silent until its new owner has the grant, which may be held up in a replica that has stopped. */
export function markGranted(tx: Transaction, roomId: string, now: number): void {
  tx.put(lifeSigns, roomId, { grantedAt: now }, RECONNECT_MS);
}

export function showsLife(sign: LifeSign | undefined, pulse: Pulse | undefined, now: number): boolean {
  if (typeof sign !== "object") return sign === true;
  return mayHaveLostReplica(pulse) || now - sign.grantedAt < LIFE_SIGN_MS;
}
