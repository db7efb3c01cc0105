import type { Room } from "./fleet-api.js";

const MAX_MOVES = 100;
const RECENT_MS = 10_000;

export interface Move {
  readonly room: Room;
  readonly from: string;
  readonly at: number;
}

/** Detects moves by comparing each room's host between refreshes, since a move is over too soon to be seen. */
export class Moves {
  /** Newest first. */
  seen: readonly Move[] = [];
  private hostOf = new Map<string, string | undefined>();

  observe(rooms: readonly Room[], at: number): void {
    const moved = rooms.flatMap((room) => {
      const from = this.hostOf.get(room.id);
      return from && isSettled(room) && room.hostId !== from ? [{ room, from, at }] : [];
    });
    this.seen = [...moved, ...this.seen].slice(0, MAX_MOVES);
    this.hostOf = new Map(
      rooms.map((room) => [room.id, isSettled(room) ? room.hostId : this.hostOf.get(room.id)]),
    );
  }

  isRecent(roomId: string, now: number): boolean {
    return this.seen.some(({ room, at }) => room.id === roomId && now - at < RECENT_MS);
  }
}

/** While a room starts or is restored, its listed host is only where it is headed. */
function isSettled(room: Room): room is Room & { hostId: string } {
  return room.hostId !== null && room.state !== "starting" && room.state !== "restoring";
}
