import type { Frame } from "../../protocol/codec/index.js";
import { QUIET_SNAPSHOT_MS } from "../../protocol/messages.js";
import type { SharedView } from "../replication/views.js";
import { isTurnBased, type GameBuild } from "../rooms/game-build.js";
import type { ReadonlyPlayer, ReadonlyRoomData } from "../rooms/room-data.js";
import type { Session } from "../sessions/session.js";

/** For jitter, and for the step that an input waits to be sent. */
const SPARE_STEPS = 2;

/**
 * On a lossy link a repeated snapshot makes up for a lost one. Frames are news in themselves, and so is the tick
 * under lag compensation. A turn-based room is quiet for everyone.
 */
export function mayBeQuiet({ game, historySteps }: GameBuild, session: Session): boolean {
  return !session.lossy && !game.frames && historySteps === 0 && !isTurnBased(game);
}

/** Picks the snapshots for a client that wants none that say nothing. */
export class QuietFilter {
  private sentTick = -Infinity;
  private sentReceived = 0;
  private sentApplied = 0;

  constructor(
    private readonly room: Pick<ReadonlyRoomData, "tick" | "tickRate" | "limits">,
    private readonly player: ReadonlyPlayer | null,
    private readonly stepsPerSnapshot: number,
  ) {}

  /** Whether to send this snapshot. It is `isNeeded` if something else goes out, which may refer to its tick. */
  passes(view: SharedView, base: Frame | null, isNeeded: boolean): boolean {
    const { tick, tickRate } = this.room;
    const { received = 0, applied = 0 } = this.player?.inputs ?? {};
    const nextGap = tick + this.stepsPerSnapshot - this.sentTick;
    const isNews =
      isNeeded ||
      (1000 * nextGap) / tickRate > QUIET_SNAPSHOT_MS ||
      nextGap > this.stepsUntilStall ||
      received !== this.sentReceived ||
      applied !== this.sentApplied ||
      // A delta with no change has no bit set.
      view.encode(base).some((byte) => byte !== 0);
    if (isNews) [this.sentTick, this.sentReceived, this.sentApplied] = [tick, received, applied];
    return isNews;
  }

  /** A client stops making inputs once `maxQueuedInputs` await an `ack`, counting those that it has left out. */
  private get stepsUntilStall(): number {
    const { tickRate, limits } = this.room;
    const { inputs, roundTripMs = 0 } = this.player ?? {};
    if (!inputs?.hold) return Infinity;
    return limits.maxQueuedInputs - (roundTripMs * tickRate) / 1000 - inputs.hold.lead - SPARE_STEPS;
  }
}
