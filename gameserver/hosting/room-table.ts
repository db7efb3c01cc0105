import { MAX_ROOMS_PER_HOST, type RoomOrder } from "../../runtime/link/messages.js";
import { canSleep, completeRules } from "../../runtime/room-rules.js";
import type { HostContext } from "../core/context.js";
import { roomLimitsOf } from "../core/settings.js";
import { Room } from "../rooms/room.js";
import { RESTORING, type Session } from "../sessions/session.js";
import { Peers } from "../standby/peers.js";
import { EarlyEnds } from "./early-ends.js";
import { gameLogOf } from "./game-log.js";
import type { JobRunner } from "./job-runner.js";
import { MovePacer, type FrozenTally } from "./move-pacer.js";
import { Recorders, type RecordingReport } from "./recorder.js";
import { ReturnPoint } from "./return-point.js";
import { RoomCopy } from "./room-copy.js";
import { RoomLoader, type Loaded, type LoaderOwner } from "./room-loader.js";
import { Stepper } from "./stepper.js";
import { RecordKeeper } from "./track-record.js";

type Order<Type> = Extract<RoomOrder, { type: Type }>;

/** What holds for all of a host's rooms. */
export interface Conditions {
  /** Why the host takes no new room, or null if it does. */
  readonly unavailability: string | null;
  readonly isLinked: boolean;
  readonly mayFreeze: boolean;
  /** False under a replica of release 0.1, which could never drop a standby. */
  readonly mayProtect: boolean;
  readonly isOnTrial: boolean;
}

export interface TableOwner {
  conditions(): Conditions;
  /** The copy of this room has changed or gone. */
  roomChanged(roomId: string): void;
  handoffEnded(): void;
  record(report: RecordingReport): void;
}

/** All of a shard's copies, and the orders that create, move and remove them. */
export class RoomTable implements LoaderOwner {
  readonly copies = new Map<string, RoomCopy>();
  readonly pacer: MovePacer;
  readonly earlyEnds: EarlyEnds;
  readonly stepper: Stepper;
  readonly peers: Peers;
  readonly keeper: RecordKeeper;
  readonly recorders: Recorders;
  private readonly loader: RoomLoader;
  /** Redirected sockets that have yet to close. */
  private redirects = 0;
  /** The unfinished jobs of rooms that have closed and been removed. */
  private readonly lastJobs = new Set<JobRunner>();
  private prepared = 0;

  constructor(
    private readonly context: HostContext,
    private readonly owner: TableOwner,
    tally?: FrozenTally,
  ) {
    this.pacer = new MovePacer(context, tally);
    this.earlyEnds = new EarlyEnds(context);
    this.peers = new Peers(context);
    this.keeper = new RecordKeeper(context.build.game.tickRate);
    this.recorders = new Recorders(context, (report) => owner.record(report));
    this.loader = new RoomLoader(context, this);
    this.stepper = new Stepper(
      context,
      this.copies,
      this.pacer,
      this.peers,
      this.keeper,
      () => owner.conditions().mayFreeze,
    );
  }

  /** Sockets and jobs of removed rooms, which the host must outlive. */
  get handoffs(): number {
    return this.redirects + this.lastJobs.size;
  }

  get load(): number {
    let load = 0;
    for (const copy of this.copies.values()) load += copy.load;
    return load;
  }

  /** `isHostFull`: with the rooms of other shards, there is no capacity for a `prepare`. */
  obey(order: RoomOrder, isHostFull = false): void {
    if (order.type === "prepare") return this.prepare(order, isHostFull);
    const copy = this.copies.get(order.roomId);
    if (order.type === "release" && !copy?.live) return this.earlyEnds.keep(order.roomId, order.playerIds);
    if (!copy) return;
    switch (order.type) {
      case "own":
        if (order.arrivalId === copy.arrivalId) copy.own(order.epoch, order.grant);
        return;
      case "move":
        if (order.epoch === copy.epoch) copy.orderMove(order.moveId, order.url);
        return this.pacer.add(copy);
      case "resume":
        return copy.abortMove(order.moveId);
      case "redirect":
        // An unowned copy may be the same room moving back here, which a late order must not remove.
        if (copy.isOwned && order.epoch > copy.epoch) this.redirect(copy, order);
        return;
      case "drop":
        if (order.arrivalId === copy.arrivalId) this.drop(copy, order.reason);
        return;
      case "return":
        if (order.epoch === copy.epoch) copy.recall();
        return;
      case "close":
        if (!copy.isOwned || order.epoch !== copy.epoch) return;
        return canSleep(copy.spec) ? copy.park(false) : copy.force("A drain's deadline passed.");
      case "sleep":
        if (order.epoch === copy.epoch) copy.sleep();
        return;
      case "forget":
        if (order.epoch === copy.epoch) copy.live?.apply(() => copy.live?.room.forget(order.playerIds));
        return;
      case "displace":
        return copy.live?.displace(order.playerId, order.generation);
      case "release":
        for (const playerId of order.playerIds) copy.live?.release(playerId);
        return;
      case "invite":
        if (order.epoch === copy.epoch) copy.live?.apply(() => copy.live?.room.invite(order.players));
        return;
      case "standby":
        return copy.assignStandby(order);
      case "retire":
        return copy.live?.protection.retire(order.standbyId, order.successor);
      case "recorded":
        return copy.markRecorded();
    }
  }

  drop(copy: RoomCopy, reason: Order<"drop">["reason"]): void {
    if (reason === "restoring") copy.live?.protection.close("abandon");
    this.remove(copy, (session) =>
      reason === "restoring"
        ? session.refuse("room_restoring", RESTORING)
        : session.refuse("room_closed", "The room has closed."),
    );
  }

