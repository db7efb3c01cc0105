import type { Context } from "../core/context.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { pulses } from "../fleet/host.js";
import { saveRoom } from "../rooms/room-writes.js";
import { lifeSigns, type RoomRecord } from "../rooms/room.js";
import { isHeld, lastSeatOf } from "../rooms/seats.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";

/** Long enough to see a restore through, so that the reporter hears of it at once and need not poll. */
const VERDICT_WAIT = { waitMs: 3000, rereadMs: 1000 };
/** After somebody has heard the room, how long further reports are not looked into. */
const TRUST_MS = 2000;

/** Records that a player hears nothing, and waits a little for what comes of it. */
export async function reportSilence(
  context: Context,
  notices: PlayerNotices,
  playerId: string,
): Promise<void> {
  if (!(await transact(context.store, (tx) => raiseDoubt(context, tx, playerId)))) return;
  const read = (): Promise<RoomRecord | undefined> =>
    transact(context.store, async (tx) => (await lastSeatOf(tx, playerId))?.room);
  await notices.poll(playerId, VERDICT_WAIT, read, (room) => !room || (!room.doubt && !room.parked));
}

/** Returns whether there is anything to wait for. */
async function raiseDoubt(context: Context, tx: Transaction, playerId: string): Promise<boolean> {
  const seat = await lastSeatOf(tx, playerId);
  if (!seat || !isHeld(seat)) return false;
  const { room } = seat;
  const now = context.clock.now();
  if (!room.owner) return true;
  if (now < room.trustedUntil) return false;

  await tx.prefetch([lifeSigns, room.spec.id], [pulses, room.owner.hostId]);
  const isLinked = (await tx.peek(pulses, room.owner.hostId))?.linked;
  if (isLinked && (await tx.peek(lifeSigns, room.spec.id))) return false;

  const { silent = [], askedAt = null } = room.doubt ?? {};
  saveRoom(tx, room, { doubt: { silent: [...new Set([...silent, playerId])], askedAt, reportedAt: now } });
  tx.notify(channels.doubts);
  return true;
}

/** The room that this player is being asked about, if any. */
export function askedAbout(context: Context, playerId: string): Promise<string | undefined> {
  return transact(context.store, async (tx) => {
    const room = (await lastSeatOf(tx, playerId))?.room;
    return room?.doubt?.askedAt ? room.spec.id : undefined;
  });
}

export function confirmHeard(context: Context, playerId: string, roomId: string): Promise<void> {
  return transact(context.store, async (tx) => {
    const seat = await lastSeatOf(tx, playerId);
    if (seat?.room.spec.id !== roomId || !isHeld(seat) || !seat.room.doubt) return;
    saveRoom(tx, seat.room, { doubt: null, trustedUntil: context.clock.now() + TRUST_MS });
    tx.afterCommit(() => context.metrics.doubts.inc({ verdict: "heard" }));
  });
}
