import type { SeatingStatus } from "../../runtime/link/room-status.js";
import type { Player, RoomData, SeatData } from "./room-data.js";

/** One who was invited and never came has no part in the match: not in its result, nor in a forfeit. */
export function takesPart(player: Player): boolean {
  return player.arrived || !player.late;
}

export function seatsOf({ seats }: RoomData, team: number): SeatData[] {
  return [...seats.values()].filter((seat) => seat.team === team);
}

function isBots(seat: SeatData): boolean {
  return seat.playerId === null && seat.driver === "bot";
}

/** The bot's seat that one more player of this team would have to take, if there is no open one. */
export function botSeatToTake(data: RoomData, team: number): SeatData | undefined {
  const mates = [...data.players.values()].filter((each) => each.team === team && each.presence !== "gone");
  const bots = seatsOf(data, team).filter(isBots);
  if (mates.length + bots.length < data.spec.teamSize) return undefined;
  return bots.find((seat) => !mates.some((mate) => mate.late?.seatId === seat.id));
}

export function seatingStatusOf(data: RoomData): SeatingStatus {
  const { spec, phase, tick, tickRate, playBeganAtTick = tick } = data;
  const bots = Array.from({ length: spec.teams }, () => 0);
  for (const seat of data.seats.values()) if (isBots(seat)) bots[seat.team]!++;
  return {
    phase,
    playedMs: Math.round(((tick - playBeganAtTick) * 1000) / tickRate),
    bots,
    latecomers: [...data.players.values()].flatMap(({ id: playerId, name, team, late }) =>
      late
        ? { playerId, name, team, generation: late.generation, ready: late.noticeEndsAtTick === null }
        : [],
    ),
  };
}
