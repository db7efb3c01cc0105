/** How many rooms each worker has frozen for a move, in memory that all threads share. */
export type FrozenCounts = Int32Array<SharedArrayBuffer>;

export function createFrozenCounts(workers: number): FrozenCounts {
  return new Int32Array(new SharedArrayBuffer(workers * Int32Array.BYTES_PER_ELEMENT));
}

/** Writes before it reads, so of two workers that want the last place, at least one sees the other. */
export function tallyFrozen(counts: FrozenCounts, worker: number, frozen: number): number {
  Atomics.store(counts, worker, frozen);
  let total = 0;
  for (let index = 0; index < counts.length; index++) total += Atomics.load(counts, index);
  return total;
}
