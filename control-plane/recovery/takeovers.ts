import { addressOf, type HostIdentity } from "../fleet/host.js";
import { loseRoom } from "../rooms/ownership.js";
import { ownerOf, reserved, targetOf, withSilence } from "../rooms/room-state.js";
import {
  notifyMembers,
  rooms,
  saveRoom,
  standbyOf,
  successorOf,
  SUSPECTED_ROOMS,
  type RoomContext,
  type RoomIn,
  type RoomRecord,
} from "../rooms/room.js";
import { mayShareHost } from "../rooms/suspicion.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import type { TakeoverChange } from "./plan-takeover.js";

/** A room that has been through more crashes in a row is left to the leader, which can give it a host alone. */
const MAX_CRASHES = 2;
const MAX_SUSPECTS_READ = 2000;

export async function applyTakeover(
  context: RoomContext,
  tx: Transaction,
  standby: HostIdentity,
  plan: TakeoverChange,
): Promise<void> {
  const now = context.clock.now();
  switch (plan.change) {
    case "ask": {
      const { room } = plan;
      const silence = { silent: room.state.silence?.silent ?? [], askedAt: now, reportedAt: now };
      return notifyMembers(tx, saveRoom(tx, room, { state: withSilence(room.state, silence) }));
    }
    case "disown":
      return loseRoom(context, tx, plan.room);
    case "takeOver":
      return reserveAtStandby(context, tx, plan.room, standby);
    case "forgetStandby":
      saveRoom(tx, plan.room, { standby: successorOf(plan.room) });
      tx.notify(channels.fleet);
  }
}

/** Whether this host may run the room, as far as suspects go. */
export async function mayHost(tx: Transaction, room: RoomRecord, hostId: string): Promise<boolean> {
  if ((room.suspicion?.crashes ?? 0) > MAX_CRASHES) return false;
  const suspects = await tx.peekIndex(rooms, SUSPECTED_ROOMS, MAX_SUSPECTS_READ);
  const others = suspects.filter(
    (other) => other.spec.id !== room.spec.id && (ownerOf(other) ?? targetOf(other))?.hostId === hostId,
  );
  // A lone suspect would take the blame if this room brought the host down.
  if (others.some(({ suspicion }) => suspicion?.isAlone)) return false;
  return !room.suspicion || mayShareHost([...others, room]);
}

/** The host's record is left alone, or all its takeovers would compete for it. A full host refuses by itself. */
function reserveAtStandby(
  { clock, settings }: RoomContext,
  tx: Transaction,
  room: RoomIn<"parked">,
  { hostId, build, ...identity }: HostIdentity,
): void {
  const deadline = clock.now() + settings.matchmaking.reservationSeconds * 1000;
  const target = {
    arrivalId: standbyOf(room)!.id,
    hostId,
    ...addressOf(identity),
    build,
    loadable: true,
    deadline,
  };
  saveRoom(tx, room, { state: reserved(room.state, target) });
}
