import { expect, onTestFinished, test } from "vitest";
import { Leader } from "../../control-plane/leader.js";
import { RedisStore } from "../../control-plane/store/redis-store.js";
import { systemClock } from "../../protocol/clock.js";
import { createLogger } from "../../runtime/logger.js";
import { MatchingRig } from "../support/matching.js";
import { startRedis } from "../support/redis.js";

const WAIT = { timeout: 30_000, interval: 50 };
const playlists = { red: { botFillSeconds: 600 }, blue: { botFillSeconds: 600 } };
const HOSTS = 8;

/** Each replica has its own connections to a real Redis. A room's id begins as those of the replica that formed it. */
async function open(capacity) {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const [front, ...rigs] = Array.from({ length: 3 }, () => {
    const store = new RedisStore({ url: redis.url, prefix: "test", logger: createLogger("test", "error") });
    onTestFinished(() => store.close());
    return new MatchingRig({ playlists, matchmaking: { reservationSeconds: 60 } }, systemClock, store);
  });
  for (let host = 0; host < HOSTS; host++) await front.setHost(`host-${host}`, capacity);
  const leaders = rigs.map(({ context }) => new Leader(context));
  onTestFinished(() => Promise.all(leaders.map((leader) => leader.stop())));
  await expect.poll(() => leaders.map(({ roster }) => roster.current?.replicas.length), WAIT).toEqual([2, 2]);

  const ticketIds = [];
  for (let wave = 0; wave < 20; wave++) {
    const queued = Array.from({ length: 40 }, (_, at) => front.queue(at % 2 ? "red" : "blue"));
    ticketIds.push(...(await Promise.all(queued)));
  }
  return { front, ticketIds, prefixes: leaders.map(({ roster }) => roster.id.slice(0, 8)) };
}

const ticketsIn = (rooms) => rooms.flatMap(({ members }) => members.map(({ ticketId }) => ticketId));

test("with two busy playlists, each of two replicas forms half of the matches, and no ticket is in two", async () => {
  const { front, ticketIds, prefixes } = await open(100);
  await expect.poll(() => front.rooms(), WAIT).toHaveLength(400);
  const rooms = await front.rooms();
  expect(prefixes.map((prefix) => rooms.filter(({ spec }) => spec.id.startsWith(prefix)).length)).toEqual([
    200, 200,
  ]);
  expect(ticketsIn(rooms).sort()).toEqual(ticketIds.sort());
});

test("two matchers fill every host, and none beyond its capacity", async () => {
  const { front } = await open(30);
  await expect.poll(async () => (await front.rooms()).length, WAIT).toBeGreaterThanOrEqual(HOSTS * 30);
  const rooms = await front.rooms();
  const roomsOn = (host) => rooms.filter(({ state }) => state.target.hostId === `host-${host}`).length;
  expect(Array.from({ length: HOSTS }, (_, host) => roomsOn(host))).toEqual(Array(HOSTS).fill(30));
  expect(new Set(ticketsIn(rooms)).size).toBe(2 * rooms.length);
});