  abortLastJobs(): void {
    for (const jobs of this.lastJobs) jobs.abortAll();
    this.lastJobs.clear();
  }

  private redirect(copy: RoomCopy, { url, tokens }: Order<"redirect">): void {
    const tokenOf = new Map(tokens);
    copy.noteMovedAway();
    this.remove(copy, (session, playerId) => {
      const token = playerId && tokenOf.get(playerId);
      if (!token) {
        return session.refuse("room_not_found", "The room has moved; ask the control plane where.");
      }
      this.redirects++;
      session.onClosed = () => {
        this.redirects--;
        this.owner.handoffEnded();
      };
      session.redirect(url, token);
    });
  }

  private remove(copy: RoomCopy, dismiss: (session: Session, playerId?: string) => void): void {
    this.copies.delete(copy.spec.id);
    this.pacer.remove(copy);
    this.stepper.forget(copy);
    copy.finishRecording();
    copy.scope.release();
    copy.live?.protection.close("end");
    copy.live?.abandon(dismiss);
    const jobs = copy.live?.jobs;
    if (jobs?.isBusy) {
      this.lastJobs.add(jobs);
      jobs.onIdle = () => {
        this.lastJobs.delete(jobs);
        this.owner.handoffEnded();
      };
    }
    this.owner.roomChanged(copy.spec.id);
  }

  /**
   * How long `create` and `load` may block the thread: twice as long if no other room runs, which is still
   * too short for the link to count as silent.
   */
  get prepareSeconds(): number {
    const hasNeighbours = [...this.copies.values()].some(({ stage }) => stage === "running");
    return this.context.settings.rooms.hangSeconds * (hasNeighbours ? 1 : 2);
  }

  private isCurrent(copy: RoomCopy): boolean {
    return this.copies.get(copy.spec.id) === copy;
  }

  private prepare(order: Order<"prepare">, isHostFull: boolean): void {
    const { arrivalId, checkpoint } = order;
    const spec = { ...order.spec, rules: completeRules(order.spec.rules) };
    const existing = this.copies.get(spec.id);
    if (existing && (existing.isOwned || existing.arrivalId === arrivalId)) return;
    if (existing) this.drop(existing, "restoring");
    // A report holds no more rooms than this. The reservation expires, and the room is placed elsewhere.
    if (this.copies.size >= MAX_ROOMS_PER_HOST) return;

    const phase = this.context.settings.steps.snapshotPhase === "spread" ? this.prepared++ : 0;
    const copy: RoomCopy = new RoomCopy(this.context, spec, arrivalId, phase, {
      changed: () => this.isCurrent(copy) && this.owner.roomChanged(spec.id),
      stirred: () => this.stepper.prompt(copy),
      giveUp: () => this.drop(copy, "restoring"),
      failed: (error) => {
        this.context.metrics.roomFailures.inc();
        this.keeper.noteFailure(error);
      },
    });
    this.copies.set(spec.id, copy);
    this.owner.roomChanged(spec.id);
    if (!this.checkRoom(copy, isHostFull)) return;
    if (order.orphanedMs !== undefined) copy.orphanedAtMs = this.context.clock.elapsed() - order.orphanedMs;
    if (checkpoint) this.loader.add(copy, order);
    else if (order.source) copy.refuse("unavailable", "This host does not have the room's checkpoint.");
    else void this.create(copy, { ...order, spec });
  }

  /** Refuses the copy unless the host can take it. */
  private checkRoom(copy: RoomCopy, isHostFull = false): boolean {
    const isFull = isHostFull || this.load > this.context.settings.capacity;
    const reason = this.owner.conditions().unavailability ?? (isFull ? "The host is full." : null);
    if (reason) copy.refuse("unavailable", reason);
    return reason === null;
  }

  isAwaited(copy: RoomCopy): boolean {
    return this.isCurrent(copy) && copy.stage === "preparing";
  }

  private async create(copy: RoomCopy, { spec, isRehearsal }: Order<"prepare">): Promise<void> {
    const { build, settings, clock } = this.context;
    const { createSeconds } = settings.rooms;
    const cancelTimer = clock.after(createSeconds * 1000, () => {
      if (this.isAwaited(copy))
        copy.failToPrepare(new Error(`The game's create took over ${createSeconds} s.`));
    });
    try {
      const log = isRehearsal ? undefined : gameLogOf(this.context, spec.id);
      const room = await copy.scope.run(
        () => Room.create(build, spec, roomLimitsOf(settings), log, clock.now()),
        this.prepareSeconds,
      );
      if (room && spec.recording && !isRehearsal && this.isAwaited(copy))
        copy.scope.run(() => (copy.recorder = this.recorders.start(room)), this.prepareSeconds);
      if (room && this.isAwaited(copy) && this.checkRoom(copy))
        this.install(copy, room, { origin: "created" });
      else if (room) copy.scope.run(() => room.release());
    } catch (error) {
      if (this.isAwaited(copy)) copy.failToPrepare(error);
    } finally {
      cancelTimer();
    }
  }

  install(copy: RoomCopy, room: Room, { origin, converted }: Loaded): void {
    const { isOnTrial } = this.owner.conditions();
    copy.prepared(room, origin, this.peers);
    if (isOnTrial && converted) copy.live!.setReturnPoint(new ReturnPoint(room, converted, true));
    else copy.followTrial(isOnTrial);
    for (const playerId of this.earlyEnds.take(copy.spec.id)) copy.live!.release(playerId);
  }
}
