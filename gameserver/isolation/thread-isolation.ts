import { AsyncLocalStorage } from "node:async_hooks";
import { url as inspectorUrl } from "node:inspector";
import { createContext, Script } from "node:vm";
import { messageOf } from "../../protocol/errors.js";
import { HeapWatch } from "./heap-watch.js";
import type { Isolation, Tenant } from "./isolation.js";

/** Each time limit costs a thread, so one covers all the rooms that begin within this time. */
const SLICE_MS = 50;
/** A limit that takes effect later than this, with the processor idle, has waited out a suspension. */
const SUSPENSION_MS = 100;

/** Null within a time limit but outside any room. One for the thread, since so are its uncaught errors. */
const tenants = new AsyncLocalStorage<Tenant | null>();

/** In a handler of uncaught errors, the room whose timer or promise it was. */
export function currentRoomId(): string | undefined {
  return tenants.getStore()?.roomId;
}

/** For a handler of uncaught errors. Gives false if the error is no room's. */
export function failCurrentRoom(thrown: unknown): boolean {
  const tenant = tenants.getStore();
  if (!tenant) return false;
  const error = new Error(`A timer or callback of the game threw: ${messageOf(thrown)}`, { cause: thrown });
  tenants.run(null, () => tenant.fault("uncaught", error));
  return true;
}

/** Node can stop only a script that was started with a timeout, so rooms' code is called from inside one. */
export class ThreadIsolation implements Isolation {
  private readonly scope = { slice: (): void => {} };
  private readonly script = new Script("slice()");
  private readonly heap = new HeapWatch();
  private isLimiting = false;

  constructor() {
    createContext(this.scope);
  }

  enter<Result>(tenant: Tenant, action: () => Result): Result {
    return tenants.run(tenant, action);
  }

  limit<Room extends { readonly tenant: Tenant }>(
    rooms: readonly Room[],
    seconds: number,
    action: (room: Room) => void,
  ): void {
    if (this.isLimiting) return rooms.forEach((room) => action(room));
    let next = 0;
    let running: Tenant | undefined;
    let sinceMs = 0;
    const slice = (): void => {
      const endMs = (sinceMs = performance.now()) + SLICE_MS;
      while (next < rooms.length && sinceMs < endMs) {
        const room = rooms[next++]!;
        running = room.tenant;
        action(room);
        running = undefined;
        sinceMs = performance.now();
      }
    };
    while (next < rooms.length) {
      const cpu = process.cpuUsage();
      if (this.runWithin(seconds, slice) || !running) continue;
      const stopped: Tenant = running;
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
    this.scope.slice = slice;
    this.isLimiting = true;
    try {
      // A stop skips every `finally`, so it is this call that puts the current room back.
      tenants.run(null, () => this.script.runInContext(this.scope, { timeout, displayErrors: false }));
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException | undefined)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
      throw error;
    } finally {
      this.isLimiting = false;
    }
  }
}

function blame(tenant: Tenant, seconds: number, ranMs: number, { user, system }: NodeJS.CpuUsage): void {
  const overMs = ranMs - seconds * 1000;
  const wasSuspended = overMs > SLICE_MS + SUSPENSION_MS && (user + system) / 1000 < ranMs / 10;
  if (overMs < -SLICE_MS || wasSuspended) {
    tenant.fault("interrupted", new Error("The host was suspended while it ran this room's code."));
  } else {
    tenant.fault("hang", new Error(`The game's code did not return within ${seconds} s, and was stopped.`));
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
