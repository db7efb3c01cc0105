import type { PrepareOrder } from "../../runtime/link/messages.js";
import type { HostContext } from "../core/context.js";
import type { RoomScope } from "../core/isolation.js";
import { IncompatibleError, readCheckpoint } from "../rooms/checkpoint.js";
import type { LogSink } from "../rooms/game-runner.js";
import { decodeJournal } from "../rooms/journal-codec.js";
import { rehearse } from "../rooms/rehearse.js";
import { replayEntry } from "../rooms/replay.js";
import { Room } from "../rooms/room.js";
import { gameLogOf } from "./game-log.js";
import type { RoomCopy, RoomOrigin } from "./room-copy.js";

/** Loading lets the thread's other rooms step this often. */
const TURN_MS = 20;

export interface LoaderOwner {
  /** How long the game may block the thread. */
  readonly prepareSeconds: number;
  isAwaited(copy: RoomCopy): boolean;
  install(copy: RoomCopy, room: Room, origin: RoomOrigin): void;
}

interface Load {
  readonly copy: RoomCopy;
  readonly scope: RoomScope;
  /** Gives way after each entry of the journal. */
  readonly work: Generator<void, RoomOrigin>;
  room?: Room;
}

/** Loads rooms' checkpoints and replays their journals, in turn. A crash brings many at once, which share one time limit. */
export class RoomLoader {
  private readonly loads = new Set<Load>();

  constructor(
    private readonly context: HostContext,
    private readonly owner: LoaderOwner,
  ) {}

  add(copy: RoomCopy, order: PrepareOrder): void {
    const load: Load = {
      copy,
      scope: copy.scope,
      work: this.load(copy, order, (room) => (load.room = room)),
    };
    if (this.loads.add(load).size === 1) queueMicrotask(() => this.runTurn());
  }

  private runTurn(): void {
    const { clock, isolation } = this.context;
    const untilMs = clock.elapsed() + TURN_MS;
    const loaded = new Map<Load, RoomOrigin | { error: unknown }>();
    const awaited = [...this.loads].filter(({ copy }) => this.owner.isAwaited(copy));
    isolation.limit(awaited, this.owner.prepareSeconds, (load) => {
      try {
        const origin = clock.elapsed() < untilMs && load.scope.run(() => this.advance(load, untilMs));
        if (origin) loaded.set(load, origin);
      } catch (error) {
        loaded.set(load, { error });
      }
    });
    for (const load of this.loads) this.settle(load, loaded.get(load));
    if (this.loads.size > 0) clock.after(0, () => this.runTurn());
  }

  private advance({ work }: Load, untilMs: number): RoomOrigin | undefined {
    do {
      const { done, value } = work.next();
      if (done) return value;
    } while (this.context.clock.elapsed() < untilMs);
    return undefined;
  }

  private settle(load: Load, outcome: RoomOrigin | { error: unknown } | undefined): void {
    const { copy, scope, room } = load;
    if (typeof outcome === "object") {
      if (outcome.error instanceof IncompatibleError) copy.refuse("incompatible", outcome.error.message);
      else copy.failToPrepare(outcome.error);
    }
    if (!this.owner.isAwaited(copy)) {
      if (room) scope.run(() => room.release());
    } else if (typeof outcome === "string") this.owner.install(copy, room!, outcome);
    else return;
    this.loads.delete(load);
  }

  private *load({ spec }: RoomCopy, order: PrepareOrder, made: (room: Room) => void): Load["work"] {
    const { build } = this.context;
    const entries = order.journal && decodeJournal(order.journal);
    if (order.rehearse) rehearse(build, order.checkpoint!, spec.id);
    const { data, parked, warning } = readCheckpoint(build, order.checkpoint!, spec.id);
    if (warning) this.context.logger.warn({ roomId: spec.id }, warning);
    const gameLog = gameLogOf(this.context, spec.id);
    // The room's last host has logged what a replay would.
    let isReplaying = entries !== undefined;
    const log: LogSink = (...line) => (isReplaying ? undefined : gameLog(...line));
    const room = Room.resume(build, data, log);
    made(room);
    if (!entries) return order.rewound ? "rewound" : parked ? "unparked" : "moved";
    let isExact = true;
    for (const entry of entries) {
      isExact = replayEntry(room, entry) && isExact;
      yield;
    }
    isReplaying = false;
    room.forgetEffects();
    return isExact ? "replayed" : "diverged";
  }
}
