import type { RoomOrder, StandbyOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { errorOf, readSample, rehearsals, saveRehearsal } from "../rollouts/rehearsals.js";
import type { Transaction } from "../store/transaction.js";

/** Does a host's part in a room's rehearsal. Gives its orders, or undefined if it has no part, or no more. */
export async function rehearsalOrders(
  tx: Transaction,
  { hostId, fetches }: { readonly hostId: string; readonly fetches: boolean },
  roomId: string,
  copy: RoomStatus | undefined,
): Promise<(RoomOrder | StandbyOrder)[] | undefined> {
  const rehearsal = await tx.peek(rehearsals, roomId);
  if (!rehearsal || rehearsal.error !== undefined) return undefined;
  const { arrivalId, spec, standby, isNew } = rehearsal;
  if (standby)
    return standby.hostId === hostId ? [{ type: "sample", roomId, standbyId: standby.id }] : undefined;
  if (rehearsal.hostId !== hostId || (copy && copy.arrivalId !== arrivalId)) return undefined;

  const prepare = { type: "prepare", arrivalId, spec, isRehearsal: true } as const;
  if (!copy && isNew) return [prepare];
  const saved = !copy && (await readSample(tx, roomId));
  if (saved) return [fetches ? { ...prepare, source: "store" } : { ...prepare, ...saved }];
  const error = copy ? errorOf(copy) : null;
  if (error === undefined) return [];
  saveRehearsal(tx, { ...rehearsal, error });
  return undefined;
}
