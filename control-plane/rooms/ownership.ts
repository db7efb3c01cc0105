import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Context } from "../context.js";
import { confirmTickets } from "../matchmaking/ticket-writes.js";
import { channels } from "../records/channels.js";
import { checkpoints, isStarting, newRoom, results, type Place, type RoomRecord } from "../records/room.js";
import { players } from "../records/ticket.js";
import type { Transaction } from "../store/transaction.js";
import { withReportedPresence } from "./members.js";
import { deleteRoom, saveRoom } from "./room-writes.js";

/** Keeps the exact state of a room whose host is about to exit, for the next host to take. */
export async function parkRoom(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  bytes: Uint8Array,
): Promise<void> {
  if (room.finished) return deleteRoom(tx, room);
  tx.put(checkpoints, room.spec.id, { bytes });
  disown(context, tx, room, false, room.holdUntil);
}

/** The owner no longer has the room. It is restored, from `notBefore` on, if there is a checkpoint. */
export async function loseRoom(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  notBefore: number,
): Promise<void> {
  if (room.finished) return deleteRoom(tx, room);
  disown(context, tx, room, true, Math.max(room.holdUntil, notBefore));
}

/** The epoch stays until the next owner commits, so a newer copy that the store forgot can still win. */
function disown(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  rewound: boolean,
  holdUntil: number,
): void {
  const parked = { since: context.clock.now(), rewound };
  saveRoom(tx, room, { owner: null, arrival: null, parked, holdUntil, failures: 0, retryAt: 0 });
  tx.notify(channels.fleet);
  tx.afterCommit(() =>
    context.logger.warn({ roomId: room.spec.id, hostId: room.owner?.hostId, rewound }, "room has no host"),
  );
}

/** Believes a host whose grant is as new as anything in the store, which has lost the room or given up on it. */
export async function adoptRoom(
  context: Context,
  tx: Transaction,
  known: RoomRecord | undefined,
  copy: RoomStatus,
  owner: Place,
): Promise<void> {
  const now = context.clock.now();
  const { spec } = copy;
  const playerIds = spec.players.map((player) => player.playerId);
  if (known && isStarting(known)) await confirmTickets(context, tx, known);

  // Whoever has queued again in the meantime has left this room.
  const claims = await tx.getMany(players, playerIds);
  const members = playerIds.map((playerId, position) => {
    const member = known?.members.find((each) => each.playerId === playerId);
    const claim = claims[position];
    if (!claim) tx.put(players, playerId, { ticketId: null, roomId: spec.id });
    const presence = claim && claim.roomId !== spec.id ? "gone" : (member?.presence ?? "expected");
    return { playerId, ticketId: null, generation: 0, graceEndsAt: null, ...member, presence } as const;
  });

  saveRoom(tx, known ?? newRoom(spec, owner.build, members), {
    epoch: copy.epoch,
    build: owner.build,
    owner,
    arrival: null,
    parked: null,
    members: withReportedPresence(members, copy.players, now),
    finished: (await tx.get(results, spec.id)) !== undefined,
    holdUntil:
      copy.epoch === known?.epoch ? known.holdUntil : now + context.settings.fleet.settleSeconds * 1000,
  });
  tx.afterCommit(() =>
    context.logger.info(
      { roomId: spec.id, hostId: owner.hostId, epoch: copy.epoch },
      "room taken from its host's report",
    ),
  );
}
