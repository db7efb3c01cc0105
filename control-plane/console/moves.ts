import type { Room } from "./fleet-api.js";

const MAX_MOVES = 100;
const RECENT_MS = 10_000;

export interface Move {
  readonly room: Room;
  readonly from: string;
  readonly kind: "move" | "takeover" | "rewind";
  readonly at: number;
}

/** Detects moves by comparing each room's host between refreshes, since a move is over too soon to be seen. */
export class Moves {
  /** Newest first. */
  seen: readonly Move[] = [];
  /** Each room as it was when it last had a host. */
  private known = new Map<string, Room | undefined>();

  observe(rooms: readonly Room[], at: number): void {
    const moved = rooms.flatMap((room) => {
      const before = this.known.get(room.id);
      if (!before?.hostId || !isSettled(room) || room.hostId === before.hostId) return [];
      return [{ room, from: before.hostId, kind: kindOf(before, room), at }];
    });
    this.seen = [...moved, ...this.seen].slice(0, MAX_MOVES);
    this.known = new Map(rooms.map((room) => [room.id, isSettled(room) ? room : this.known.get(room.id)]));
  }

  isRecent(roomId: string, now: number): boolean {
    return this.seen.some(({ room, at }) => room.id === roomId && now - at < RECENT_MS);
  }
}

/** While a room starts or is restored, its listed host is only where it is headed. */
function isSettled(room: Room): room is Room & { hostId: string } {
  return room.hostId !== null && room.state !== "starting" && room.state !== "restoring";
}

/** While the control plane is being upgraded, an answer may come from a replica that lists no history. */
function kindOf({ history: before }: Partial<Room>, { history: after }: Partial<Room>): Move["kind"] {
  if (!before || !after) return "move";
  if (after.rewinds > before.rewinds) return "rewind";
  return after.takeovers > before.takeovers ? "takeover" : "move";
}
