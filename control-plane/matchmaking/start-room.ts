import type { RoomSpec } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import type { Playlist } from "../core/settings.js";
import type { HostView } from "../fleet/host.js";
import { reserve } from "../rooms/moves.js";
import { newRoom, type Member } from "../rooms/room.js";
import type { Transaction } from "../store/transaction.js";
import { tickets, type TicketRecord } from "../tickets/ticket.js";
import { saveTicket } from "../tickets/transitions.js";
import { teamsOf } from "./form-group.js";

/** Reserves a new room for a group, whose tickets must have been read in this transaction. */
export async function startRoom(
  context: Context,
  tx: Transaction,
  playlist: Playlist,
  group: readonly TicketRecord[],
  host: HostView,
): Promise<void> {
  const first = group[0]!;
  const teams = teamsOf(playlist, group);
  const seats = group.flatMap(({ id: ticketId, members }, party) =>
    members.map((member, position) => ({ ...member, team: teams[party]![position]!, ticketId })),
  );
  const players = seats.map(({ playerId, name, team, rating }) => ({
    playerId,
    name,
    team,
    ...(rating !== undefined && { rating }),
  }));
  const spec = specOf(context, playlist, first, players);
  const generation = context.clock.now();
  const members = seats.map(({ playerId, team, ticketId }): Member => ({
    playerId,
    team,
    ticketId,
    generation,
    presence: "expected",
    graceEndsAt: null,
  }));
  const isAsking = playlist.readyCheckSeconds > 0 && first.goal.kind === "match";
  const unready = isAsking ? members.map(({ playerId }) => playerId) : [];
  for (const ticket of group) {
    const placed: TicketRecord = { ...ticket, status: "placed", roomId: spec.id };
    // Unless they are asked, its members have nothing to wake for until the host has confirmed.
    if (isAsking) saveTicket(tx, placed);
    else tx.put(tickets, ticket.id, placed);
  }
  await reserve(context, tx, newRoom(spec, host.build, members, unready), host);
}

function specOf(
  context: Context,
  playlist: Playlist,
  ticket: TicketRecord,
  players: RoomSpec["players"],
): RoomSpec {
  const { mode, teams, teamSize, load, rated, rules } = playlist;
  const { goal, attributes } = ticket;
  const ids = { id: context.newId(), playlist: ticket.playlist, seed: context.newSeed() };
  const spec = { ...ids, mode, teams, teamSize, load, rated, rules, players, attributes };
  if (goal.kind !== "start") {
    const backfills = playlist.backfill && !rated && playlist.readyCheckSeconds === 0;
    return { ...spec, access: backfills ? "backfill" : "private" };
  }
  // Players who choose their opponents could trade wins.
  const counts = ticket.ownerId === null && goal.access === "private" && players.length === teams * teamSize;
  const { access, bots, title = players[0]?.name ?? "" } = goal;
  return { ...spec, rated: rated && counts, access, bots, title };
}
