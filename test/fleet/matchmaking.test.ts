import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTicket } from "../../control-plane/matchmaking/open-ticket.js";
import {
  acceptMatch,
  cancelTicket,
  currentTicket,
  expireTickets,
  readTicket,
} from "../../control-plane/matchmaking/tickets.js";
import { listRatings } from "../../control-plane/results/ratings.js";
import { results } from "../../control-plane/results/result.js";
import { recordResult } from "../../control-plane/rooms/endings.js";
import { rooms } from "../../control-plane/rooms/room.js";
import { expireReservations } from "../../control-plane/rooms/sweep-rooms.js";
import { transact } from "../../control-plane/store/transaction.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MatchingRig } from "../support/matching.js";

const playlists = {
  duel: { botFillSeconds: 1000 },
  squad: { teamSize: 4 },
  ranked: { rated: true },
  endless: { rated: true, ratingWindow: { max: 0 } },
  pairs: { rated: true, teamSize: 2 },
  brawl: { rated: true, teams: 3 },
  asked: { readyCheckSeconds: 10 },
};
const matchmaking = { regions: ["eu", "us"], ticketIdleSeconds: 1000 };
const ticketsIn = ({ members }) => [...new Set(members.map(({ ticketId }) => ticketId))];

async function open({
  hosts = ["eu-1"],
  capacity = 100,
  settings = { playlists, matchmaking },
  listens = true,
} = {}) {
  const clock = new VirtualClock();
  const rig = new MatchingRig(settings, clock);
  if (listens) rig.listen();
  for (const id of hosts) await rig.setHost(id, capacity);
  const after = async (ms = 0) => {
    await clock.advance(ms);
    await rig.match();
    return (await rig.rooms()).map(ticketsIn);
  };
  const ask = async (id, playlist, more = {}) =>
    (await createTicket(rig.context, { id, name: id }, { playlist, ...more })).ticket.id;
  return { rig, clock, context: rig.context, after, ask };
}

