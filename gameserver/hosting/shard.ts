import { every, type CancelTimer } from "../../protocol/clock.js";
import type { HostStatus, KeptContract, Pace, RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import type { Seater, SeatRequest } from "../sessions/authenticator.js";
import type { SessionListener } from "../sessions/gateway-relay.js";
import { isTurnBased } from "../rooms/game-build.js";
import type { Session } from "../sessions/session.js";
import { PEER_BEAT_MS } from "../standby/peer-records.js";
import { Admission } from "./admission.js";
import {
  CHECKPOINT_ROUND_MS,
  Checkpointer,
  type CheckpointSummary,
  type RoomReport,
} from "./checkpointer.js";
import { describeRoom } from "./describe-room.js";
import { countForeignPlayers } from "./foreign-players.js";
import type { FrozenTally } from "./move-pacer.js";
import { REPLAY_ROUND_MS, ReplayChecker } from "./replay-checker.js";
import { RoomTable, type Conditions, type TableOwner } from "./room-table.js";
import { StepLoop } from "./step-loop.js";

export const WATCH_PERIOD_MS = PEER_BEAT_MS;
export const TIDY_PERIOD_MS = 1000;
/** For this long after an order about a move, sockets are read at once, to keep the pause short. */
const HURRY_MS = 1000;

export type ShardTotals = Omit<HostStatus, "ready" | "terminating" | "stalled" | "fetches" | "onTrial"> & {
  pace: Pace;
};

export interface ShardOwner {
  conditions(): Conditions;
  report(message: RoomReport): void;
  /** Called when the changes of one turn of the event loop have been reported. */
  settled(): void;
}

/** All of a host's rooms: one shard on its own thread, or a pool of workers with a shard each. */
export interface Shards extends Seater {
  /** The longest such time among the step loops. */
  readonly msSinceLastStep: number;
  /** Until the next step, or 0 while rooms move and in a turn-based game. Absent where the steps run on other threads. */
  readonly msToRest?: number;
  /** No copy and no handoff is left. */
  readonly isEmpty: boolean;
  /** No handoff is left, and no copy other than refused ones, so the host may stop. */
  readonly isVacant: boolean;
  readonly sizes: Record<string, number>;
  readonly checkpoints: CheckpointSummary;
  has(roomId: string): boolean;
  totals(): ShardTotals;
  roomStatuses(): RoomStatus[];
  /** Call when the conditions may have changed. `settled` follows soon. */
  refresh(): void;
  obey(order: RoomOrder): void;
  /** Absent where the rooms run on this thread, and so share the host's build. */
  shareContracts?(contracts: readonly KeptContract[]): void;
  /** The listener to which the transport must pass a new session's messages. */
  listenerFor(session: Session, connection: PlayerConnection): SessionListener;
  /** Parks as many rooms as the link can carry at once. Call it again as they go. */
  parkRooms(): void;
  /** Ends every running room that could not be restored. */
  forceRooms(reason: string): Promise<void>;
  /** The caller must close the link at once. With `dismiss`, players are told to look for their room. */
  halt(dismiss: boolean): Promise<void>;
}

/** The rooms of one thread: it steps them, saves them, seats their players and reports their changes. */
export class Shard implements Shards {
  private readonly table: RoomTable;
  private readonly admission: Admission;
  private readonly loop: StepLoop;
  private readonly checkpointer: Checkpointer;
  private readonly checker: ReplayChecker;
  private readonly timers: CancelTimer[];
  private readonly changedRooms = new Set<string>();
  private isSettling = false;
  private hurriedUntilMs = 0;

  constructor(
    private readonly context: HostContext,
    private readonly owner: ShardOwner,
    tally?: FrozenTally,
  ) {
    const tableOwner: TableOwner = {
      conditions: () => owner.conditions(),
      roomChanged: (roomId) => {
        this.changedRooms.add(roomId);
        this.refresh();
      },
      handoffEnded: () => this.refresh(),
      record: (report) => owner.report(report),
    };
    const table = (this.table = new RoomTable(context, tableOwner, tally));
    this.admission = new Admission(context, table.copies);
    this.loop = table.stepper.loop;
    const checkpointer = new Checkpointer(context, table.copies, (message) => owner.report(message));
    this.checkpointer = checkpointer;
    this.checker = new ReplayChecker(context, table.copies);
    // Silence is counted in timer rounds, so that a stall of this thread is not blamed on the clients.
    this.timers = [
      every(context.clock, WATCH_PERIOD_MS, () => this.watch()),
      every(context.clock, CHECKPOINT_ROUND_MS, () => checkpointer.runRound(owner.conditions().isLinked)),
      every(context.clock, TIDY_PERIOD_MS, () => table.earlyEnds.forgetExpired()),
    ];
    if (context.settings.rooms.replayPercent !== 0)
      this.timers.push(every(context.clock, REPLAY_ROUND_MS, () => this.checker.runRound()));
  }

  get lastStepAtMs(): number {
    return this.loop.lastRanAtMs;
  }

  get msSinceLastStep(): number {
    return this.context.clock.elapsed() - this.lastStepAtMs;
  }

  get msToRest(): number {
    // A turn-based room steps as soon as a command comes.
    const isHurried =
      isTurnBased(this.context.build.game) || this.context.clock.elapsed() < this.hurriedUntilMs;
    return isHurried ? 0 : this.loop.msToNextStep;
  }

  get isEmpty(): boolean {
    return this.table.copies.size === 0 && this.table.handoffs === 0;
  }

  get isVacant(): boolean {
    const { handoffs, copies } = this.table;
    return handoffs === 0 && [...copies.values()].every((copy) => copy.stage === "refused");
  }

  get sizes(): Record<string, number> {
    const { copies, pacer, handoffs, earlyEnds } = this.table;
    const { size: waiting } = this.admission;
    return { copies: copies.size, departures: pacer.size, handoffs, earlyEnds: earlyEnds.size, waiting };
  }

  get checkpoints(): CheckpointSummary {
    return this.checkpointer.summary;
  }

  has(roomId: string): boolean {
    return this.table.copies.has(roomId);
  }

  totals(): ShardTotals {
    const { copies, load, handoffs, stepper } = this.table;
    const slowRooms = stepper.slowRoomIds;
    let [players, unprotectedRooms, longestPauseMs] = [0, 0, 0];
    for (const { live, stage, takeoverPauseMs } of copies.values()) {
      longestPauseMs = Math.max(longestPauseMs, takeoverPauseMs);
      players += live?.playerCount ?? 0;
      if (stage === "running" && !live!.protection.isProtected) unprotectedRooms++;
    }
    return {
      rooms: copies.size,
      load,
      players,
      handoffs,
      pace: this.loop.pace,
      record: this.table.keeper.record,
      unprotectedRooms,
      ...(longestPauseMs > 0 && { takeoverPauseMs: longestPauseMs }),
      ...(this.checker.hasDiffered && { nondeterministic: true }),
      ...(slowRooms.length > 0 && { slowRooms }),
      ...(!this.context.build.foreign.isEmpty && countForeignPlayers(copies.values())),
    };
  }

  roomStatuses(): RoomStatus[] {
    return Array.from(this.table.copies.values(), (copy) => copy.status());
  }

  refresh(): void {
    if (this.isSettling) return;
    this.isSettling = true;
    queueMicrotask(() => this.settle());
  }

  obey(order: RoomOrder, isHostFull?: boolean): void {
    if (order.type === "unstored") return this.checkpointer.noteUnstored(order.roomId);
    if (order.type === "prove") return this.checkpointer.prove(order.roomId);
    if (order.type === "describe") {
      const description = describeRoom(this.context.build.game, this.table.copies.get(order.roomId), order);
      return this.owner.report({ type: "description", requestId: order.requestId, description });
    }
    if (
      order.type === "move" ||
      order.type === "redirect" ||
      (order.type === "prepare" && order.checkpoint)
    ) {
      this.hurriedUntilMs = this.context.clock.elapsed() + HURRY_MS;
    }
    this.table.obey(order, isHostFull);
  }

  listenerFor(session: Session): Session {
    return session;
  }

  present(session: Session, request: SeatRequest, answered: () => void): void {
    this.admission.present(session, request, answered);
  }

  parkRooms(): void {
    const { copies, pacer } = this.table;
    let frozenBytes = 0;
    for (const copy of copies.values()) frozenBytes += copy.frozenBytes;
    for (const copy of copies.values()) {
      const before = copy.frozenBytes;
      if (before > 0 || frozenBytes < pacer.maxFrozenBytes) copy.park(this.checkpointer.isStored(copy));
      frozenBytes += copy.frozenBytes - before;
    }
  }

  async forceRooms(reason: string): Promise<void> {
    // A room with a stored checkpoint is left to be restored: the control plane might never hear that it ended.
    for (const copy of this.table.copies.values())
      if (copy.stage === "running" && !this.checkpointer.isStored(copy)) copy.force(reason);
    this.settle();
  }

  async halt(dismiss: boolean): Promise<void> {
    this.settle();
    this.loop.stop();
    for (const cancel of this.timers) cancel();
    // These drops are never reported, as the link closes first. A report could disown a checkpoint in flight.
    for (const copy of this.table.copies.values()) {
      if (dismiss) this.table.drop(copy, "restoring");
      else copy.live?.releaseState();
    }
    this.table.abortLastJobs();
    this.table.peers.close();
  }

  private watch(): void {
    const { copies, peers } = this.table;
    const { mayProtect, isOnTrial } = this.owner.conditions();
    for (const copy of copies.values()) {
      // No drop can commit under such a replica, and the room is back to the release's guarantees.
      if (!mayProtect && copy.live?.protection.standby) copy.live.protection.assign(null);
      copy.followTrial(isOnTrial);
      copy.watch(WATCH_PERIOD_MS);
    }
    peers.beat();
  }

  /** Reports all changes of one turn of the event loop together, when no room's method is running. */
  private settle(): void {
    const { table, owner } = this;
    while (this.changedRooms.size > 0) {
      const roomIds = new Set(this.changedRooms);
      this.admission.roomsChanged(roomIds);
      for (const roomId of roomIds) {
        const spent = table.copies.get(roomId);
        if (spent?.isSpent) table.drop(spent, "closed");
        this.changedRooms.delete(roomId);
        const copy = table.copies.get(roomId);
        // Seating may have ended the room.
        if (copy?.stage !== "running") this.admission.roomsChanged(new Set([roomId]));
        owner.report(copy ? { type: "room", room: copy.status() } : { type: "gone", roomId });
      }
    }
    this.isSettling = false;
    owner.settled();
  }
}
