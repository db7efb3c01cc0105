import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withDefaults } from "../../runtime/settings.js";
import { Playlist } from "../core/settings.js";
import { MAX_AVOIDED } from "../tickets/player-details.js";
import { formGroup } from "./match-rules.js";
import { findUnseated, seatByRole } from "./role-teams.js";
import { placementsOf } from "./teams.js";
import { WaitingList } from "./waiting-list.js";

const RAID = ["t", "h", "d", "d"];
const playlistOf = (roles, more = {}) => withDefaults(Playlist, { roles, teamSize: roles.length, ...more });

/** `wishes` has a word for each member, such as "th d *": the letters of their roles, or any. */
function ticketOf(id, wishes, { avoid, ...more } = {}) {
  const members = wishes.split(" ").map((word, position) => ({
    playerId: position === 0 ? `p${id}` : `p${id}.${position}`,
    ...(word !== "*" && { roles: word.split("") }),
    ...(avoid?.length && position === 0 && { avoid: avoid.map((other) => `p${other}`) }),
  }));
  const fixed = {
    playlist: "raid",
    goal: { kind: "match" },
    attributes: {},
    latencies: {},
    viewVersion: null,
  };
  return { ...fixed, id: String(id), members, rating: 0, createdAt: id, retryAt: 0, ...more };
}

/** By brute force. */
function canPlay(seats, [member, ...others]) {
  if (!member) return true;
  return seats.some(
    (role, at) => (member.roles?.includes(role) ?? true) && canPlay(seats.toSpliced(at, 1), others),
  );
}

/** Every way to put each party on a team that has roles for it. */
function* splits(playlist, group, chosen = []) {
  if (chosen.length === group.length) return yield chosen;
  for (let team = 0; team < playlist.teams; team++) {
    const split = [...chosen, team];
    const mates = split.flatMap((each, party) => (each === team ? group[party].members : []));
    if (canPlay(playlist.roles, mates)) yield* splits(playlist, group, split);
  }
}

/** Checks that each player has a seat of their own with one of their roles. */
function expectSeated({ teams, roles }, players, placements) {
  const open = Array.from({ length: teams }, () => [...roles]);
  expect(placements).toHaveLength(players.length);
  placements.forEach(({ team, role }, position) => {
    expect(players[position].roles ?? roles).toContain(role);
    expect(players[position].team ?? team).toBe(team);
    expect(open[team]).toContain(role);
    open[team].splice(open[team].indexOf(role), 1);
  });
}

/** Checks the group's seats, and gives each party's team. */
function teamsOf(playlist, group) {
  const placements = placementsOf(playlist, group);
  expectSeated(
    playlist,
    group.flatMap(({ members }) => members),
    placements,
  );
  return group.map(({ members }) => {
    const [team, ...others] = new Set(placements.splice(0, members.length).map((each) => each.team));
    expect(others).toEqual([]);
    return team;
  });
}

const word = fc.constantFrom("t", "h", "d", "d", "th", "td", "hd", "*", "*");
const shapes = fc.constantFrom([2, "td"], [2, "thd"], [2, "thdd"], [3, "td"], [1, "thdd"]);

