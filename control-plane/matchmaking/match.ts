import type { RoomSpec } from "../../runtime/link/room-status.js";
import type { Context } from "../context.js";
import { Capacity } from "../placement/capacity.js";
import { readFleet, type HostView } from "../placement/fleet.js";
import { reserve } from "../placement/reserve.js";
import { newRoom } from "../records/room.js";
import { queueOf, tickets } from "../records/ticket.js";
import type { Playlist } from "../settings.js";
import { transact, type Transaction } from "../store/transaction.js";
import { canPlayTogether, formGroups, type Group } from "./form-groups.js";

const TICKETS_PER_PASS = 512;
const ROOMS_PER_COMMIT = 32;

/** Places one batch of rooms. Returns whether there may be more to place at once. */
export function matchTickets(context: Context): Promise<boolean> {
  return transact(context.store, async (tx) => {
    const perPlaylist = Object.entries(context.settings.playlists).map(([name, playlist]) =>
      readyGroups(context, tx, name, playlist),
    );
    // Oldest first across playlists, so that none starves when capacity is short.
    const ready = (await Promise.all(perPlaylist)).flat().toSorted((one, other) => one.since - other.since);
    if (ready.length === 0) return false;

    const capacity = Capacity.of(await readFleet(tx));
    let placed = 0;
    for (const { name, playlist, group } of ready) {
      const host = capacity.take(playlist.load, (each) =>
        canPlayTogether(each.build.viewVersion, group.viewVersion),
      );
      if (!host) continue;
      await placeRoom(context, tx, specOf(context, name, playlist, group), group, host);
      if (++placed === ROOMS_PER_COMMIT) break;
    }
    return placed > 0;
  });
}

interface ReadyGroup {
  readonly name: string;
  readonly playlist: Playlist;
  readonly group: Group;
  readonly since: number;
}

async function readyGroups(
  context: Context,
  tx: Transaction,
  name: string,
  playlist: Playlist,
): Promise<ReadyGroup[]> {
  const queue = await tx.peekIndex(tickets, queueOf(name), TICKETS_PER_PASS);
  const groups = formGroups(queue, playlist, context.clock.now());
  // The last group of a partial reading may be short only because the rest were not read.
  if (queue.length === TICKETS_PER_PASS && groups.length > 1) groups.pop();
  return groups.map((group) => ({ name, playlist, group, since: group.seats[0]?.ticket.createdAt ?? 0 }));
}

function specOf(context: Context, name: string, playlist: Playlist, group: Group): RoomSpec {
  const { mode, teams, teamSize, load, rated, rules } = playlist;
  const players = group.seats.flatMap(({ ticket, team }) =>
    ticket.members.map((member) => ({ team, ...member })),
  );
  return {
    id: context.newId(),
    playlist: name,
    mode,
    teams,
    teamSize,
    load,
    rated,
    seed: context.newSeed(),
    rules,
    players,
  };
}

async function placeRoom(
  context: Context,
  tx: Transaction,
  spec: RoomSpec,
  group: Group,
  host: HostView,
): Promise<void> {
  const generation = context.clock.now();
  const members = group.seats.flatMap(({ ticket, team }) => {
    tx.put(tickets, ticket.id, { ...ticket, status: "placed", roomId: spec.id });
    return ticket.members.map(
      ({ playerId }) =>
        ({
          playerId,
          team,
          ticketId: ticket.id,
          generation,
          presence: "expected",
          graceEndsAt: null,
        }) as const,
    );
  });
  await reserve(context, tx, newRoom(spec, host.build, members), host);
}
