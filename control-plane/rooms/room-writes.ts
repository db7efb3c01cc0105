import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { players } from "../tickets/ticket.js";
import { checkpoints, isStarting, lifeSigns, rooms, wantsBackfill, type RoomRecord } from "./room.js";

/** Writes a change, and tells every host that had or has a part in the room. */
export function saveRoom(tx: Transaction, room: RoomRecord, change: Partial<RoomRecord>): RoomRecord {
  const changed = { ...room, ...change };
  tx.put(rooms, room.spec.id, changed);
  notifyHosts(tx, room);
  notifyHosts(tx, changed);
  const [before, after] = [hostsOf(room), hostsOf(changed)];
  // The matcher counts its own reservations.
  for (const hostId of isStarting(changed) ? [] : [...before, ...after])
    if (before.includes(hostId) !== after.includes(hostId)) tx.notify(channels.capacity, hostId);
  if (wantsBackfill(room) || wantsBackfill(changed)) tx.notify(channels.vacancies, room.spec.id);
  // Those who reported silence, or wait for a parked room, are waiting for just this.
  if ((room.doubt || room.parked) && !changed.doubt && !changed.parked) notifyMembers(tx, room);
  return changed;
}

export async function deleteRoom(tx: Transaction, room: RoomRecord): Promise<void> {
  const roomId = room.spec.id;
  const playerIds = room.members.map((member) => member.playerId);
  const claims = await tx.peekMany(players, playerIds);
  playerIds.forEach((playerId, position) => {
    if (claims[position]?.roomId === roomId) tx.delete(players, playerId);
  });
  tx.delete(rooms, roomId);
  tx.delete(checkpoints, roomId);
  tx.delete(lifeSigns, roomId);
  if (room.doubt || room.parked) notifyMembers(tx, room);
  notifyHosts(tx, room);
  if (wantsBackfill(room)) tx.notify(channels.vacancies, roomId);
  for (const hostId of hostsOf(room)) tx.notify(channels.capacity, hostId);
}

/** Those whose capacity it takes. */
function hostsOf({ owner, arrival }: RoomRecord): string[] {
  return [owner, arrival].flatMap((place) => place?.hostId ?? []);
}

function notifyHosts(tx: Transaction, { spec, owner, arrival }: RoomRecord): void {
  if (owner) tx.notify(channels.host(owner.hostId), spec.id);
  if (arrival?.loadable) tx.notify(channels.host(arrival.hostId), spec.id);
}

export function notifyMembers(tx: Transaction, { members }: RoomRecord): void {
  for (const { playerId } of members) tx.notify(channels.players, playerId);
}
