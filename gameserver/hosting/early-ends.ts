import { MAX_ROOMS_PER_HOST } from "../../runtime/link/messages.js";
import type { HostContext } from "../core/context.js";

/** Kicks and leaves that reached this host before their room did. */
export class EarlyEnds {
  /** By room, in order of expiry. */
  private readonly kept = new Map<string, { playerIds: Set<string>; untilMs: number }>();

  constructor(private readonly context: Pick<HostContext, "clock" | "settings">) {}

  get size(): number {
    return this.kept.size;
  }

  keep(roomId: string, playerIds: readonly string[]): void {
    const { clock, settings } = this.context;
    const all = new Set([...this.take(roomId), ...playerIds]);
    // Safe to drop: the control plane repeats a release once it sees the room here.
    if (this.kept.size >= MAX_ROOMS_PER_HOST) return;
    this.kept.set(roomId, {
      playerIds: all,
      untilMs: clock.elapsed() + settings.moves.earlyEndSeconds * 1000,
    });
  }

  take(roomId: string): Iterable<string> {
    const ends = this.kept.get(roomId);
    this.kept.delete(roomId);
    return ends?.playerIds ?? [];
  }

  forgetExpired(): void {
    for (const [roomId, { untilMs }] of this.kept) {
      if (untilMs >= this.context.clock.elapsed()) return;
      this.kept.delete(roomId);
    }
  }
}
