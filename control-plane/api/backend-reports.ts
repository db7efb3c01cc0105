import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import { listRatings } from "../results/ratings.js";
import { ownerOf } from "../rooms/room-state.js";
import { rooms, type RoomRecord } from "../rooms/room.js";
import { isHeld, lastSeatOf, type Seat } from "../rooms/seats.js";
import { lobbyOf } from "../social/own-lobby.js";
import { transact } from "../store/transaction.js";
import { isOpen, players, tickets } from "../tickets/ticket.js";
import type { PlayerReport, RoomReport } from "./backend-schemas.js";

/** Changes nothing: unlike a player's own asking, it keeps neither a ticket nor a place in a lobby alive. */
export async function reportPlayer(context: Context, playerId: string): Promise<PlayerReport> {
  const ratings = await listRatings(context, playerId);
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const ticketId = (await tx.peek(players, playerId))?.ticketId;
    const [seat, lobby, ticket] = await Promise.all([
      lastSeatOf(tx, playerId),
      lobbyOf(tx, playerId),
      ticketId ? tx.peek(tickets, ticketId) : undefined,
    ]);
    return {
      playerId,
      room: seat && isHeld(seat) ? { ...describeRoom(seat.room), ...describeSeat(seat, now) } : null,
      ticket:
        ticket && isOpen(ticket)
          ? {
              id: ticket.id,
              playlist: ticket.playlist,
              waitedSeconds: Math.max(0, now - ticket.createdAt) / 1000,
            }
          : null,
      lobby: lobby ? { id: lobby.id, code: lobby.code, state: lobby.state } : null,
      ratings,
    };
  });
}

export async function reportRoom({ store, clock }: Context, roomId: string): Promise<RoomReport> {
  const room = await transact(store, (tx) => tx.peek(rooms, roomId));
  if (!room) throw new MatchfleetError("room_not_found", `There is no room ${roomId}, or it has closed.`);
  return {
    ...describeRoom(room),
    finished: room.finished,
    players: room.members.map((member) => ({
      playerId: member.playerId,
      ...describeSeat({ room, member }, clock.now()),
    })),
  };
}

function describeRoom(room: RoomRecord): Omit<RoomReport, "finished" | "players"> {
  return { roomId: room.spec.id, playlist: room.spec.playlist, hostId: ownerOf(room)?.hostId ?? null };
}

function describeSeat({ room, member }: Seat, now: number): Omit<RoomReport["players"][number], "playerId"> {
  const { playerId, team, presence, graceEndsAt, late } = member;
  return {
    name: (late ?? room.spec.players.find((each) => each.playerId === playerId))?.name ?? "",
    team,
    presence,
    graceSecondsLeft: graceEndsAt === null ? null : Math.max(0, graceEndsAt - now) / 1000,
  };
}
