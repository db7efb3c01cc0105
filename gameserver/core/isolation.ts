import { AsyncLocalStorage } from "node:async_hooks";
import { url as inspectorUrl } from "node:inspector";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { createContext, runInNewContext, Script } from "node:vm";
import { messageOf } from "../../protocol/errors.js";
import type { Logger } from "../../runtime/logger.js";
import type { HostMetrics } from "./metrics.js";
import type { HostSettings } from "./settings.js";

/**
 * What a room's code can do besides throw from a hook. `interrupted` is no fault of the room's: the
 * process was suspended for so long that the room's code was stopped midway.
 */
export type Fault = "hang" | "heap" | "uncaught" | "interrupted";

/** Keeps one room's faults from the rooms that share its thread. */
export interface Isolation {
  /** Timers and promises that `action` starts belong to the scope, and so does whatever they throw. */
  enter<Result>(scope: RoomScope, action: () => Result): Result;
  /** Calls `action` for each room. A call that lasts `seconds` is stopped, and the others go on. */
  limit<Room extends { readonly scope: RoomScope }>(
    rooms: readonly Room[],
    seconds: number,
    action: (room: Room) => void,
  ): void;
  /** As `limit`, for one step of each room. It also fails a room whose steps are filling the heap. */
  readonly step: Isolation["limit"];
}

const runAll: Isolation["limit"] = (rooms, _, action) => rooms.forEach((room) => action(room));

/** For hosts on a virtual clock, which real time must not affect. */
export const noIsolation: Isolation = { enter: (_, action) => action(), limit: runAll, step: runAll };

/** Runs one room's game code, and is told of its faults. The game's timers may keep it alive after the room. */
export class RoomScope {
  private hasLoggedStray = false;

  /** `onFault` gives false if there is no room left to fail. */
  constructor(
    private readonly context: {
      isolation: Isolation;
      settings: HostSettings;
      metrics: HostMetrics;
      logger: Logger;
    },
    readonly roomId: string,
    private onFault: ((fault: Fault, error: Error) => boolean) | null,
  ) {}

  /** Runs the game's code. Gives undefined if that had to be stopped. */
  run<Result>(action: () => Result, seconds?: number): Result | undefined {
    return this.limit(() => this.context.isolation.enter(this, action), seconds);
  }

  /** For the host's own work, when that may call the game. */
  limit<Result>(action: () => Result, seconds = this.context.settings.rooms.hangSeconds): Result | undefined {
    let result: Result | undefined;
    this.context.isolation.limit([{ scope: this }], seconds, () => (result = action()));
    return result;
  }

  /** Never called while any room's code is running. */
  fault(fault: Fault, err: Error): void {
    const { metrics, logger } = this.context;
    if (fault !== "interrupted") metrics.roomFaults.inc({ cause: fault });
    if (this.onFault?.(fault, err) || this.hasLoggedStray) return;
    this.hasLoggedStray = true;
    logger.error({ err, roomId: this.roomId }, "the code of a room that has closed or moved away failed");
  }

  release(): void {
    this.onFault = null;
  }
}

/** Each time limit costs a thread, so one covers all the rooms that begin within this time. */
const SLICE_MS = 50;
/** A limit that takes effect later than this, with the processor idle, has waited out a suspension. */
const SUSPENSION_MS = 100;

/** The room whose code is running, if any. It is module state because uncaught errors are the whole thread's. */
const scopes = new AsyncLocalStorage<RoomScope | null>();

/** In a handler of uncaught errors, the room whose timer or promise it was. */
export function currentRoomId(): string | undefined {
  return scopes.getStore()?.roomId;
}

/** For a handler of uncaught errors. Gives false if the error is no room's. */
export function failCurrentRoom(thrown: unknown): boolean {
  const scope = scopes.getStore();
  if (!scope) return false;
  const error = new Error(`A timer or callback of the game threw: ${messageOf(thrown)}`, { cause: thrown });
  scopes.run(null, () => scope.fault("uncaught", error));
  return true;
}

/** Node can stop only a script that was started with a timeout, so rooms' code is called from inside one. */
export class ThreadIsolation implements Isolation {
  private readonly sandbox = { slice: (): void => {} };
  private readonly script = new Script("slice()");
  private readonly heap = new HeapWatch();
  private isLimiting = false;

  constructor() {
    createContext(this.sandbox);
  }

  enter<Result>(scope: RoomScope, action: () => Result): Result {
    return scopes.run(scope, action);
  }

  limit<Room extends { readonly scope: RoomScope }>(
    rooms: readonly Room[],
    seconds: number,
    action: (room: Room) => void,
  ): void {
    if (this.isLimiting) return rooms.forEach((room) => action(room));
    let next = 0;
    let running: RoomScope | undefined;
    let sinceMs = 0;
    const slice = (): void => {
      const endMs = (sinceMs = performance.now()) + SLICE_MS;
      while (next < rooms.length && sinceMs < endMs) {
        const room = rooms[next++]!;
        running = room.scope;
        action(room);
        running = undefined;
        sinceMs = performance.now();
      }
    };
    while (next < rooms.length) {
      const cpu = process.cpuUsage();
      if (this.runWithin(seconds, slice) || !running) continue;
      const stopped: RoomScope = running;
      running = undefined;
      blame(stopped, seconds, performance.now() - sinceMs, process.cpuUsage(cpu));
    }
  }

