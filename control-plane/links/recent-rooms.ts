import type { Clock } from "../../protocol/clock.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { LastReport } from "../rooms/plan-room.js";
import { isIn, isOwnedBy, isReservedAt, type RoomRecord } from "../rooms/room.js";

/** Longer than a store that fails over is behind, together with the wait for the next sweep. */
const KEPT_MS = 30_000;

/** What has lately happened to one host's rooms, in case the store fails over and forgets it. All is by room. */
export class RecentRooms {
  /** Of rooms that the host has ended or let go of. */
  private readonly lastReports = new Map<string, LastReport & { atMs: number }>();
  /** Rooms that came from another host or from the store, and were not started here. */
  private readonly movedIn = new Map<string, { atMs: number }>();
  /** The last move that has been on its way here. */
  private readonly moves = new Map<string, { arrivalId: string; isAborted: boolean; atMs: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly hostId: string,
  ) {}

  /** Rooms that moved here and ended. If the store has lost the whole move, no index of it names this host. */
  get endedAfterMoving(): string[] {
    return [...this.movedIn.keys()].filter((roomId) => this.lastReports.get(roomId)?.result);
  }

  lastReportOf(roomId: string): LastReport | undefined {
    return this.lastReports.get(roomId);
  }

  abortedMoveOf(roomId: string): string | undefined {
    const move = this.moves.get(roomId);
    return move?.isAborted ? move.arrivalId : undefined;
  }

  noteLastReport({ spec, epoch, arrivalId, grant, result }: RoomStatus): void {
    const earlier = this.lastReports.get(spec.id);
    // A host stops repeating a result once it is recorded.
    if (earlier?.epoch === epoch) result ??= earlier.result;
    this.lastReports.set(spec.id, { epoch, arrivalId, grant, result, atMs: this.clock.elapsed() });
  }

  noteMovedIn(roomId: string): void {
    this.movedIn.set(roomId, { atMs: this.clock.elapsed() });
  }

  /** Call it with each record that is read. */
  noteRecord(roomId: string, room: RoomRecord | undefined): void {
    const { hostId, moves } = this;
    const last = moves.get(roomId);
    const arrivalId =
      room && isIn(room, "moving") && isReservedAt(room, hostId) && room.state.target.arrivalId;
    const atMs = this.clock.elapsed();
    if (room && isOwnedBy(room, hostId)) moves.delete(roomId);
    else if (arrivalId && arrivalId !== last?.arrivalId)
      moves.set(roomId, { arrivalId, isAborted: false, atMs });
    else if (!arrivalId && last?.isAborted === false) moves.set(roomId, { ...last, isAborted: true, atMs });
  }

  forgetOld(): void {
    for (const kept of [this.lastReports, this.movedIn, this.moves])
      for (const [roomId, { atMs }] of kept) if (this.clock.elapsed() - atMs > KEPT_MS) kept.delete(roomId);
  }
}
