import { every, type CancelTimer } from "../../protocol/clock.js";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { SeatRequest } from "../sessions/front-door.js";
import type { Session } from "../sessions/session.js";
import { Usher } from "../sessions/usher.js";
import { Checkpointer, CHECKPOINT_ROUND_MS } from "./checkpointer.js";
import type { HostContext } from "./context.js";
import type { FrozenTally } from "./move-pacer.js";
import { RoomTable, type TableOwner } from "./room-table.js";
import type { Census, ShardOwner, Shards } from "./shards.js";
import { StepLoop } from "./step-loop.js";

export const WATCH_PERIOD_MS = 100;
export const TIDY_PERIOD_MS = 1000;
/** A moving room's players wait through many exchanges, and a rest would lengthen each. */
const HURRY_MS = 1000;

/** The rooms of one thread: it steps them, saves them, seats their players and reports their changes. */
export class Shard implements Shards {
  private readonly table: RoomTable;
  private readonly usher: Usher;
  private readonly loop: StepLoop;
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
    this.usher = new Usher(context, table.copies);
    this.loop = new StepLoop(context, context.build.game.tickRate, (steps) =>
      table.runFrame(steps, owner.conditions().mayFreeze),
    );
    const checkpointer = new Checkpointer(context, table.copies, (message) => owner.report(message));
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
    const { size: waiting } = this.usher;
    return { copies: copies.size, departures: pacer.size, handoffs, earlyEnds: earlyEnds.size, waiting };
  }

  census(): Census {
    const { copies, load, handoffs } = this.table;
    let players = 0;
    for (const copy of copies.values()) players += copy.live?.playerCount ?? 0;
    return { rooms: copies.size, load, players, handoffs, pace: this.loop.pace };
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
    this.usher.present(session, request, answered);
  }

  parkRooms(): void {
    for (const copy of this.table.copies.values()) copy.park();
  }

  async forceRooms(reason: string): Promise<void> {
    for (const copy of this.table.copies.values()) if (copy.stage === "running") copy.force(reason);
    this.settle();
  }

  async halt(dismiss: boolean): Promise<void> {
    this.settle();
    this.loop.stop();
    for (const cancel of this.timers) cancel();
    // These settle after the link has closed: to report them as gone would disown what may yet be stored.
    if (dismiss) for (const copy of this.table.copies.values()) this.table.drop(copy, "restoring");
  }

  /** Acts on a whole turn's changes at once, when no room is in the middle of anything. */
  private settle(): void {
    const { table, owner } = this;
    for (const roomId of this.changedRooms) {
      this.usher.roomChanged(roomId);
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