  readonly step: Isolation["step"] = (rooms, seconds, step) =>
    this.heap.step(rooms, step, (some, action) => this.limit(some, seconds, action));

  /** Gives false if the time ran out. */
  private runWithin(seconds: number, slice: () => void): boolean {
    // A breakpoint would look like a hang.
    const isLimited = seconds > 0 && inspectorUrl() === undefined;
    const timeout = isLimited ? Math.ceil(seconds * 1000 + SLICE_MS) : undefined;
    this.sandbox.slice = slice;
    this.isLimiting = true;
    try {
      // A timeout skips every `finally` inside the script, so this outer `run` is what resets the current room.
      scopes.run(null, () => this.script.runInContext(this.sandbox, { timeout, displayErrors: false }));
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException | undefined)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
      throw error;
    } finally {
      this.isLimiting = false;
    }
  }
}

function blame(scope: RoomScope, seconds: number, ranMs: number, { user, system }: NodeJS.CpuUsage): void {
  const overMs = ranMs - seconds * 1000;
  const wasSuspended = overMs > SLICE_MS + SUSPENSION_MS && (user + system) / 1000 < ranMs / 10;
  if (overMs < -SLICE_MS || wasSuspended) {
    scope.fault("interrupted", new Error("The host was suspended while it ran this room's code."));
  } else {
    scope.fault("hang", new Error(`The game's code did not return within ${seconds} s, and was stopped.`));
  }
}

let guards = 0;

/** Until the returned function is called, what a room's timer throws fails that room, and not the process. */
export function guardProcess(): () => void {
  if (guards++ === 0) process.on("uncaughtException", onUncaught);
  return () => {
    if (--guards === 0) process.off("uncaughtException", onUncaught);
  };
}

function onUncaught(error: unknown): void {
  if (failCurrentRoom(error) || process.listenerCount("uncaughtException") > 1) return;
  // With no other handler, the process ends as it would have without this one.
  process.off("uncaughtException", onUncaught);
  process.nextTick(() => {
    throw error;
  });
}

// Shares of the heap's limit: from the first, allocations are measured; from the second, a room may be failed.
const WATCH_SHARE = 0.35;
const FULL_SHARE = 0.6;
/** How much of the heap may be garbage before it is collected to see what is left. */
const GARBAGE_SHARE = 0.1;
/** A room is failed if it has allocated this much, and one step keeps enough to do so again within `LEAK_STEPS`. */
const CULPRIT_SHARE = 0.125;
const LEAK_STEPS = 1000;
/** Testing a suspect costs a full garbage collection. */
const MAX_SUSPECTS = 3;

type Run<Room> = (rooms: readonly Room[], action: (room: Room) => void) => void;

const usedBytes = (): number => getHeapStatistics().used_heap_size;

/** Finds the room that is filling a thread's heap. It measures only once the heap is fairly full. */
class HeapWatch {
  private readonly limitBytes = getHeapStatistics().heap_size_limit;
  /** What each room's steps have allocated, garbage included. Null while the heap is low. */
  private allocated: WeakMap<RoomScope, number> | null = null;
  private alarmShare = FULL_SHARE + GARBAGE_SHARE;

  /** Steps each room once, by way of `run`. A lone room has no neighbour to protect. */
  step<Room extends { readonly scope: RoomScope }>(
    rooms: readonly Room[],
    step: (room: Room) => void,
    run: Run<Room>,
  ): void {
    const share = usedBytes() / this.limitBytes;
    if (share < WATCH_SHARE) this.allocated = null;
    if (share < WATCH_SHARE || rooms.length < 2) return run(rooms, step);

    const allocated = (this.allocated ??= new WeakMap());
    const bytesOf = ({ scope }: Room): number => allocated.get(scope) ?? 0;
    const culpritBytes = CULPRIT_SHARE * this.limitBytes;
    const heavy = this.isFull(share) ? rooms.filter((room) => bytesOf(room) >= culpritBytes) : [];
    const suspects = heavy.sort((one, other) => bytesOf(other) - bytesOf(one)).slice(0, MAX_SUSPECTS);
    for (const room of suspects) {
      // Only a collection on both sides tells what a step keeps from what it throws away.
      const before = usedBytes();
      run([room], step);
      const kept = collectGarbage() - before;
      if (kept * LEAK_STEPS < culpritBytes) continue;
      const message = `The game's code was filling the host's heap, by ${Math.round(kept / 1024)} KiB a step.`;
      room.scope.fault("heap", new Error(message));
    }
    run(
      rooms.filter((room) => !suspects.includes(room)),
      (room) => {
        const before = usedBytes();
        step(room);
        allocated.set(room.scope, bytesOf(room) + Math.max(0, usedBytes() - before));
      },
    );
  }

  /** Whether live data fills the heap. When it returns true, garbage has just been collected. */
  private isFull(share: number): boolean {
    if (share < FULL_SHARE) this.alarmShare = FULL_SHARE + GARBAGE_SHARE;
    if (share < this.alarmShare) return false;
    const liveShare = collectGarbage() / this.limitBytes;
    this.alarmShare = Math.max(FULL_SHARE, liveShare) + GARBAGE_SHARE;
    return liveShare >= FULL_SHARE;
  }
}

let gc: (() => void) | undefined;

/** Gives the bytes that are left. */
function collectGarbage(): number {
  setFlagsFromString("--expose-gc");
  (gc ??= runInNewContext("gc") as () => void)();
  return usedBytes();
}
