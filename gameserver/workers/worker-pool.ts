import { AggregatorRegistry } from "prom-client";
import { every, type CancelTimer } from "../../protocol/clock.js";
import { MAX_ROOMS_PER_HOST, type KeptContract, type RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import type { CheckpointSummary } from "../hosting/checkpointer.js";
import { EarlyEnds } from "../hosting/early-ends.js";
import { sumForeignPlayers } from "../hosting/foreign-players.js";
import { WATCH_PERIOD_MS, type ShardTotals, type ShardOwner, type Shards } from "../hosting/shard.js";
import { sumRecords } from "../hosting/track-record.js";
import type { SeatRequest } from "../sessions/authenticator.js";
import type { Session } from "../sessions/session.js";
import { Forwarder } from "./forwarder.js";
import { tallyFrozen, type FrozenCounts, type Question } from "./messages.js";
import type { EndOfTurn, ThreadChannel } from "./pipe.js";
import { WorkerHandle } from "./worker-handle.js";

/** A worker that has not stepped for this long gets a new room only if all the others have stalled too. */
const AVOID_STALL_MS = 2000;
/** A worker that has not stepped for this long is ended, which also bounds what queues for it. */
const FATAL_STALL_MS = 10_000;

export interface Threads {
  /** Each leads to a `ShardWorker`. */
  readonly channels: readonly ThreadChannel[];
  readonly frozenCounts: FrozenCounts;
  readonly endOfTurn: EndOfTurn;
}

/** Spreads a host's rooms over workers. A room stays on the one that prepared it. */
export class WorkerPool implements Shards {
  private readonly workers: WorkerHandle[];
  private readonly forwarders = new WeakMap<Session, Forwarder>();
  /** For rooms that no worker has yet. */
  private readonly earlyEnds: EarlyEnds;
  private readonly cancelWatch: CancelTimer;

  /** `failed` is called when a worker throws or is lost. The host should then shut down. */
  constructor(
    private readonly context: Pick<HostContext, "clock" | "settings" | "logger" | "metrics">,
    private readonly owner: ShardOwner,
    { channels, frozenCounts, endOfTurn }: Threads,
    failed: (error: Error) => void,
  ) {
    this.earlyEnds = new EarlyEnds(context);
    this.workers = channels.map((channel, index) => {
      const onFailure = (error: Error): void => {
        if (this.workers[index]!.isGone) tallyFrozen(frozenCounts, index, 0);
        context.logger.fatal({ err: error, worker: index }, "a worker failed; moving the rooms away");
        failed(error);
      };
      return new WorkerHandle(context, channel, { ...owner, endOfTurn, failed: onFailure }, index);
    });
    this.tellConditions();
    this.cancelWatch = every(context.clock, WATCH_PERIOD_MS, () => this.watch());
  }

  get msSinceLastStep(): number {
    return this.worst(({ stalledMs }) => stalledMs);
  }

  get isEmpty(): boolean {
    const { rooms, handoffs } = this.totals();
    return rooms + handoffs === 0;
  }

  get isVacant(): boolean {
    return this.workers.every(({ state, arriving }) => state.isVacant && arriving.length === 0);
  }

  get sizes(): Record<string, number> {
    const sizes: Record<string, number> = {
      earlyEnds: this.earlyEnds.size,
      forwarders: this.sum(({ forwarders }) => forwarders.size),
      statuses: this.sum(({ statuses, arriving }) => statuses.size + arriving.length),
    };
    for (const { state } of this.workers) {
      for (const [name, size] of Object.entries(state.sizes)) sizes[name] = (sizes[name] ?? 0) + size;
    }
    return sizes;
  }

  get checkpoints(): CheckpointSummary {
    return {
      bytes: this.sum(({ state }) => state.checkpoints.bytes),
      ageMs: this.worst(({ state }) => state.checkpoints.ageMs),
    };
  }

  has(roomId: string): boolean {
    return this.workerOf(roomId) !== undefined;
  }

  totals(): ShardTotals {
    const slowRooms = this.workers.flatMap(({ state }) => state.totals.slowRooms ?? []);
    const takeoverPauseMs = this.worst(({ state }) => state.totals.takeoverPauseMs ?? 0);
    return {
      ...(slowRooms.length > 0 && { slowRooms }),
      ...(takeoverPauseMs > 0 && { takeoverPauseMs }),
      rooms: this.sum(({ state, arriving }) => state.totals.rooms + arriving.length),
      load: this.sum(({ load }) => load),
      players: this.sum(({ state }) => state.totals.players),
      ...sumForeignPlayers(this.workers.map(({ state }) => state.totals)),
      handoffs: this.sum(({ state }) => state.totals.handoffs),
      unprotectedRooms: this.sum(({ state }) => state.totals.unprotectedRooms ?? 0),
      ...(this.workers.some(({ state }) => state.totals.nondeterministic) && { nondeterministic: true }),
      record: sumRecords(this.workers.flatMap(({ state }) => state.totals.record ?? [])),
      pace: {
        stepPercent: this.worst(({ state }) => state.totals.pace.stepPercent),
        latePercent: this.worst(({ state }) => state.totals.pace.latePercent),
      },
    };
  }

  roomStatuses(): RoomStatus[] {
    return this.workers.flatMap(({ statuses }) => [...statuses.values()]);
  }

  /** For `/metrics`: every thread's series, summed by name. */
  async metrics(): Promise<string> {
    await this.askAll({ type: "metrics" });
    const own = await this.context.metrics.registry.getMetricsAsJSON();
    return AggregatorRegistry.aggregate([own, ...this.workers.map(({ series }) => series)]).metrics();
  }

  refresh(): void {
    this.tellConditions();
    queueMicrotask(() => this.owner.settled());
  }

  obey(order: RoomOrder): void {
    if (order.type === "prepare") return this.prepare(order);
    const worker = this.workerOf(order.roomId);
    if (worker) worker.order(order);
    else if (order.type === "describe") this.leastLoaded().order(order);
    else if (order.type === "release") this.earlyEnds.keep(order.roomId, order.playerIds);
  }

  shareContracts(contracts: readonly KeptContract[]): void {
    for (const worker of this.workers) worker.tell({ type: "contracts", contracts });
  }

  listenerFor(session: Session, connection: PlayerConnection): Forwarder {
    const forwarder = new Forwarder(session, connection);
    this.forwarders.set(session, forwarder);
    return forwarder;
  }

  present(session: Session, request: SeatRequest, answered: () => void): void {
    // Any worker can say that it does not have a room.
    const worker = this.workerOf(request.roomId) ?? this.leastLoaded();
    worker.present(this.forwarders.get(session)!, request, answered);
  }

  parkRooms(): void {
    for (const worker of this.workers) worker.tell({ type: "park" });
  }

  forceRooms(reason: string): Promise<void> {
    return this.askAll({ type: "force", reason });
  }

  /** Rooms end with their thread, so players are always dismissed. */
  async halt(): Promise<void> {
    this.cancelWatch();
    await this.askAll({ type: "halt" });
    for (const worker of this.workers) worker.end();
  }

  private prepare(order: Extract<RoomOrder, { type: "prepare" }>): void {
    const { id: roomId, load } = order.spec;
    const holder = this.workerOf(roomId);
    const totals = this.totals();
    if (!holder && totals.rooms >= MAX_ROOMS_PER_HOST) return;
    const worker = holder ?? this.leastLoaded();
    const playerIds = [...this.earlyEnds.take(roomId)];
    if (playerIds.length > 0) worker.order({ type: "release", roomId, playerIds });
    worker.order(order, totals.load - worker.loadOf(roomId) + load > this.context.settings.capacity);
  }

  private workerOf(roomId: string): WorkerHandle | undefined {
    return this.workers.find((worker) => worker.has(roomId));
  }

  private leastLoaded(): WorkerHandle {
    const healthy = this.workers.filter(({ isGone, stalledMs }) => !isGone && stalledMs < AVOID_STALL_MS);
    const candidates = healthy.length > 0 ? healthy : this.workers;
    return candidates.reduce((least, worker) => (worker.load < least.load ? worker : least));
  }

  private tellConditions(): void {
    const conditions = this.owner.conditions();
    for (const worker of this.workers) worker.tell({ type: "conditions", conditions });
  }

  /** Counts timer rounds, so that a pause of the whole process is not blamed on a worker. */
  private watch(): void {
    this.earlyEnds.forgetExpired();
    for (const worker of this.workers) {
      worker.stalledMs += WATCH_PERIOD_MS;
      if (worker.stalledMs >= FATAL_STALL_MS) worker.lose(`it did not step for ${FATAL_STALL_MS / 1000} s`);
    }
  }

  private async askAll(question: Question): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.ask(question)));
  }

  private sum(measure: (worker: WorkerHandle) => number): number {
    return this.workers.reduce((sum, worker) => sum + measure(worker), 0);
  }

  private worst(measure: (worker: WorkerHandle) => number): number {
    return Math.max(...this.workers.map(measure));
  }
}
