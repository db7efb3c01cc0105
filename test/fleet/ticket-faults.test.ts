import { Redis } from "ioredis";
import { afterEach, expect, test } from "vitest";
import { problemOf } from "../../control-plane/api/problems.js";
import { createTicket, openTicket } from "../../control-plane/matchmaking/open-ticket.js";
import { readTicket } from "../../control-plane/matchmaking/tickets.js";
import { startProxy } from "../../control-plane/store/redis-proxy.fixture.js";
import { RedisStore } from "../../control-plane/store/redis-store.js";
import { transact } from "../../control-plane/store/transaction.js";
import { listQueues } from "../../control-plane/tickets/ticket.js";
import { createLogger } from "../../runtime/logger.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { eventually } from "../support/eventually.js";
import { MatchingRig } from "../support/matching.js";
import { startRedis } from "../support/redis.js";
import { sweep } from "../support/sweeps.js";

const settings = { playlists: { duel: {}, squad: { teamSize: 4 } } };
const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

async function server() {
  const redis = await startRedis();
  cleanUps.push(() => redis.stop());
  return redis;
}

async function proxyTo({ port }) {
  const proxy = await startProxy(port);
  cleanUps.push(() => proxy.close());
  return proxy;
}

async function replicaOn({ url }, clock = new VirtualClock()) {
  const store = new RedisStore({
    url,
    prefix: "test",
    logger: createLogger("store", "silent"),
    timeoutMs: 20_000,
  });
  cleanUps.push(() => store.close());
  await reachable(store);
  return new MatchingRig(settings, clock, store);
}

const reachable = (store) =>
  eventually("the store answers", () =>
    store.check().then(
      () => true,
      () => false,
    ),
  );
const ask = ({ context }, id) => createTicket(context, { id, name: id }, { playlist: "duel" });

test("three replicas that all match thousands of tickets match each of them once", async () => {
  const tickets = sweep({ short: 2000, long: 10_000 });
  const [redis, clock] = [await server(), new VirtualClock()];
  const replicas = await Promise.all([1, 2, 3].map(() => replicaOn(redis, clock)));
  for (let host = 0; host < 5; host++) await replicas[0].setHost(`host-${host}`, 300);
  for (let batch = 0; batch < tickets / 250; batch++) {
    const { context } = replicas[batch % 3];
    const orders = Array.from({ length: 250 }, (_, count) => ({
      ownerId: null,
      members: [{ playerId: `p${batch}-${count}`, name: "player" }],
      playlist: "squad",
      goal: { kind: "match" },
    }));
    await transact(context.store, (tx) => Promise.all(orders.map((order) => openTicket(context, tx, order))));
  }
  await Promise.all(replicas.map((replica) => replica.match()));

  const seated = (await replicas[0].rooms()).flatMap(({ members }) =>
    members.map(({ ticketId }) => ticketId),
  );
  expect([seated.length, new Set(seated).size]).toEqual([tickets, tickets]);
  expect(await listQueues(replicas[0].context)).toMatchObject([{ waiting: 0 }, { waiting: 0 }]);
}, 180_000);

test("a replica that dies between planning and its commit leaves tickets their age, and another matches them", async () => {
  const [redis, clock] = [await server(), new VirtualClock()];
  const [doomed, heir] = [await replicaOn(redis, clock), await replicaOn(redis, clock)];
  await doomed.setHost("host", 1);
  const [{ ticket }] = [await ask(doomed, "ann"), await ask(doomed, "bob")];
  await clock.advance(3000);
  doomed.context.store.commit = () => Promise.reject(new Error("killed"));
  await expect(doomed.match()).rejects.toThrow("killed");

  await heir.match();
  await heir.confirm((await heir.rooms())[0].spec.id);
  expect(await readTicket(heir.context, "ann", ticket.id)).toMatchObject({
    status: "matched",
    waitedSeconds: 3,
  });
});

test("a demoted primary gives 503, and then tickets are matched with no restart", async () => {
  const [first, second] = [await server(), await server()];
  const proxy = await proxyTo(first);
  const replica = await replicaOn(proxy);
  const admin = new Redis(first.url);
  await admin.replicaof("127.0.0.1", second.port).finally(() => admin.disconnect());

  const refusal = await ask(replica, "ann").catch(problemOf);
  expect(refusal).toMatchObject({ problem: { status: 503, code: "unavailable" }, retryAfterSeconds: 1 });
  proxy.targetPort = second.port;
  await reachable(replica.context.store);
  await replica.setHost("host", 1);
  for (const id of ["ann", "bob"]) await ask(replica, id);
  await replica.match();
  expect(await replica.rooms()).toHaveLength(1);
});

test("a commit whose reply is cut is answered with 503, and its retry makes no second ticket or room", async () => {
  const proxy = await proxyTo(await server());
  const replica = await replicaOn(proxy);
  await replica.setHost("host", 10);
  proxy.cutReplyTo("ticket-expiries");
  expect(await ask(replica, "ann").catch(problemOf)).toMatchObject({ problem: { status: 503 } });
  await reachable(replica.context.store);
  expect(await ask(replica, "ann")).toMatchObject({ created: false, ticket: { playersFound: 1 } });

  await ask(replica, "bob");
  proxy.cutReplyTo("arrival-deadlines");
  await expect(replica.match()).rejects.toMatchObject({ name: "StoreUnavailableError" });
  await reachable(replica.context.store);
  await replica.match();
  expect(await replica.rooms()).toHaveLength(1);
});

test("a ticket that fell due for bots by a clock that is then set back still gets them", async () => {
  const time = new VirtualClock();
  let skewMs = 0;
  const clock = {
    now: () => time.now() + skewMs,
    elapsed: () => time.elapsed(),
    after: (delayMs, action) => time.after(delayMs, action),
  };
  const rig = new MatchingRig(settings, clock).listen();
  const passAfter = async (durationMs) => {
    await time.advance(durationMs);
    while (await rig.matcher.pass());
  };
  await rig.setHost("host", 0);
  await rig.queue("duel");
  skewMs = 8000;
  await passAfter(0);
  skewMs = 0;
  await rig.setHost("host", 10);
  await passAfter(0);
  expect(await rig.rooms()).toHaveLength(0);
  await passAfter(8000);
  expect(await rig.rooms()).toHaveLength(1);
});
