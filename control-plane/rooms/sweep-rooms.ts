import type { Context } from "../core/context.js";
import { heartbeats } from "../fleet/host.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { withdrawInvitations } from "./latecomers.js";
import { abortReservation } from "./moves.js";
import { postponed } from "./room-state.js";
import {
  INVITATION_DEADLINES,
  isIn,
  RESERVATION_DEADLINES,
  rooms,
  saveRoom,
  type RoomContext,
  type RoomRecord,
} from "./room.js";

const ROOMS_PER_SWEEP = 1000;

/** For work on rooms that opens its own transactions. */
export type SweepContext = RoomContext & Pick<Context, "store">;

/** Changes the rooms in an index, each in a commit of its own, so that a busy one holds up no other. */
export async function forEachRoom(
  { store }: Pick<Context, "store">,
  index: string,
  change: (tx: Transaction, room: RoomRecord) => Promise<void>,
  maxScore?: number,
): Promise<void> {
  const roomIds = await membersOf(store, index, ROOMS_PER_SWEEP, maxScore);
  const changeOne = (roomId: string): Promise<void> =>
    transact(store, async (tx) => {
      const room = await tx.get(rooms, roomId);
      if (room) await change(tx, room);
    });
  await Promise.all(roomIds.map(changeOne));
}

export function expireReservations(context: SweepContext): Promise<void> {
  const now = context.clock.now();
  const expire = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    if (!isIn(room, "starting", "moving", "restoring") || room.state.target.deadline > now) return;
    const isAsking = room.state.kind === "starting" && room.state.unready.length > 0;
    const { state } = room;
    if (state.kind !== "moving" && !isAsking && (await tx.peek(heartbeats, state.target.hostId))?.paused) {
      const deadline = now + context.settings.matchmaking.reservationSeconds * 1000;
      return void saveRoom(tx, room, { state: postponed(state, deadline) });
    }
    await abortReservation(context, tx, room, isAsking ? "unready" : "expired");
  };
  return forEachRoom(context, RESERVATION_DEADLINES, expire, now);
}

export function expireInvitations(context: SweepContext): Promise<void> {
  const now = context.clock.now();
  const expire = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    await withdrawInvitations(context, tx, room, ({ late }) => (late?.deadline ?? Infinity) <= now);
  };
  return forEachRoom(context, INVITATION_DEADLINES, expire, now);
}
