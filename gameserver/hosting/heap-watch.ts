import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Tenant } from "./isolation.js";

// Shares of the heap's limit.
const WATCH_SHARE = 0.35;
const FULL_SHARE = 0.6;
/** How much of the heap may be garbage before it is collected to see what is left. */
const GARBAGE_SHARE = 0.1;
const CULPRIT_SHARE = 0.125;

const usedBytes = (): number => getHeapStatistics().used_heap_size;

/** Finds the room that is filling a thread's heap. It measures only once the heap is fairly full. */
export class HeapWatch {
  private readonly limitBytes = getHeapStatistics().heap_size_limit;
  /** By how much the heap has grown while each room's code ran. Null while the heap is low. */
  private growth: WeakMap<Tenant, number> | null = null;
  private alarmShare = FULL_SHARE + GARBAGE_SHARE;

  before(): number {
    return this.growth ? usedBytes() : 0;
  }

  after(tenant: Tenant, before: number): void {
    this.growth?.set(tenant, (this.growth.get(tenant) ?? 0) + usedBytes() - before);
  }

  /** Fails the room that has filled the heap, if it is full and one has. */
  check(rooms: readonly { readonly tenant: Tenant }[]): void {
    const share = usedBytes() / this.limitBytes;
    const growth = (this.growth = share < WATCH_SHARE ? null : (this.growth ?? new WeakMap()));
    if (share < FULL_SHARE) this.alarmShare = FULL_SHARE + GARBAGE_SHARE;
    if (!growth || share < this.alarmShare) return;

    collectGarbage();
    const liveShare = usedBytes() / this.limitBytes;
    this.alarmShare = Math.max(FULL_SHARE, liveShare) + GARBAGE_SHARE;
    if (liveShare < FULL_SHARE) return;
    const grown = (tenant: Tenant): number => growth.get(tenant) ?? 0;
    const all = rooms.map(({ tenant }) => tenant);
    const culprit = all.reduce((most, tenant) => (grown(tenant) > grown(most) ? tenant : most));
    const bytes = grown(culprit);
    const allBytes = all.reduce((sum, tenant) => sum + Math.max(0, grown(tenant)), 0);
    if (bytes < CULPRIT_SHARE * this.limitBytes || bytes < allBytes / 2) return;
    const mib = Math.round(bytes / 2 ** 20);
    culprit.fault(
      "heap",
      new Error(`The game's code was filling the host's heap: it added ${mib} MiB of late.`),
    );
  }
}

function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  (runInNewContext("gc") as () => void)();
}
