import { every, type CancelTimer } from "../../protocol/clock.js";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { HostContext } from "../core/context.js";
import type { SeatRequest } from "../sessions/front-door.js";
import type { Session } from "../sessions/session.js";
import { Admission } from "./admission.js";
import { Checkpointer, CHECKPOINT_ROUND_MS } from "./checkpointer.js";
import type { FrozenTally } from "./move-pacer.js";
import { RoomTable, type TableOwner } from "./room-table.js";
import type { Census, CheckpointSummary, ShardOwner, Shards } from "./shards.js";
import { StepLoop } from "./step-loop.js";

export const WATCH_PERIOD_MS = 100;
export const TIDY_PERIOD_MS = 1000;
/** A moving room's players wait through many exchanges, and a rest would lengthen each. */
const HURRY_MS = 1000;

/** The rooms of one thread: it steps them, saves them, seats their players and reports their changes. */
export class Shard implements Shards {
  private readonly table: RoomTable;
  private readonly admission: Admission;
  private readonly loop: StepLoop;
  private readonly checkpointer: Checkpointer;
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
      unavailability: () => owner.conditions().unavailability,
      roomChanged: (roomId) => {
        this.changedRooms.add(roomId);
        this.refresh();
      },
      handoffEnded: () => this.refresh(),
    };
    const table = (this.table = new RoomTable(context, tableOwner, tally));
    this.admission = new Admission(context, table.copies);
    this.loop = new StepLoop(context, context.build.game.tickRate, (steps) =>
      table.runFrame(steps, owner.conditions().mayFreeze),
    );
    const checkpointer = new Checkpointer(context, table.copies, (message) => owner.report(message));
    this.checkpointer = checkpointer;
    // Counting rounds, not time, means that a stall of this thread is nobody's silence.
    this.timers = [
      every(context.clock, WATCH_PERIOD_MS, () =>
        table.copies.forEach((copy) => copy.watch(WATCH_PERIOD_MS)),
      ),
      every(context.clock, CHECKPOINT_ROUND_MS, () => owner.conditions().isLinked && checkpointer.runRound()),
      every(context.clock, TIDY_PERIOD_MS, () => table.earlyEnds.forgetExpired()),
    ];
  }

  get lastStepAtMs(): number {
    return this.loop.lastRanAtMs;
  }

  get msSinceLastStep(): number {
    return this.context.clock.elapsed() - this.lastStepAtMs;
  }

  get msToRest(): number {
    return this.context.clock.elapsed() < this.hurriedUntilMs ? 0 : this.loop.msToNextStep;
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

  census(): Census {
    const { copies, load, handoffs, stepper } = this.table;
    const slowRooms = stepper.slowRoomIds;
    let players = 0;
    for (const copy of copies.values()) players += copy.live?.playerCount ?? 0;
    return {
      rooms: copies.size,
      load,
      players,
      handoffs,
      pace: this.loop.pace,
      ...(slowRooms.length > 0 && { slowRooms }),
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
    // The fleet may never hear of this end, and would then restore a match whose players were told of it.
    for (const copy of this.table.copies.values())
      if (copy.stage === "running" && !this.checkpointer.isStored(copy)) copy.force(reason);
    this.settle();
  }

  async halt(dismiss: boolean): Promise<void> {
    this.settle();
    this.loop.stop();
    for (const cancel of this.timers) cancel();
    // These settle after the link has closed: to report them as gone would disown what may yet be stored.
    if (dismiss) for (const copy of this.table.copies.values()) this.table.drop(copy, "restoring");
    this.table.abortLastJobs();
  }

  /** Acts on a whole turn's changes at once, when no room is in the middle of anything. */
  private settle(): void {
    const { table, owner } = this;
    for (const roomId of this.changedRooms) {
      this.admission.roomChanged(roomId);
      const spent = table.copies.get(roomId);
      if (spent?.isSpent) table.drop(spent, "closed");
      this.changedRooms.delete(roomId);
      const copy = table.copies.get(roomId);
      owner.report(copy ? { type: "room", room: copy.status() } : { type: "gone", roomId });
    }
    this.isSettling = false;
    owner.settled();
  }
}
