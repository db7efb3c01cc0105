import { describe, expect, test } from "vitest";
import { LEASE_MS, Leadership, RENEW_MS } from "../../control-plane/core/leadership.js";
import { Leader } from "../../control-plane/leader.js";
import { Shares } from "../../control-plane/matchmaking/shares.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { Machine } from "../simulator/machine.js";
import { Network } from "../simulator/network.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { StoreServer } from "../simulator/store-server.js";
import { MatchingRig } from "../support/matching.js";

const duel = { botFillSeconds: 600 };
const PLAYLISTS = { a: duel, b: duel, c: duel };
const matchmaking = { reservationSeconds: 60 };

/** Replicas' loops over a simulated network, with hosts that are only records. */
async function open(count = 2) {
  const time = new VirtualClock();
  const store = new StoreServer(new Network(time));
  const front = new MatchingRig({ playlists: PLAYLISTS }, time, store.direct);
  for (let host = 0; host < 8; host++) await front.setHost(`host-${host}`, 1000);
  const replicas = [];
  const calls = { won: 0, lost: 0 };
  async function add(playlists = PLAYLISTS) {
    const machine = new Machine(`replica-${replicas.length}`, time);
    const client = store.clientFor(machine);
    const commit = async (changes) => {
      const hasWon = await client.commit(changes);
      if (changes.writes.some(({ key }) => key.startsWith("room:"))) calls[hasWon ? "won" : "lost"]++;
      return hasWon;
    };
    const { context } = new MatchingRig({ playlists, matchmaking }, machine.clock, { ...client, commit });
    replicas.push({ machine, leader: new Leader(context) });
    await time.advance(100);
  }
  while (replicas.length < count) await add();

  const seen = new Set();
  /** How many rooms each replica has formed since the last call. */
  async function formed() {
    const ids = (await front.rooms()).map(({ spec }) => spec.id).filter((id) => !seen.has(id));
    for (const id of ids) seen.add(id);
    return replicas.map(
      ({ leader }) => ids.filter((id) => id.startsWith(leader.roster.id.slice(0, 8))).length,
    );
  }
  /** Every 100 ms, queues a match's worth in each pool. */
  async function play(pools, times = 1) {
    for (let turn = 0; turn < times; turn++) {
      const tickets = [...pools, ...pools].map(([playlist, attributes]) =>
        front.queue(playlist, { attributes }),
      );
      await Promise.all(tickets);
      await time.advance(100);
    }
    return formed();
  }
  const deputies = () => replicas.map(({ leader }) => leader.roster.isDeputy);
  return { time, store, front, replicas, calls, add, formed, play, deputies };
}

describe("matching is shared", () => {
  test("by playlist", async () => {
    const { play } = await open();
    expect(await play([["a"], ["b"]])).toEqual([1, 1]);
  });

  test("by attributes, and each pool still meets", async () => {
    const { play } = await open();
    const [one, other] = await play(Array.from({ length: 100 }, (_, map) => ["a", { map: `${map}` }]));
    expect(one + other).toBe(100);
    expect(Math.min(one, other)).toBeGreaterThan(35);
  });

  test.each([
    ["playlists", [["a"], ["c"]]],
    ["pools", twoOfOneOwner()],
  ])("evenly between two busy %s that began on one replica, and then stays so", async (_kind, pools) => {
    const { play, replicas } = await open();
    expect(await play(pools)).toContain(0);
    await play(pools, 25);
    const { current } = replicas[0].leader.roster;
    expect(await play(pools, 50)).toEqual([50, 50]);
    expect(replicas[0].leader.roster.current).toBe(current);
  });

  test("only among the replicas that know the playlist", async () => {
    const { add, play } = await open(0);
    await add({ a: duel });
    await add({ b: duel, c: duel });
    expect(await play([["a"], ["b"], ["c"]])).toEqual([1, 2]);
  });

  test("with a replica that joins", async () => {
    const { add, play } = await open(1);
    expect(await play([["a"], ["b"]])).toEqual([2]);
    await add();
    expect(await play([["a"], ["b"]])).toEqual([1, 1]);
  });

  test("without the matchers failing each other's commits for long", async () => {
    const { play, calls } = await open();
    const pools = Array.from({ length: 16 }, (_, at) => [at % 2 ? "a" : "b"]);
    await play(pools, 30);
    const early = calls.lost;
    expect(early).toBeGreaterThan(0);
    await play(pools, 30);
    expect(calls.lost).toBe(early);
    expect(calls.lost).toBeLessThan(calls.won / 10);
  });
});

function twoOfOneOwner() {
  const shares = new Shares({ replicas: ["x", "y"].map((id) => ({ id, playlists: ["a"] })), pins: [] });
  return Array.from({ length: 20 }, (_, map) => ["a", { map: `${map}` }])
    .filter(([playlist, attributes]) => shares.ownerOf({ playlist, attributes }) === "x")
    .slice(0, 2);
}

describe.each([
  ["the leader", 0],
  ["its deputy", 1],
])("the work of %s goes to the other replica", (_who, gone) => {
  test.each([
    ["at once when it stops", ({ leader }) => void leader.stop(), 0],
    ["within a lease when it dies", ({ machine }) => machine.kill(), LEASE_MS + RENEW_MS],
  ])("%s", async (_how, end, withinMs) => {
    const { time, replicas, play, formed, deputies } = await open();
    expect(deputies()).toEqual([false, true]);
    end(replicas[gone]);
    const [early] = (await play([["a"], ["b"]])).toSpliced(gone, 1);
    await time.advance(withinMs);
    expect(early + (await formed())[1 - gone]).toBe(2);
    expect(deputies()[1 - gone]).toBe(true);
  });
});

test("a leader of release 0.1 is left to do all the work, until it stops", async () => {
  const { time, front, add, play, formed, deputies } = await open(0);
  const released = new Leadership(front.context, "leader");
  await add();
  await add();
  expect(await play([["a"], ["b"]], 2)).toEqual([0, 0]);
  expect(deputies()).toEqual([false, false]);
  await released.stop();
  await time.advance(100);
  expect(await formed()).toEqual([2, 2]);
});

test("the replicas share again after the store is emptied", async () => {
  const { time, store, front, play } = await open();
  store.empty();
  await front.setHost("host", 10);
  await time.advance(2 * RENEW_MS);
  expect(await play([["a"], ["b"]])).toEqual([1, 1]);
});

test("a matcher reads another's waiting tickets once, and not at every audit", async () => {
  const { time, store, front } = await open();
  for (let map = 0; map < 50; map++) await front.queue("a", { attributes: { map: `${map}` } });
  await time.advance(1000);
  const get = store.data.get.bind(store.data);
  const read = [];
  store.data.get = (keys) => (read.push(...keys), get(keys));
  await time.advance(3000);
  expect(read.filter((key) => key.startsWith("ticket:"))).toEqual([]);
});

test("whichever replica has a pool, its tickets fill its vacancies", async () => {
  const playlist = { teamSize: 2, botFillSeconds: 0.5, rules: { countdownSeconds: 0 } };
  const fleet = new SimFleet({ settings: { playlists: { open: playlist } } });
  fleet.addHost();
  const enter = async () => {
    const players = ["0", "1", "2", "3", "4", "5"].map((map) =>
      fleet.addPlayer().enter((client) => client.queue("open", { attributes: { map } })),
    );
    await fleet.until("they play", () => players.every(({ isPlaying }) => isPlaying));
    return players.map(({ room }) => room.id);
  };
  const first = await enter();
  expect(await enter()).toEqual(first);
});
