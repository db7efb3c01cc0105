import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { results } from "../results/result.js";
import { channels } from "../store/channels.js";
import type { Transaction } from "../store/transaction.js";
import { players } from "../tickets/ticket.js";
import { confirmTickets } from "../tickets/transitions.js";
import { withReportedPlayers, withReportedPresence } from "./members.js";
import { deleteRoom, saveRoom } from "./room-writes.js";
import {
  checkpoints,
  checkpointSizeOf,
  isInvited,
  isStarting,
  newRoom,
  type Member,
  type Place,
  type RoomRecord,
} from "./room.js";
import { suspicionAfterCrash } from "./suspicion.js";

/** Keeps the exact state of a room whose host is about to exit, for the next host to take. */
export function parkRoom(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  bytes: Uint8Array,
): Promise<void> {
  tx.put(checkpoints, room.spec.id, { bytes });
  return disown(context, tx, room, false, { suspicion: null, checkpointSize: checkpointSizeOf(bytes) });
}

/** The owner is gone, or no longer has the room. It is restored from its checkpoint, from `notBefore` on. */
export function loseRoom(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  notBefore: number,
): Promise<void> {
  const suspicion = suspicionAfterCrash(room, context.clock.now());
  return disown(context, tx, room, true, { suspicion, holdUntil: Math.max(room.holdUntil, notBefore) });
}

/** The epoch stays until the next owner commits, so a newer copy that the store forgot can still win. */
async function disown(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  rewound: boolean,
  change: Partial<RoomRecord>,
): Promise<void> {
  const { owner: from, spec } = room;
  if (!from) return;
  if (room.finished) return deleteRoom(tx, room);
  // A large one is not read, since all the rooms of a host are lost at once.
  const hasCheckpoint = Boolean(room.checkpointSize) || (await tx.get(checkpoints, spec.id)) !== undefined;
  const parked = { since: context.clock.now(), rewound, hasCheckpoint, from };
  saveRoom(tx, room, { ...change, owner: null, arrival: null, doubt: null, parked, failures: 0, retryAt: 0 });
  tx.notify(channels.fleet);
  tx.afterCommit(() =>
    context.logger.warn({ roomId: spec.id, hostId: from.hostId, rewound }, "room has no host"),
  );
}

/** Believes a host whose grant is newer than anything in the store, which has lost writes. */
export async function adoptRoom(
  context: Context,
  tx: Transaction,
  known: RoomRecord | undefined,
  copy: RoomStatus,
  owner: Place,
): Promise<void> {
  const now = context.clock.now();
  const { spec } = copy;
  if (known && isStarting(known)) await confirmTickets(context, tx, known.members);
  const reported = withReportedPresence(withReportedPlayers(known?.members ?? [], copy), copy.players, now);
  const members = await reclaimMembers(tx, spec.id, reported);

  saveRoom(tx, known ?? newRoom(spec, owner.build, members), {
    epoch: copy.epoch,
    build: owner.build,
    owner,
    arrival: null,
    parked: null,
    doubt: null,
    suspicion: null,
    unready: [],
    members,
    finished: (await tx.get(results, spec.id)) !== undefined,
    holdUntil: now + context.settings.fleet.settleSeconds * 1000,
  });
  tx.afterCommit(() =>
    context.logger.info(
      { roomId: spec.id, hostId: owner.hostId, epoch: copy.epoch },
      "room taken from its host's report",
    ),
  );
}

/** Whoever has queued again in the meantime has left this room. */
async function reclaimMembers(
  tx: Transaction,
  roomId: string,
  members: readonly Member[],
): Promise<Member[]> {
  const claims = await tx.getMany(
    players,
    members.map(({ playerId }) => playerId),
  );
  return members.map((member, position) => {
    // A claim on one who has left would take them out of the room that they are in now.
    if (member.presence === "gone") return member;
    const claim = claims[position];
    if (!claim) tx.put(players, member.playerId, { ticketId: null, roomId });
    const hasLeft = claim && claim.roomId !== roomId && !isInvited(member);
    return hasLeft ? { ...member, presence: "gone", graceEndsAt: null } : member;
  });
}
