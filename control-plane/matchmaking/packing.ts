export interface Shape {
  readonly teams: number;
  readonly teamSize: number;
}

/** Bounds the search for many teams of many party sizes. Beyond it, the parties count as not fitting. */
const MAX_DEAD_ENDS = 500;

/**
 * Fills every team exactly, with all the parties of `needed` and any of `spare`, which are counts by
 * party size. Gives each team's party sizes, or undefined if it cannot be done.
 */
export function fillTeams(
  { teams, teamSize }: Shape,
  needed: readonly number[],
  spare: readonly number[],
): number[][] | undefined {
  const largest = Math.max(needed.length, spare.length) - 1;
  const left = Array.from({ length: largest + 1 }, (_, size) => (needed[size] ?? 0) + (spare[size] ?? 0));
  const isOwed = (size: number): boolean => left[size]! > (spare[size] ?? 0);
  const layout: number[][] = Array.from({ length: teams }, () => []);
  const deadEnds = new Set<string>();

  const place = (team: number, free: number, size: number, nextLargest: number): boolean => {
    left[size]!--;
    layout[team]!.push(size);
    if (complete(team, free - size, nextLargest)) return true;
    left[size]!++;
    layout[team]!.pop();
    return false;
  };
  const complete = (team: number, free: number, atMost: number): boolean => {
    if (free === 0) return begin(team + 1);
    for (let size = Math.min(free, atMost); size > 0; size--)
      if (left[size]! > 0 && place(team, free, size, size)) return true;
    return false;
  };
  const begin = (team: number): boolean => {
    const owed = left.findLastIndex((_, size) => isOwed(size));
    if (team === teams) return owed < 0;
    const state = `${team} ${left.join()}`;
    if (owed > teamSize || deadEnds.size >= MAX_DEAD_ENDS || deadEnds.has(state)) return false;
    // Teams are alike, so the largest party that is still owed a place may as well begin this one.
    if (owed > 0 ? place(team, teamSize, owed, largest) : complete(team, teamSize, largest)) return true;
    deadEnds.add(state);
    return false;
  };
  return begin(0) ? layout : undefined;
}

/** As `spare`: any number of bots. */
export const BOTS: readonly number[] = [0, 256];

export function countBySize(parties: readonly { readonly size: number }[]): number[] {
  const counts = [0];
  for (const { size } of parties) {
    while (counts.length <= size) counts.push(0);
    counts[size]!++;
  }
  return counts;
}
