import { pino } from "pino";
import { every, type CancelTimer } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import { readConfirmation } from "../../protocol/udp/parts.js";
import type { RoomOrder } from "../../runtime/link/messages.js";
import { textOf } from "../../runtime/relay/records.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import { HostMetrics } from "../core/metrics.js";
import { Wire } from "../core/wire.js";
import type { Conditions } from "../hosting/room-table.js";
import { Shard, TIDY_PERIOD_MS, WATCH_PERIOD_MS, type ShardOwner } from "../hosting/shard.js";
import { Session, type Relayed } from "../sessions/session.js";
import {
  tallyFrozen,
  Traffic,
  type FromWorker,
  type FrozenCounts,
  type Opening,
  type Question,
  type Series,
  type ToWorker,
} from "./messages.js";
import { Pipe, readFrame, type PipeListener, type ThreadChannel } from "./pipe.js";

export interface ShardWorkerOptions extends Omit<HostContext, "logger" | "metrics" | "wire"> {
  readonly index: number;
  readonly frozenCounts: FrozenCounts;
}

/** A worker's side of a host: one shard, whose link and connections are on the main thread. */
export class ShardWorker {
  readonly context: HostContext;
  private readonly pipe: Pipe<FromWorker>;
  private readonly shard: Shard;
  private readonly timers: CancelTimer[];
  private readonly sessions = new Map<number, Session>();
  private conditions: Conditions = {
    unavailability: null,
    isLinked: false,
    mayFreeze: false,
    mayProtect: false,
    isOnTrial: false,
  };
  private prepares = 0;

  constructor(options: ShardWorkerOptions, channel: ThreadChannel) {
    // A step frame is one callback, so a microtask sends its snapshots as soon as it ends.
    const pipe = (this.pipe = new Pipe(channel, (flush) => queueMicrotask(flush)));
    const logger = pino(
      { level: "debug", base: null, timestamp: false, formatters: { level: (level) => ({ level }) } },
      { write: (line) => pipe.note({ type: "log", line }) },
    );
    const wire = new Wire(options.build.input);
    this.context = { ...options, logger, wire, metrics: new HostMetrics() };
    const owner: ShardOwner = {
      conditions: () => this.conditions,
      report: (report) => pipe.note({ type: "report", report }),
      settled: () => this.tellState(true),
    };
    const { frozenCounts, index, clock } = options;
    this.shard = new Shard(this.context, owner, (frozen) => tallyFrozen(frozenCounts, index, frozen));
    this.timers = [
      every(clock, WATCH_PERIOD_MS, () => this.tellState(false)),
      every(clock, TIDY_PERIOD_MS, () => pipe.note({ type: "statuses", rooms: this.shard.roomStatuses() })),
    ];
    // Caught one by one, or a throw would lose the rest of the frame.
    const listener: PipeListener<ToWorker> = {
      note: (note) => this.attempt(() => this.take(note)),
      traffic: (kind, session, body) => this.attempt(() => this.deliver(kind, session, body)),
    };
    channel.listen({ message: (frame) => readFrame(frame, listener), closed: () => void this.halt() });
  }

  /** For an exception that nothing caught. */
  fault(thrown: unknown): void {
    // A copy, since what was thrown may hold something that cannot cross threads.
    const error = new Error(messageOf(thrown));
    if (thrown instanceof Error) error.stack = thrown.stack;
    this.pipe.note({ type: "fault", error });
  }

  private attempt(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.fault(error);
    }
  }

  private take(note: ToWorker): void {
    switch (note.type) {
      case "conditions":
        this.conditions = note.conditions;
        return;
      case "order":
        return this.obey(note.order, note.isHostFull);
      case "contracts":
        return void this.context.build.foreign.learn(note.contracts);
      case "park":
        return this.shard.parkRooms();
      case "ask":
        return void this.answer(note.question).then((series) =>
          this.pipe.note({ type: "reply", id: note.id, series }),
        );
      case "open":
        return this.open(note);
      case "roundTrip":
        return this.sessions.get(note.session)?.roundTrip(note.durationMs);
      case "closed":
        this.sessions.get(note.session)?.closed(note.cause);
        this.sessions.delete(note.session);
    }
  }

  private deliver(kind: number, number: number, body: Uint8Array): void {
    const session = this.sessions.get(number);
    if (kind === Traffic.binary) session?.message(body);
    else if (kind === Traffic.text) session?.message(textOf(body));
    else if (kind === Traffic.echo) session?.echo(body);
    else {
      const { snapshotId, inputs } = readConfirmation(body);
      session?.lossyMessage(snapshotId, inputs);
    }
  }

  private obey(order: RoomOrder, isHostFull: boolean): void {
    if (order.type === "prepare") {
      this.prepares++;
      // The main thread waits for a state that counts this order, even if the order changes nothing.
      this.shard.refresh();
    }
    try {
      this.shard.obey(order, isHostFull);
    } catch (error) {
      this.context.logger.error({ err: error, order: order.type }, "could not carry out an order");
    }
  }

  private async answer(question: Question): Promise<Series | undefined> {
    if (question.type === "metrics") {
      const series = await this.context.metrics.registry.getMetricsAsJSON();
      // The main thread has these, for the whole process.
      return series.filter(({ name }) => !name.startsWith("process_"));
    }
    await (question.type === "force" ? this.shard.forceRooms(question.reason) : this.halt());
    return undefined;
  }

  private halt(): Promise<void> {
    for (const cancel of this.timers) cancel();
    return this.shard.halt(true);
  }

  private open({ session: number, request, format, isLossy, left, relayed: route }: Opening): void {
    const { pipe } = this;
    const connection: PlayerConnection = {
      format,
      send(packets, probe) {
        for (const packet of packets) pipe.packet(number, packet);
        pipe.add(Traffic.write, number, probe);
      },
      sendLossy: isLossy ? (message) => pipe.add(Traffic.lossy, number, message) : undefined,
      close: () => pipe.note({ type: "close", session: number }),
    };
    const relayed: Relayed | undefined = route && {
      ...route,
      seated: (seat) => pipe.note({ type: "seated", session: number, seat }),
      moving: () => pipe.note({ type: "moving", session: number }),
      moved: (token) => pipe.note({ type: "moved", session: number, token }),
    };
    const session = new Session(this.context, connection, { ended() {} }, relayed);
    this.sessions.set(number, session);
    session.greet(request.hello);
    session.left = left;
    try {
      this.shard.present(session, request, () => pipe.note({ type: "answered", session: number }));
    } catch (error) {
      this.context.logger.error({ err: error }, "could not admit a player");
      session.close();
    }
  }

  private tellState(hasSettled: boolean): void {
    const { shard, prepares } = this;
    const { checkpoints, isVacant, lastStepAtMs } = shard;
    const sizes = { ...shard.sizes, sessions: this.sessions.size };
    const state = { totals: shard.totals(), checkpoints, isVacant, lastStepAtMs, sizes, prepares };
    this.pipe.note({ type: "state", state, hasSettled });
  }
}
