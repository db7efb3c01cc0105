import { spreadOf } from "../harness/spread.js";
import type { Usage } from "../programs/probe.js";

const MIB = 1024 ** 2;
/** RSS moves in steps as V8 resizes its spaces, so it is given more room than the live heap. */
const MOST_GROWTH = { heapBytes: 0.05, rssBytes: 0.15 };

export interface MemoryTrend {
  readonly heapMib: readonly [early: number, late: number];
  readonly rssMib: readonly [early: number, late: number];
  readonly flat: boolean;
}

/** Compares the second quarter of the samples with the last. The first is the warm-up. */
export function trendOf(samples: readonly Pick<Usage, keyof typeof MOST_GROWTH>[]): MemoryTrend {
  const quarter = Math.floor(samples.length / 4);
  const ends = (name: keyof typeof MOST_GROWTH): [number, number] => {
    const mib = samples.map((sample) => sample[name] / MIB);
    return [spreadOf(mib.slice(quarter, 2 * quarter)).median, spreadOf(mib.slice(-quarter)).median];
  };
  const isWithin = ([early, late]: [number, number], growth: number): boolean => late <= early * (1 + growth);
  const heapMib = ends("heapBytes");
  const rssMib = ends("rssBytes");
  const flat = isWithin(heapMib, MOST_GROWTH.heapBytes) && isWithin(rssMib, MOST_GROWTH.rssBytes);
  return { heapMib, rssMib, flat };
}