test("a group is found whenever brute force finds one: the oldest, in their roles, and as even as can be", () => {
  const parties = fc.array(
    fc.record({
      words: fc.oneof(
        fc.array(word, { minLength: 1, maxLength: 1 }),
        fc.array(word, { minLength: 1, maxLength: 3 }),
      ),
      rating: fc.integer({ min: 1400, max: 1510 }),
      avoids: fc.nat(30),
    }),
    { minLength: 4, maxLength: 8 },
  );
  let found = 0;
  const property = fc.property(shapes, parties, ([teams, letters], drawn) => {
    const playlist = playlistOf(letters.split(""), { teams, rated: true });
    const [anchor, ...others] = drawn
      .map(({ words, rating, avoids }, id) =>
        ticketOf(id, words.join(" "), { rating, avoid: avoids === id ? [] : [avoids] }),
      )
      .filter(({ members }) => canPlay(playlist.roles, members));
    if (!anchor) return;
    const agree = (one, other) =>
      Math.abs(one.rating - other.rating) <= 100 && !one.members[0].avoid?.includes(`p${other.id}`);
    const isMatch = (group) =>
      group.flatMap(({ members }) => members).length === teams * letters.length &&
      group.every((one) => group.every((other) => agree(one, other))) &&
      !splits(playlist, group).next().done;
    const subsets = others.reduceRight((sets, each) => [...sets.map((set) => [each, ...set]), ...sets], [[]]);
    const group = subsets.map((set) => [anchor, ...set]).find(isMatch);
    expect(formGroup(playlist, anchor, others, 0)).toEqual(group);
    if (!group) return;
    found++;
    const spreadOf = (split) => {
      const weights = Array(teams).fill(0);
      group.forEach(({ rating, members }, party) => (weights[split[party]] += rating * members.length));
      return Math.max(...weights) - Math.min(...weights);
    };
    expect(spreadOf(teamsOf(playlist, group))).toBe(
      Math.min(...Array.from(splits(playlist, group), spreadOf)),
    );
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
  expect(found).toBeGreaterThan(60);
});

test("a room of named players is refused only if brute force cannot seat them", () => {
  const players = fc.array(fc.record({ wish: word, team: fc.constantFrom(undefined, 0, 1) }), {
    maxLength: 8,
  });
  const playlist = playlistOf(RAID);
  const property = fc.property(players, (drawn) => {
    const group = drawn.map(({ wish }, id) => ticketOf(id, wish));
    const members = group.map((ticket, at) => ({ ...ticket.members[0], team: drawn[at].team }));
    const isPossible = [...splits(playlist, group)].some((split) =>
      split.every((team, at) => (drawn[at].team ?? team) === team),
    );
    expect(findUnseated(playlist, members) === undefined).toBe(isPossible);
    if (isPossible) expectSeated(playlist, members, seatByRole(playlist, members));
  });
  fc.assert(property, { seed: 15, numRuns: 200 });
});

test("players who chose no team are spread evenly, whatever their roles", () => {
  const teams = seatByRole(playlistOf(RAID), ticketOf(0, "d t d t").members).map(({ team }) => team);
  expect(teams.toSorted((one, other) => one - other)).toEqual([0, 0, 1, 1]);
});

test.each([
  [64, RAID],
  [2, Array(32).fill(RAID).flat()],
])("%i teams of the largest room are filled by role", (teams, roles) => {
  const playlist = playlistOf(roles, { teams, rated: true });
  const wishes = ["d", "t d", "*", "h", "d d", "th", "t h d", "d", "hd *"];
  const [anchor, ...others] = Array.from({ length: 400 }, (_, id) =>
    ticketOf(id, wishes[id % wishes.length], { rating: 1500 + ((id * 37) % 100) }),
  );
  const group = formGroup(playlist, anchor, others, 0);
  expect(group.flatMap(({ members }) => members)).toHaveLength(256);
  expect(new Set(teamsOf(playlist, group)).size).toBe(teams);
});

describe("the waiting list", () => {
  const venue = { viewVersion: "v1", region: null };
  function listOf(playlist) {
    const list = new WaitingList({ raid: playlist });
    list.setVenues([venue]);
    let nextId = 0;
    return {
      list,
      add: (wishes, count = 1, more = {}) => {
        for (let added = 0; added < count; added++) list.add(ticketOf(nextId++, wishes, more));
      },
      /** The ids of each group that forms. */
      match(now = 0) {
        list.wake(now, Infinity);
        const groups = [];
        for (let group; (group = list.nextGroup(now, () => true)) !== undefined;) {
          if (group) groups.push(group.tickets.map(({ id }) => Number(id)).sort((one, other) => one - other));
        }
        return groups;
      },
    };
  }

  test.each([true, false])(
    "matches scarce roles from behind a crowd, with its oldest (rated: %s)",
    (rated) => {
      const { add, match } = listOf(playlistOf(RAID, { rated }));
      add("d", 300);
      add("t", 100);
      add("h");
      expect(match()).toEqual([]);
      add("h");
      expect(match()).toEqual([[0, 1, 2, 3, 300, 301, 400, 401]]);
    },
  );

  test("finds the parties that fit from behind a crowd that shares their roles", () => {
    const { add, match } = listOf(playlistOf(RAID, { rated: true }));
    add("h d", 200);
    add("d d", 2);
    add("t h");
    expect(match()).toEqual([]);
    add("t h");
    expect(match()).toEqual([[200, 201, 202, 203]]);
  });

  test("leaves a crowded role's other players for the next room when bots fill in", () => {
    const { add, match } = listOf(playlistOf(RAID));
    add("d", 5);
    add("hd");
    expect(match(7000)).toEqual([[0, 1, 2, 3, 5], [4]]);
  });

  test("sees past as many players as one can avoid, and keeps avoiders apart when bots fill in", () => {
    const { list, add, match } = listOf(withDefaults(Playlist, {}));
    const avoid = Array.from({ length: MAX_AVOIDED }, (_, at) => at + 1);
    add("*", 1, { avoid });
    add("*", MAX_AVOIDED + 1);
    list.wake(0, Infinity);
    expect(list.nextGroup(0, () => true).tickets.map(({ id }) => id)).toEqual(["0", `${MAX_AVOIDED + 1}`]);
    expect(match()).toHaveLength(MAX_AVOIDED / 2);

    const pairs = listOf(withDefaults(Playlist, { teamSize: 2 }));
    pairs.add("*", 2);
    pairs.add("*", 1, { avoid: [1] });
    expect(pairs.match(7000)).toEqual([[0, 1], [2]]);
  });

  test("backfills a scarce role from behind a crowd, and not two who must be apart in one pass", () => {
    const { list, add } = listOf(playlistOf(RAID));
    const teams = [["t"], ["t", "h"]].map((roles) => ({ free: roles.length, open: 0, roles }));
    const vacancy = {
      id: "room",
      hostId: "host",
      teams,
      players: [],
      formerPlayers: new Set(),
      until: Infinity,
    };
    list.addVacancy(vacancy, { playlist: "raid", venue, attributes: {} });
    add("d", 100);
    add("h");
    add("t", 1, { avoid: [100] });
    add("t", 3);
    list.wake(0, Infinity);
    const seated = [];
    for (let next; (next = list.nextBackfill(() => true));)
      seated.push(`${next.ticket.id} ${next.seats.team} ${next.seats.roles.join()}`);
    expect(seated).toEqual(["100 1 h", "102 0 t", "103 1 t"]);
  });
});
