import type { RoomRecord } from "../records/room.js";
import { MAX_PLAYERS_PER_ROOM } from "../../runtime/link/room-status.js";

export interface TeamVacancy {
  /** Seats that no player holds. */
  readonly free: number;
  /** Those of them that no bot drives. */
  readonly open: number;
}

/** By team; empty for a room that takes nobody new. */
export function vacanciesOf({ spec, seating, members, finished, closing }: RoomRecord): TeamVacancy[] {
  if (!seating || spec.rated || finished || closing || seating.phase === "finished") return [];
  if (seating.phase === "playing" && !spec.rules.joinInProgress) return [];
  // A room remembers everyone who was ever in it.
  const unnamed = MAX_PLAYERS_PER_ROOM - members.length;
  const held = new Map<number, number>();
  for (const { team, presence } of members)
    if (presence !== "gone") held.set(team, (held.get(team) ?? 0) + 1);
  return seating.bots.map((bots, team) => {
    const free = Math.min(unnamed, spec.teamSize - (held.get(team) ?? 0));
    return { free, open: Math.max(0, free - bots) };
  });
}

export function wantsBackfill(room: RoomRecord): boolean {
  if (room.spec.access !== "backfill" || !room.owner || room.arrival || room.doubt) return false;
  return vacanciesOf(room).some(({ free }) => free > 0);
}

/** Where a party goes: open seats before bots' seats, then the team that is shortest of players. */
export function bestTeam(
  teams: readonly TeamVacancy[],
  partySize: number,
): { team: number; rank: number } | undefined {
  let best: { team: number; rank: number } | undefined;
  for (const [team, { free, open }] of teams.entries()) {
    const rank = (open >= partySize ? 0 : MAX_PLAYERS_PER_ROOM) - free;
    if (free >= partySize && (!best || rank < best.rank)) best = { team, rank };
  }
  return best;
}
