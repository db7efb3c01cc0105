import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Tenant } from "./isolation.js";

// Shares of the heap's limit.
const WATCH_SHARE = 0.35;
const FULL_SHARE = 0.6;
/** How much of the heap may be garbage before it is collected to see what is left. */
const GARBAGE_SHARE = 0.1;
/** A room is failed if it has allocated this much, and one step keeps enough to do so again within `LEAK_STEPS`. */
const CULPRIT_SHARE = 0.125;
const LEAK_STEPS = 1000;
/** Each costs a full collection. */
const MAX_SUSPECTS = 3;

type Run<Room> = (rooms: readonly Room[], action: (room: Room) => void) => void;

const usedBytes = (): number => getHeapStatistics().used_heap_size;

/** Finds the room that is filling a thread's heap. It measures only once the heap is fairly full. */
export class HeapWatch {
  private readonly limitBytes = getHeapStatistics().heap_size_limit;
  /** What each room's steps have allocated, garbage included. Null while the heap is low. */
  private allocated: WeakMap<Tenant, number> | null = null;
  private alarmShare = FULL_SHARE + GARBAGE_SHARE;

  /** Steps each room once, by way of `run`. A lone room has no neighbour to protect. */
  step<Room extends { readonly tenant: Tenant }>(
    rooms: readonly Room[],
    step: (room: Room) => void,
    run: Run<Room>,
  ): void {
    const share = usedBytes() / this.limitBytes;
    if (share < WATCH_SHARE) this.allocated = null;
    if (share < WATCH_SHARE || rooms.length < 2) return run(rooms, step);

    const allocated = (this.allocated ??= new WeakMap());
    const bytesOf = ({ tenant }: Room): number => allocated.get(tenant) ?? 0;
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
      room.tenant.fault("heap", new Error(message));
    }
    run(
      rooms.filter((room) => !suspects.includes(room)),
      (room) => {
        const before = usedBytes();
        step(room);
        allocated.set(room.tenant, bytesOf(room) + Math.max(0, usedBytes() - before));
      },
    );
  }

  /** True only just after a collection. */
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
