import type { Level } from "pino";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Logger } from "../../runtime/logger.js";
import type { HostContext } from "../core/context.js";
import type { RoomReport } from "../hosting/checkpointer.js";
import type { ShardOwner } from "../hosting/shard.js";
import type { SeatRequest } from "../sessions/authenticator.js";
import { RESTORING } from "../sessions/session.js";
import type { Forwarder } from "./forwarder.js";
import type { FromWorker, Question, Series, ToWorker, WorkerState } from "./messages.js";
import { Pipe, readFrame, type EndOfTurn, type PipeListener, type ThreadChannel } from "./pipe.js";

/** Neither a scrape nor a shutdown waits longer for a worker. */
const REPLY_WAIT_MS = 1000;

const NO_ROOMS: WorkerState = {
  totals: { rooms: 0, load: 0, players: 0, handoffs: 0, pace: { stepPercent: 0, latePercent: 0 } },
  checkpoints: { bytes: 0, ageMs: 0 },
  isVacant: true,
  lastStepAtMs: -1,
  sizes: {},
  prepares: 0,
};

export interface HandleOwner extends Omit<ShardOwner, "conditions"> {
  readonly endOfTurn: EndOfTurn;
  /** The worker has thrown, or is gone. */
  failed(error: Error): void;
}

/** The main thread's record of one worker, and its pipe to it. */
export class WorkerHandle {
  state = NO_ROOMS;
  readonly statuses = new Map<string, RoomStatus>();
  /** The `prepare` orders that the state does not yet show, oldest first. */
  readonly arriving: { readonly roomId: string; readonly load: number }[] = [];
  readonly forwarders = new Map<number, Forwarder>();
  /** Its last metrics, kept so that no counter falls when the worker stalls or dies. */
  series: Series = [];
  /** For how long it has not been seen to step. The pool counts it up. */
  stalledMs = 0;
  isGone = false;
  private readonly pipe: Pipe<ToWorker>;
  private readonly logger: Logger;
  private readonly awaitedReplies = new Map<number, () => void>();
  private serial = 0;

  constructor(
    private readonly context: Pick<HostContext, "clock" | "logger">,
    private readonly channel: ThreadChannel,
    private readonly owner: HandleOwner,
    index: number,
  ) {
    this.pipe = new Pipe(channel, owner.endOfTurn);
    // The worker has already made plain data of its errors.
    this.logger = context.logger.child({ worker: index }, { serializers: { err: (err: unknown) => err } });
    const listener: PipeListener<FromWorker> = {
      note: (note) => this.take(note),
      traffic: (kind, session, body) => this.forwarders.get(session)?.send(kind, body),
    };
    channel.listen({
      message: (frame) => this.isGone || readFrame(frame, listener),
      closed: (reason) => this.lose(reason),
    });
  }

  get load(): number {
    return this.arriving.reduce((sum, { load }) => sum + load, this.state.totals.load);
  }

  has(roomId: string): boolean {
    return this.statuses.has(roomId) || this.arriving.some((arrival) => arrival.roomId === roomId);
  }

  /** The part of `load` that is this room's. */
  loadOf(roomId: string): number {
    const status = this.statuses.get(roomId);
    const held = status && status.stage !== "refused" && status.stage !== "closed" ? status.spec.load : 0;
    return this.arriving.reduce((sum, each) => sum + (each.roomId === roomId ? each.load : 0), held);
  }

  tell(note: ToWorker): void {
    if (!this.isGone) this.pipe.note(note);
  }

  order(order: RoomOrder, isHostFull = false): void {
    if (this.isGone) return;
    if (order.type === "prepare") {
      const { id: roomId, load } = order.spec;
      this.arriving.push({ roomId, load: isHostFull ? 0 : Math.max(0, load - this.loadOf(roomId)) });
    }
    this.tell({ type: "order", order, isHostFull });
  }

  present(forwarder: Forwarder, request: SeatRequest, answered: () => void): void {
    if (this.isGone) return dismiss(forwarder);
    const number = this.nextSerial();
    this.forwarders.set(number, forwarder);
    forwarder.forward(
      { pipe: this.pipe, number, answered, forget: () => this.forwarders.delete(number) },
      request,
    );
  }

  /** Resolves on the reply, or when it is too late for one. */
  ask(question: Question): Promise<void> {
    if (this.isGone) return Promise.resolve();
    const id = this.nextSerial();
    this.tell({ type: "ask", id, question });
    return new Promise((resolve) => {
      const finish = (): void => {
        cancelTimer();
        this.awaitedReplies.delete(id);
        resolve();
      };
      const cancelTimer = this.context.clock.after(REPLY_WAIT_MS, finish);
      this.awaitedReplies.set(id, finish);
    });
  }

  /** Ends the thread, and tells any player whom it has left to look for their room. */
  end(): void {
    if (this.isGone) return;
    this.isGone = true;
    this.channel.close();
    this.state = NO_ROOMS;
    this.statuses.clear();
    this.arriving.length = 0;
    for (const finish of this.awaitedReplies.values()) finish();
    this.forwarders.forEach(dismiss);
  }

  /** Reports the worker's rooms as gone, so that they are restored before any player reports silence. */
  lose(reason: string): void {
    if (this.isGone) return;
    const roomIds = [...this.statuses.keys()];
    this.end();
    this.owner.failed(new Error(`The worker is lost: ${reason}. Rooms to restore: ${roomIds.length}.`));
    for (const roomId of roomIds) this.owner.report({ type: "gone", roomId });
    this.owner.settled();
  }

  private nextSerial(): number {
    return (this.serial = (this.serial + 1) >>> 0);
  }

  private take(note: FromWorker): void {
    switch (note.type) {
      case "report":
        return this.passOn(note.report);
      case "state":
        this.arriving.splice(0, note.state.prepares - this.state.prepares);
        if (note.state.lastStepAtMs !== this.state.lastStepAtMs) this.stalledMs = 0;
        this.state = note.state;
        return note.hasSettled ? this.owner.settled() : undefined;
      case "statuses":
        for (const room of note.rooms) this.statuses.set(room.spec.id, room);
        return;
      case "reply":
        this.series = note.series ?? this.series;
        return this.awaitedReplies.get(note.id)?.();
      case "log": {
        const { level, msg, ...fields } = JSON.parse(note.line) as { level: Level; msg: string };
        return this.logger[level](fields, msg);
      }
      case "fault":
        return this.owner.failed(note.error);
      default:
        return this.forwarders.get(note.session)?.obey(note);
    }
  }

  private passOn(report: RoomReport): void {
    if (report.type === "room") this.statuses.set(report.room.spec.id, report.room);
    else if (report.type === "gone") this.statuses.delete(report.roomId);
    this.owner.report(report);
  }
}

function dismiss({ session }: Forwarder): void {
  session.refuse("room_restoring", RESTORING);
}
