import { BOTS, countBySize, fillTeams, type Shape } from "./packing.js";

export interface Weighed {
  readonly size: number;
  /** Not negative. */
  readonly weight: number;
}

/** Enough to try every split of 8 against 8. Larger matches get the best that was found. */
const MAX_STEPS = 60_000;

/** Each party's team, such that the heaviest and the lightest team are as close as they can be. */
export function balanceTeams(shape: Shape, parties: readonly Weighed[]): number[] {
  const order = parties
    .map((party, position) => ({ ...party, position }))
    .sort((one, other) => other.size - one.size || other.weight - one.weight);
  const total = parties.reduce((sum, { weight }) => sum + weight, 0);
  const ideal = Number.isInteger(total) && total % shape.teams !== 0 ? 1 : 0;
  const teams = Array.from({ length: shape.teams }, (_, number) => ({
    number,
    free: shape.teamSize,
    weight: 0,
  }));
  const chosen: number[] = [];
  let best: { spread: number; chosen: number[] } | undefined;
  let steps = 0;

  const search = (next: number): void => {
    const lightestFirst = teams.toSorted((one, other) => one.weight - other.weight || other.free - one.free);
    const heaviest = lightestFirst.at(-1)!.weight;
    const party = order[next];
    steps += shape.teams / 2;
    if (!party) {
      const spread = heaviest - lightestFirst[0]!.weight;
      if (!best || spread < best.spread) best = { spread, chosen: [...chosen] };
      return;
    }
    // The lightest team cannot end above the mean.
    if (best && heaviest - total / shape.teams >= best.spread) return;
    for (const [rank, team] of lightestFirst.entries()) {
      if (steps > MAX_STEPS || (best && best.spread <= ideal)) return;
      const twin = lightestFirst[rank - 1];
      if (team.free < party.size || (twin?.free === team.free && twin.weight === team.weight)) continue;
      chosen[party.position] = team.number;
      team.free -= party.size;
      team.weight += party.weight;
      search(next + 1);
      team.free += party.size;
      team.weight -= party.weight;
    }
  };
  search(0);
  return best?.chosen ?? anySplit(shape, parties);
}

/** For parties that fit so tightly that the search ran out before it had any split. */
function anySplit(shape: Shape, parties: readonly Weighed[]): number[] {
  const layout = fillTeams(shape, countBySize(parties), BOTS);
  if (!layout) throw new Error("These parties do not fit the teams.");
  return parties.map(({ size }) => {
    const team = layout.findIndex((sizes) => sizes.includes(size));
    layout[team]!.splice(layout[team]!.indexOf(size), 1);
    return team;
  });
}
