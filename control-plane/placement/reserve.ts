import type { Context } from "../context.js";
import { hosts } from "../records/host.js";
import type { RoomRecord } from "../records/room.js";
import { saveRoom } from "../rooms/room-writes.js";
import type { Transaction } from "../store/transaction.js";
import type { HostView } from "./fleet.js";

/** How long a source has to reach this room in its line of moves. */
const MOVE_WAIT_MS = 30_000;

/** Takes capacity for a new, moving or parked room. `host` must have been read in this transaction. */
export async function reserve(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  host: HostView,
): Promise<void> {
  const record = await tx.get(hosts, host.id);
  if (!record) throw new Error(`Host ${host.id} was not read in this transaction.`);
  tx.put(hosts, host.id, record);
  const { playlists, matchmaking } = context.settings;
  const isAsking = room.unready.length > 0;
  const askSeconds = isAsking ? playlists[room.spec.playlist]?.readyCheckSeconds : undefined;
  const waitMs = room.owner ? MOVE_WAIT_MS : (askSeconds ?? matchmaking.reservationSeconds) * 1000;
  saveRoom(tx, room, {
    arrival: {
      arrivalId: context.newId(),
      hostId: host.id,
      url: host.url,
      build: host.build,
      loadable: !room.owner && !isAsking,
      deadline: context.clock.now() + waitMs,
    },
  });
}
