import { isDeepStrictEqual } from "node:util";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { rooms } from "../rooms/room.js";
import type { Store } from "../store/store.js";

/**
 * A host's rooms whose last plan had nothing to do, and depended on no time. While a room's report and its record's
 * version stay the same, so would its plan, and a sweep need not decode the record or plan again.
 */
export class SettledRooms {
  private readonly rooms = new Map<string, { readonly copy: RoomStatus; readonly version: string }>();

  add(copy: RoomStatus, version: string): void {
    this.rooms.set(copy.spec.id, { copy, version });
  }

  delete(roomId: string): void {
    this.rooms.delete(roomId);
  }

  clear(): void {
    this.rooms.clear();
  }

  /** The ids of those that are still settled. It forgets the others. */
  async check(store: Store, copies: ReadonlyMap<string, RoomStatus>): Promise<Set<string>> {
    const known = [...this.rooms];
    const stored = await store.get(known.map(([roomId]) => rooms.key(roomId)));
    const settled = new Set<string>();
    for (const [position, [roomId, { copy, version }]] of known.entries()) {
      if (copies.get(roomId) !== copy || stored[position]?.version !== version) this.rooms.delete(roomId);
      else if (this.rooms.has(roomId)) settled.add(roomId);
    }
    return settled;
  }
}

/** Gives `known` itself, brought up to date, if only the time played has changed. A running room's spec never does. */
export function mergeReport(known: RoomStatus | undefined, reported: RoomStatus): RoomStatus {
  if (known?.stage !== "running") return reported;
  const seating = reported.seating && { ...reported.seating, playedMs: known.seating?.playedMs };
  if (!isDeepStrictEqual(known, { ...reported, spec: known.spec, ...(seating && { seating }) }))
    return reported;
  if (known.seating) known.seating.playedMs = reported.seating!.playedMs;
  return known;
}
