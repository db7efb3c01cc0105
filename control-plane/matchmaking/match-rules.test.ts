import fc from "fast-check";
import { expect, test } from "vitest";
import { withDefaults } from "../../runtime/settings.js";
import { Playlist } from "../core/settings.js";
import { formGroup } from "./match-rules.js";
import { balanceTeams, placementsOf } from "./teams.js";

const ticketOf = (size, rating = 0, createdAt = 0) => ({
  members: Array(size).fill({}),
  rating,
  createdAt,
  goal: { kind: "match" },
});
const sizesOf = (group) => group?.map(({ members }) => members.length);

/** Every way to put each party in a team that has room for it. */
function* splits({ teams, teamSize }, sizes, chosen = []) {
  if (chosen.length === sizes.length) return yield chosen;
  for (let team = 0; team < teams; team++) {
    const taken = chosen.reduce((sum, each, party) => sum + (each === team ? sizes[party] : 0), 0);
    if (taken + sizes[chosen.length] <= teamSize)
      yield* splits({ teams, teamSize }, sizes, [...chosen, team]);
  }
}

function spreadOf({ teams }, parties, split) {
  const weights = Array(teams).fill(0);
  parties.forEach(({ weight }, party) => (weights[split[party]] += weight));
  return Math.max(...weights) - Math.min(...weights);
}

const shapes = fc
  .constantFrom([2, 1], [2, 2], [2, 4], [2, 5], [3, 2], [3, 3], [4, 2], [5, 1], [1, 4])
  .map(([teams, teamSize]) => ({ teams, teamSize }));
const cases = shapes.chain((shape) =>
  fc.tuple(
    fc.constant(shape),
    fc.array(
      fc.record({
        size: fc.oneof(fc.constant(1), fc.integer({ min: 1, max: shape.teamSize })),
        rating: fc.integer({ min: 1300, max: 1600 }),
        waited: fc.nat(12),
      }),
      { minLength: 1, maxLength: 8, size: "max" },
    ),
  ),
);

test("the balance of teams equals the best that brute force finds", () => {
  let compared = 0;
  const property = fc.property(cases, ([shape, drawn]) => {
    const parties = drawn.map(({ size, rating }) => ({ size, weight: size * rating }));
    const all = [
      ...splits(
        shape,
        drawn.map(({ size }) => size),
      ),
    ];
    if (all.length === 0) return;
    compared++;
    const split = balanceTeams(shape, parties);
    expect(all.map(String)).toContain(String(split));
    expect(spreadOf(shape, parties, split)).toBe(
      Math.min(...all.map((each) => spreadOf(shape, parties, each))),
    );
  });
  fc.assert(property, { seed: 5, numRuns: 400 });
  expect(compared).toBeGreaterThan(100);
});

test("a group is found whenever brute force finds one, and is of the oldest tickets", () => {
  let found = 0;
  const property = fc.property(cases, ([shape, drawn]) => {
    const playlist = withDefaults(Playlist, { ...shape, rated: true });
    const [anchor, ...others] = drawn.map(({ size, rating, waited }) =>
      ticketOf(size, rating, -1000 * waited),
    );
    const window = ({ createdAt }) => 100 - (25 * createdAt) / 1000;
    const isMatch = (group) =>
      sizesOf(group).reduce((sum, size) => sum + size) === shape.teams * shape.teamSize &&
      group.every((one) => group.every((other) => Math.abs(one.rating - other.rating) <= window(one))) &&
      !splits(shape, sizesOf(group)).next().done;
    // Sets with earlier candidates come first.
    const subsets = others.reduceRight((sets, each) => [...sets.map((set) => [each, ...set]), ...sets], [[]]);
    const expected = subsets.map((set) => [anchor, ...set]).find(isMatch);
    found += Number(expected !== undefined);
    expect(formGroup(playlist, anchor, others, 0)).toEqual(expected);
  });
  fc.assert(property, { seed: 6, numRuns: 400 });
  expect(found).toBeGreaterThan(80);
});

test("parties of 3, 3 and 2 share no 4v4 without bots or more players", () => {
  const playlist = withDefaults(Playlist, { teamSize: 4 });
  const [anchor, ...others] = [3, 3, 2].map((size) => ticketOf(size));
  expect(formGroup(playlist, anchor, others, 5999)).toBeUndefined();
  expect(sizesOf(formGroup(playlist, anchor, others, 6000))).toEqual([3, 3]);
  expect(sizesOf(formGroup(playlist, anchor, [...others, ticketOf(1), ticketOf(1)], 0))).toEqual([
    3, 3, 1, 1,
  ]);
});

test.each([
  [25, 4, [3, 2, 2, 1, 4, 3, 1]],
  [2, 64, [5, 1, 7, 2, 3]],
  [100, 1, [1]],
])("%i teams of %i are filled exactly", (teams, teamSize, sizes) => {
  const playlist = withDefaults(Playlist, { teams, teamSize, rated: true });
  const [anchor, ...others] = Array.from({ length: 120 }, (_, at) =>
    ticketOf(sizes[at % sizes.length], 1500 + ((at * 37) % 100)),
  );
  const filled = Array(teams).fill(0);
  const group = formGroup(playlist, anchor, others, 0);
  const placements = placementsOf(playlist, group);
  for (const { members } of group) {
    const party = placements.splice(0, members.length).map(({ team }) => team);
    expect(new Set(party).size).toBe(1);
    filled[party[0]] += party.length;
  }
  expect(filled).toEqual(Array(teams).fill(teamSize));
});
