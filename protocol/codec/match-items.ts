import type { Layout } from "./layout.js";
import { NEW_ROW, type Rows } from "./table.js";

/** The search for a shift gives up after this many comparisons for each item. */
const SEARCH_EFFORT = 4;

type IsSame = (row: number, source: number) => boolean;

/**
 * Fills `sources` with each item's row in the base, in rising order, in linear time. Any choice is correct,
 * and a good one makes the delta small. It finds items changed in place, one stretch added or removed
 * anywhere, and a queue that loses items at one end and gains them at the other.
 */
export function matchItems(items: Layout, list: Rows, base: Rows, sources: number[]): void {
  const isSame: IsSame = (row, source) => items.isSameRow(list, row, base, source);
  let [start, end, baseEnd] = [0, list.count, base.count];
  while (start < end && start < baseEnd && isSame(start, start)) start++;
  while (start < end && start < baseEnd && isSame(end - 1, baseEnd - 1))
    [end, baseEnd] = [end - 1, baseEnd - 1];
  const shift = findShift(isSame, start, end, baseEnd);
  for (let row = 0; row < list.count; row++) {
    if (row < start) sources[row] = row;
    else if (row >= end) sources[row] = row - end + baseEnd;
    else sources[row] = row + shift >= start && row + shift < baseEnd ? row + shift : NEW_ROW;
  }
}

/** How much further on in the base the items from `start` to `end` lay. */
function findShift(isSame: IsSame, start: number, end: number, baseEnd: number): number {
  const [length, baseLength] = [end - start, baseEnd - start];
  const shorter = Math.min(length, baseLength);
  if (shorter === 0) return 0;
  let inPlace = 0;
  for (let row = start; row < start + shorter; row++) if (isSame(row, row)) inPlace++;
  // A shift that explains less than half may be chance, and would spoil the small deltas of the others.
  let bestRun = Math.max(inPlace, Math.ceil(shorter / 2) - 1);
  let best = 0;
  let effort = SEARCH_EFFORT * (length + baseLength);
  // The shifts 1, -1, 2, -2 and so on.
  for (
    let shift = 1;
    Math.abs(shift) < Math.max(length, baseLength) && effort > 0;
    shift = shift > 0 ? -shift : 1 - shift
  ) {
    const first = start + Math.max(0, -shift);
    const overlap = Math.min(end, baseEnd - shift) - first;
    if (overlap <= bestRun) continue;
    let run = 0;
    while (run < overlap && isSame(first + run, first + run + shift)) run++;
    effort -= run + 1;
    if (run > bestRun) [best, bestRun] = [shift, run];
  }
  return best;
}