test("tickets are matched once, in whole parties and within their windows, over random parties, ratings, cancels and expiries", async () => {
  const seen = { rooms: 0, cancelled: 0, expired: 0 };
  const step = fc.oneof(
    {
      weight: 6,
      arbitrary: fc.record({
        size: fc.constantFrom(1, 1, 1, 2, 2, 3),
        rating: fc.integer({ min: 1100, max: 1900 }),
      }),
    },
    { weight: 1, arbitrary: fc.record({ cancel: fc.nat() }) },
    { weight: 2, arbitrary: fc.record({ waitMs: fc.integer({ min: 1, max: 5000 }) }) },
  );
  const shapes = fc.constantFrom([2, 1], [2, 3], [2, 4], [3, 2], [4, 1]);
  const property = fc.asyncProperty(
    shapes,
    fc.boolean(),
    fc.array(step, { minLength: 20, maxLength: 50 }),
    async ([teams, teamSize], rated, steps) => {
      const settings = {
        playlists: { any: { teams, teamSize, rated } },
        matchmaking: { ticketIdleSeconds: 12 },
      };
      const { rig, clock, context } = await open({ settings });
      const waiting = new Map();
      const checked = new Set();
      for (const { size, rating, cancel, waitMs } of steps) {
        if (size) {
          const party = { size: Math.min(size, teamSize), rating };
          waiting.set(await rig.queue("any", party), { ...party, since: clock.now() });
        } else if (cancel !== undefined && waiting.size > 0) {
          const id = [...waiting.keys()][cancel % waiting.size];
          await cancelTicket(context, null, id);
          waiting.delete(id);
          seen.cancelled++;
        }
        await clock.advance(waitMs ?? 1);
        const now = clock.now();
        // In half the steps the matcher meets overdue tickets before the sweep does.
        if (now % 2 === 0) await expireTickets(context);
        for (const [id, { since }] of waiting)
          if (now >= since + 12_000) seen.expired += Number(waiting.delete(id));
        await rig.match();

        for (const room of (await rig.rooms()).filter(({ spec }) => !checked.has(spec.id))) {
          checked.add(room.spec.id);
          seen.rooms++;
          const group = ticketsIn(room).map((id) => {
            const ticket = waiting.get(id);
            expect(waiting.delete(id), "a ticket is matched once, and only while it waits").toBe(true);
            const seats = room.members.filter(({ ticketId }) => ticketId === id).map(({ team }) => team);
            expect(seats).toEqual(Array(ticket.size).fill(seats[0]));
            return ticket;
          });
          for (let team = 0; team < teams; team++)
            expect(room.members.filter((each) => each.team === team).length).toBeLessThanOrEqual(teamSize);
          if (rated || group.every(({ since }) => now - since < 6000))
            expect(room.members).toHaveLength(teams * teamSize);
          const window = ({ since }) => (rated ? Math.min(500, 100 + (25 * (now - since)) / 1000) : Infinity);
          for (const one of group) {
            for (const other of group)
              expect(Math.abs(one.rating - other.rating)).toBeLessThanOrEqual(window(one));
            const passedOver = [...waiting.values()].filter(
              ({ size, since }) => !rated && size === one.size && since < one.since,
            );
            // Several rooms of one pass are checked in turn, so only the last has nobody older left.
            if (checked.size === (await rig.rooms()).length) expect(passedOver).toEqual([]);
          }
          await rig.confirm(room.spec.id);
        }
        if (!rated) for (const { since } of waiting.values()) expect(now - since).toBeLessThan(6000);
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 40 });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
});

describe("a queue", () => {
  test("widens its window from 100 by 25 a second, up to 500 or without limit", async () => {
    const { rig, after } = await open();
    const near = [await rig.queue("ranked", { rating: 1000 }), await rig.queue("ranked", { rating: 1300 })];
    for (const rating of [3000, 3501]) await rig.queue("ranked", { rating });
    const far = [await rig.queue("endless", { rating: 0 }), await rig.queue("endless", { rating: 2000 })];
    for (let second = 0; second < 8; second++) expect(await after(second && 1000)).toEqual([]);
    expect(await after(1000)).toEqual([near]);
    expect(await after(60_000)).toEqual([near]);
    expect(await after(10_000)).toEqual([near, far]);
  });

  test("gives a newcomer no match outside their own window", async () => {
    const { rig, after } = await open();
    await rig.queue("ranked", { rating: 1000 });
    await after(60_000);
    await rig.queue("ranked", { rating: 1200 });
    expect(await after()).toEqual([]);
    expect(await after(4000)).toHaveLength(1);
  });

  test("keeps everyone while the fleet is full, and serves the oldest of any playlist first", async () => {
    const { rig, clock, after } = await open({ capacity: 0 });
    const ids = [];
    for (const playlist of ["ranked", "duel", "duel", "ranked", "duel", "duel"]) {
      ids.push(await rig.queue(playlist));
      await clock.advance(1);
    }
    expect(await after(30_000)).toEqual([]);
    await rig.setHost("eu-1", 2);
    expect(await after()).toEqual([
      [ids[0], ids[3]],
      [ids[1], ids[2]],
    ]);
  });

  test("puts together only tickets with equal attributes", async () => {
    const { rig, context, after } = await open();
    const first = await rig.queue("duel", { attributes: { map: "dunes", platform: "pc" } });
    await rig.queue("duel", { attributes: { map: "dunes" } });
    await rig.queue("duel");
    expect(await after()).toEqual([]);
    expect((await readTicket(context, null, first)).playersFound).toBe(1);
    const second = await rig.queue("duel", { attributes: { platform: "pc", map: "dunes" } });
    expect(await after()).toEqual([[first, second]]);
    expect((await rig.rooms())[0].spec.attributes).toEqual({ map: "dunes", platform: "pc" });
  });

  test("plays in the region that is best for the worst off, within a limit that widens", async () => {
    const { rig, after } = await open({ hosts: ["eu-1", "us-1"] });
    await rig.queue("duel", { latencies: { eu: 20, us: 90 } });
    await rig.queue("duel", { latencies: { eu: 140, us: 30, mars: 1 } });
    expect(await after(3999)).toEqual([]);
    expect(await after(1)).toHaveLength(1);
    await rig.queue("duel", { latencies: { eu: 45, us: 10 } });
    await rig.queue("duel", { latencies: { eu: 30, us: 40 } });
    await after();
    expect((await rig.rooms()).map(({ state }) => state.target.hostId)).toEqual(["us-1", "us-1"]);

    await rig.queue("duel", { latencies: { eu: 300, us: 400 } });
    await rig.queue("duel", { latencies: { eu: 201, us: 10 } });
    expect(await after(600_000)).toHaveLength(2);
    await expect(rig.queue("duel", { latencies: { mars: 1 } })).rejects.toThrow("which has eu, us");
  });

  test("is matched even if every notice is lost", async () => {
    const { rig, context, after } = await open({ listens: false });
    const cancelled = await rig.queue("duel");
    await after();
    await cancelTicket(context, null, cancelled);
    const ids = [await rig.queue("duel"), await rig.queue("duel")];
    expect(await after(250)).toEqual([ids]);
  });

  test("reads no more of the store for 600 waiting tickets than for 300", async () => {
    const readsWith = async (waiting) => {
      const { rig, context, after } = await open();
      for (let count = 0; count < waiting; count++)
        await rig.queue("duel", { attributes: { map: `m${count}` } });
      await after();
      for (let count = 0; count < 2; count++) await rig.queue("duel");
      let keys = 0;
      const get = context.store.get.bind(context.store);
      context.store.get = (wanted) => ((keys += wanted.length), get(wanted));
      expect(await after(250)).toHaveLength(1);
      return keys;
    };
    expect(await readsWith(600)).toBe(await readsWith(300));
  });
});

describe("a party's ticket", () => {
  const party = (...ids) => ({ members: ids.map((playerId) => ({ playerId, name: playerId })) });

  test("claims every member, and any of them can read or cancel it", async () => {
    const { rig, context, ask } = await open();
    const order = { ...party("ann", "bob"), ownerId: "ann" };
    const id = await rig.queue("squad", order);
    expect(await rig.queue("squad", order)).toBe(id);
    expect(await currentTicket(context, "bob")).toMatchObject({ id, playersFound: 2 });
    await expect(ask("bob", "squad")).rejects.toMatchObject({ code: "already_queued" });
    await expect(cancelTicket(context, "cy", id)).rejects.toMatchObject({ code: "ticket_not_found" });
    await cancelTicket(context, "bob", id);
    expect(await currentTicket(context, "ann")).toMatchObject({ id, status: "cancelled" });
    await expect(rig.queue("duel", order)).rejects.toMatchObject({ code: "party_too_large" });
  });

  test("starts a room of just its members, which is rated only if the backend filled it", async () => {
    const { rig, after } = await open();
    const goal = { kind: "start", access: "private", bots: true };
    const members = [
      { playerId: "ann", name: "Ann" },
      { playerId: "bob", name: "Bob", team: 0 },
    ];
    await rig.queue("ranked", { ownerId: "ann", members, goal });
    await rig.queue("ranked", { size: 2, goal });
    await rig.queue("ranked", { size: 1, goal });
    await after();
    const specs = (await rig.rooms()).map(({ spec }) => spec);
    expect(specs.map(({ rated }) => rated)).toEqual([false, true, false]);
    expect(specs[0].players.map(({ team }) => team)).toEqual([1, 0]);
    const crowded = members.map((each) => ({ ...each, team: 0 }));
    await expect(rig.queue("ranked", { members: crowded, goal })).rejects.toMatchObject({
      code: "team_full",
    });
  });
});

describe("a ready check", () => {
  async function asked() {
    const opened = await open();
    const ids = { ann: await opened.ask("ann", "asked"), bob: await opened.ask("bob", "asked") };
    await opened.after(1000);
    const read = (name) => readTicket(opened.context, name, ids[name]);
    return { ...opened, ids, read, accept: (name) => acceptMatch(opened.context, name, ids[name]) };
  }

  test("starts the room only once all have accepted", async () => {
    const { rig, read, accept } = await asked();
    const [{ spec }] = await rig.rooms();
    await accept("ann");
    await rig.confirm(spec.id);
    expect((await accept("ann")).readyCheck).toEqual({ secondsLeft: 10, accepted: true, playersAccepted: 1 });
    expect(await read("bob")).toMatchObject({ status: "searching", readyCheck: { accepted: false } });
    await accept("bob");
    await rig.confirm(spec.id);
    expect(await read("ann")).toMatchObject({ status: "matched", assignment: { roomId: spec.id } });
  });

  test.each(["cancelled", "expired"])(
    "leaves one who does not accept %s, and the other in their place",
    async (status) => {
      const { context, clock, ids, read, accept, ask, after } = await asked();
      await accept("ann");
      if (status === "cancelled") await cancelTicket(context, "bob", ids.bob);
      await clock.advance(10_000);
      await expireReservations(context);
      expect((await read("bob")).status).toBe(status);
      expect(await read("ann")).toMatchObject({ status: "searching", waitedSeconds: 11 });
      await expect(accept("ann")).rejects.toMatchObject({ code: "no_ready_check" });
      const [cy] = [await ask("cy", "asked"), await ask("dee", "asked")];
      expect(await after()).toEqual([[ids.ann, cy]]);
    },
  );
});

describe("ratings", () => {
  /** Plays one match, in which the first player's team wins. Gives each one's change. */
  async function play(
    playlist,
    names,
    { outcome = "finished", abandoned = [], draw = false, supplied = {} } = {},
  ) {
    const { rig, context, after, ask } = await open();
    for (const playerId of names)
      await rig.queue(playlist, { members: [{ playerId, name: playerId, rating: supplied[playerId] }] });
    await after();
    const [{ spec }] = await rig.rooms();
    await rig.confirm(spec.id);
    const players = spec.players.map(({ playerId, team }) => ({
      playerId,
      team,
      abandoned: abandoned.includes(playerId),
    }));
    const result = {
      outcome,
      reason: null,
      winner: draw ? null : players[0].team,
      data: null,
      ticks: 1,
      players,
    };
    let commits = 0;
    const commit = context.store.commit.bind(context.store);
    context.store.commit = (change) => (commits++, commit(change));
    await transact(context.store, async (tx) =>
      recordResult(context, tx, await tx.get(rooms, spec.id), result),
    );
    expect(commits).toBe(1);
    const ratings = await Promise.all(
      names.map(async (name) =>
        (await listRatings(context, name)).find((each) => each.playlist === playlist),
      ),
    );
    const stored = await transact(context.store, (tx) => tx.peek(results, spec.id));
    return { ratings, changes: ratings.map(({ rating }) => rating - 1500), stored, after, ask };
  }

  test("move by less than a first window, show in the result, and decide the next match", async () => {
    const { changes, ratings, stored, ask, after } = await play("ranked", ["ann", "bob"]);
    expect(changes).toEqual([88, -88]);
    expect(ratings[0]).toMatchObject({ matches: 1, abandons: 0 });
    expect(ratings[0].uncertainty).toBeLessThan(300);
    expect(stored.ratings).toContainEqual({ playerId: "ann", before: 1500, after: 1588 });
    for (const name of ["ann", "bob"]) await ask(name, "ranked");
    expect(await after(3000)).toHaveLength(1);
    expect(await after(1000)).toHaveLength(2);
  });

  test("in a free-for-all rise for the winner alone, and stay in an even draw", async () => {
    expect((await play("brawl", ["ann", "bob", "cy"])).changes.map(Math.sign)).toEqual([1, -1, -1]);
    expect((await play("ranked", ["ann", "bob"], { draw: true })).changes).toEqual([0, 0]);
  });

  test("fall for one who abandons, even if their team wins", async () => {
    const { changes, ratings } = await play("pairs", ["ann", "bob", "cy", "dee"], { abandoned: ["ann"] });
    expect(changes.map(Math.sign)).toEqual([-1, -1, 1, -1]);
    expect(ratings.map(({ abandons }) => abandons)).toEqual([1, 0, 0, 0]);
  });

  test.each(["voided", "failed", "forced"])("do not change when a match is %s", async (outcome) => {
    const { ratings, stored } = await play("ranked", ["ann", "bob"], { outcome, abandoned: ["bob"] });
    expect(ratings).toMatchObject(Array(2).fill({ rating: 1500, matches: 0, abandons: 0 }));
    expect(stored.ratings).toBeUndefined();
  });

  test("that the backend supplied count for the opponent, and are left to the backend", async () => {
    const { changes } = await play("ranked", ["ann", "bob"], { supplied: { bob: 1600 } });
    expect(changes[0]).toBeGreaterThan(88);
    expect(changes[1]).toBe(0);
  });
});
