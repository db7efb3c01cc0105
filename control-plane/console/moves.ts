import type { Room } from "./fleet-api.js";

const MAX_MOVES = 100;
const RECENT_MS = 10_000;

export interface Move {
  readonly room: Room;
  readonly from: string;
  readonly at: number;
}

/** A move is over sooner than the page asks again, so it is told from where a room was last seen. */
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

/** Until then, the host that is listed is only where the room is headed. */
function isSettled(room: Room): room is Room & { hostId: string } {
  return room.hostId !== null && room.state !== "starting" && room.state !== "restoring";
}
