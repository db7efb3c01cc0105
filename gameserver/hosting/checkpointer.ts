import { CHECKPOINT_MS, type HostMessage, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { HostContext } from "../core/context.js";
import type { RoomCopy } from "./room-copy.js";

const ROUNDS = 10;
export const CHECKPOINT_ROUND_MS = CHECKPOINT_MS / ROUNDS;
/** A host saves no further room in a round once it has this much, or has held up its steps for this long. */
const MAX_ROUND = { bytes: 8 * 1024 * 1024, ms: 25 };
/** After this long of failed saves the stored checkpoint is deleted, since a restore would undo too much. */
const UNSAVABLE_MS = 10_000;
/** The control plane reports only failures, so a checkpoint counts as stored again after this long with none. */
const UNSTORED_MS = 5000;

export type RoomReport = Extract<HostMessage, { type: "room" | "gone" | "checkpoints" | "description" }>;

/** The total size of the running rooms' last checkpoints, and the age of the oldest. */
export interface CheckpointSummary {
  readonly bytes: number;
  readonly ageMs: number;
}

interface SaveState {
  /** When the room is next reported as alive, and becomes due for a checkpoint. */
  turnAtMs: number;
  isDue: boolean;
  /** Whether the store should have a checkpoint of it. */
  isStored: boolean;
  bytes: number;
  triedAtMs: number;
  /** When the checkpoint that the store has was made, as far as is known. */
  storedAtMs: number;
  earlierStoredAtMs: number;
  unstoredAtMs: number;
  unsavableSinceMs: number | null;
}

/**
 * Saves every room once a second, a tenth of them at a time, so that no step waits for them all. When
 * rooms are too large for that, the one that has waited longest goes first.
 */
export class Checkpointer {
  private readonly states = new WeakMap<RoomCopy, SaveState>();
  private opened = 0;

  constructor(
    private readonly context: Pick<HostContext, "clock" | "build" | "settings" | "metrics" | "isolation">,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
    private readonly send: (message: RoomReport) => void,
  ) {}

  get summary(): CheckpointSummary {
    const nowMs = this.context.clock.elapsed();
    let [bytes, ageMs] = [0, 0];
    for (const copy of this.copies.values()) {
      const state = copy.stage === "running" ? this.states.get(copy) : undefined;
      if (!state || this.context.build.game.movable === false) continue;
      bytes += state.bytes;
      ageMs = Math.max(ageMs, nowMs - state.storedAtMs);
    }
    return { bytes, ageMs };
  }

  /** Whether the room could be restored if this host went now. */
  isStored(copy: RoomCopy): boolean {
    return this.states.get(copy)?.isStored ?? copy.origin !== "created";
  }

  noteUnstored(roomId: string): void {
    const copy = this.copies.get(roomId);
    const state = copy && this.states.get(copy);
    if (!state) return;
    state.storedAtMs = state.earlierStoredAtMs;
    state.unstoredAtMs = this.context.clock.elapsed();
  }

  runRound(): void {
    const { clock, metrics, isolation, settings } = this.context;
    const startMs = clock.elapsed();
    const rooms = new Map<RoomCopy, PeriodicCheckpoint>();
    const due: RoomCopy[] = [];
    for (const copy of this.copies.values()) {
      if (!copy.isOwned) continue;
      const state = this.stateOf(copy, startMs);
      // Timers fire a little early or late, and a turn belongs to the nearest round.
      const lateMs = startMs + CHECKPOINT_ROUND_MS / 2 - state.turnAtMs;
      if (lateMs >= 0) {
        state.turnAtMs += CHECKPOINT_MS * (1 + Math.floor(lateMs / CHECKPOINT_MS));
        state.isDue = true;
        rooms.set(copy, { roomId: copy.spec.id, epoch: copy.epoch });
      }
      if (state.isDue && copy.stage === "running") due.push(copy);
    }

    let bytes = 0;
    const triedAtMs = (copy: RoomCopy): number => this.states.get(copy)!.triedAtMs;
    due.sort((one, other) => triedAtMs(one) - triedAtMs(other));
    isolation.limit(due, settings.rooms.hangSeconds, (copy) => {
      const isSpent =
        bytes >= MAX_ROUND.bytes / settings.workers || clock.elapsed() - startMs >= MAX_ROUND.ms;
      if (isSpent && copy !== due[0]) return;
      const saved = this.save(copy, startMs);
      bytes += saved?.length ?? 0;
      if (saved !== undefined) rooms.set(copy, { roomId: copy.spec.id, epoch: copy.epoch, bytes: saved });
    });
    if (rooms.size === 0) return;
    this.send({ type: "checkpoints", rooms: [...rooms.values()] });
    metrics.checkpointBytes.inc(bytes);
    metrics.checkpointSeconds.inc((clock.elapsed() - startMs) / 1000);
  }

  private stateOf(copy: RoomCopy, nowMs: number): SaveState {
    let state = this.states.get(copy);
    if (state) return state;
    // A room that was loaded from a checkpoint has one in the store already.
    const isStored = copy.origin !== "created";
    state = {
      turnAtMs: nowMs + (this.opened++ % ROUNDS) * CHECKPOINT_ROUND_MS,
      isDue: !isStored,
      isStored,
      bytes: 0,
      triedAtMs: isStored ? nowMs : -Infinity,
      storedAtMs: nowMs,
      earlierStoredAtMs: nowMs,
      unstoredAtMs: -Infinity,
      unsavableSinceMs: null,
    };
    this.states.set(copy, state);
    return state;
  }

  /** Undefined leaves the stored checkpoint as it is, and null deletes it. */
  private save(copy: RoomCopy, nowMs: number): Uint8Array | null | undefined {
    const state = this.states.get(copy)!;
    state.isDue = false;
    state.triedAtMs = nowMs;
    const saved = copy.trySave(false);
    if (!saved) {
      state.unsavableSinceMs ??= nowMs;
      state.isStored &&= nowMs - state.unsavableSinceMs < UNSAVABLE_MS;
      return state.isStored ? undefined : null;
    }
    Object.assign(state, { isStored: true, bytes: saved.length, unsavableSinceMs: null });
    if (nowMs - state.unstoredAtMs >= UNSTORED_MS) {
      state.earlierStoredAtMs = state.storedAtMs;
      state.storedAtMs = nowMs;
    }
    return saved;
  }
}
