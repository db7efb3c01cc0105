import { inspect } from "node:util";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "../../runtime/logger.js";
import { startRedis } from "../../test/support/redis.js";
import { startProxy } from "./redis-proxy.fixture.js";
import { RedisStore } from "./redis-store.js";
import { StoreUnavailableError } from "./store.js";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
const create = (key) => ({ expect: [[key, null]], writes: [{ key, value: Buffer.from(key) }], notices: [] });

async function server(options = {}) {
  const redis = await startRedis(options);
  onTestFinished(() => redis.stop());
  return redis;
}

async function proxyTo(redis) {
  const proxy = await startProxy(redis.port);
  onTestFinished(() => proxy.close());
  return proxy;
}

function open(url, options = {}) {
  const logs = [];
  const logger = createLogger("test", "info", { write: (line) => logs.push(line) });
  const store = new RedisStore({ url, prefix: "test", logger, ...options });
  onTestFinished(() => store.close());
  return Object.assign(store, { logs });
}

async function command(redis, ...words) {
  const client = new Redis(redis.url, { enableReadyCheck: false });
  return client.call(...words).finally(() => client.disconnect());
}

function hears(heard, store, message) {
  return eventually(async () => {
    await store.commit({ expect: [], writes: [], notices: [["c", message]] });
    expect(heard).toContain(message);
  });
}

test("L7: says why Redis is unreachable, queues nothing, and connects once it is up", async () => {
  const redis = await server();
  await redis.stop();
  const store = open(redis.url);
  await expect(store.check()).rejects.toThrow(
    /Redis at redis:\/\/127.0.0.1:\d+ is unavailable: .*ECONNREFUSED/,
  );
  await expect(store.commit(create("early"))).rejects.toThrow(StoreUnavailableError);
  await redis.restart();
  await eventually(() => store.check());
  expect(await store.get(["early"])).toEqual([undefined]);
});

test("subscribes again after Redis restarts", async () => {
  const redis = await server();
  const [store, heard] = [open(redis.url), []];
  store.subscribe("c", () => JSON.parse("a listener that throws disturbs no other"));
  store.subscribe("c", (message) => heard.push(message));
  await hears(heard, store, "before");
  await redis.restart();
  await hears(heard, store, "after");
});

test("a subscription is live only once Redis has it, and says so again after a break", async () => {
  const redis = await server();
  const [store, live] = [open(redis.url), []];
  const subscribe = (name) =>
    store.subscribe(
      "c",
      () => {},
      () => live.push(name),
    );
  subscribe("early");
  await eventually(() => expect(live).toEqual(["early"]));
  await redis.stop();
  await eventually(() => expect(store.check()).rejects.toThrow(/ECONNREFUSED/));
  subscribe("late");
  await expect(store.check()).rejects.toThrow(StoreUnavailableError);
  expect(live).toEqual(["early"]);
  await redis.restart();
  await eventually(() => expect(live).toEqual(["early", "early", "late"]));
});

test("a commit whose reply is cut fails, is not resent, and is found applied by its retry", async () => {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const store = open(proxy.url);
  await store.commit(create("warm"));
  await command(redis, "CONFIG", "RESETSTAT");
  proxy.cutReplyTo("precious");
  await expect(store.commit(create("precious"))).rejects.toThrow(StoreUnavailableError);
  await eventually(() => store.get(["warm"]));
  expect(await command(redis, "INFO", "commandstats")).toContain("cmdstat_evalsha:calls=1,");
  expect(await store.commit(create("precious"))).toBe(false);
});

test("replaces connections that stop answering, the idle subscriber too", async () => {
  const proxy = await proxyTo(await server());
  const [store, heard] = [open(proxy.url, { timeoutMs: 500 }), []];
  store.subscribe("c", (message) => heard.push(message));
  await hears(heard, store, "before");
  proxy.blackHole();
  await expect(store.commit(create("lost"))).rejects.toThrow(StoreUnavailableError);
  await hears(heard, store, "after");
  expect(await store.get(["lost"])).toEqual([undefined]);
});

test("leaves a demoted primary for the server that now has its name", async () => {
  const [first, second] = [await server(), await server()];
  const proxy = await proxyTo(first);
  const store = open(proxy.url);
  await store.check();
  await command(first, "REPLICAOF", "127.0.0.1", second.port);
  proxy.targetPort = second.port;
  await expect(store.commit(create("a"))).rejects.toThrow(/READONLY/);
  await eventually(async () => expect(await store.commit(create("a"))).toBe(true));
  expect(await command(second, "DBSIZE")).toBe(1);
});

test("follows a Sentinel failover", async () => {
  const auth = ["requirepass sesame", "masterauth sesame", "repl-diskless-sync-delay 0"];
  const primary = await server({ config: auth });
  const replica = await server({ config: [...auth, `replicaof 127.0.0.1 ${primary.port}`] });
  const withPassword = ({ port }) => ({ url: `redis://:sesame@127.0.0.1:${port}` });
  await eventually(async () =>
    expect(await command(withPassword(primary), "INFO")).toContain("state=online"),
  );
  const config = [`sentinel monitor fleet 127.0.0.1 ${primary.port} 1`, "sentinel auth-pass fleet sesame"];
  const sentinel = await server({ sentinel: true, config });
  const store = open(`redis+sentinel://:sesame@127.0.0.1:${sentinel.port}/fleet/2`);
  await store.commit(create("a"));

  await eventually(() => command(sentinel, "SENTINEL", "FAILOVER", "fleet"));
  await eventually(async () => expect(await command(withPassword(replica), "ROLE")).toContain("master"));
  await primary.stop();
  await eventually(() => store.check());
  expect((await store.get(["a"]))[0].value.toString()).toBe("a");
});

test("takes a password from the URL or apart from it, and never shows one", async () => {
  const { port } = await server({ config: ["requirepass p@ss/word"] });
  await open(`redis://:p%40ss%2Fword@127.0.0.1:${port}`).check();
  await open(`redis://127.0.0.1:${port}`, { password: "p@ss/word" }).check();
  await expect(open(`redis://127.0.0.1:${port}`).check()).rejects.toThrow(/NOAUTH/);
  const store = open(`redis://:mistaken@127.0.0.1:${port}`);
  const shown = inspect(await store.check().catch((error) => error)) + store.logs.join("");
  expect(shown).toContain("WRONGPASS");
  expect(shown).not.toContain("mistaken");
});

test("fails its check when memory is full or the database does not exist", async () => {
  const redis = await server();
  await expect(open(`${redis.url}/99`).check()).rejects.toThrow(/DB index/);
  await command(redis, "CONFIG", "SET", "maxmemory", "1");
  await expect(open(redis.url).check()).rejects.toThrow(/OOM/);
});

test("keeps fleets with different prefixes or databases apart", async () => {
  const { url } = await server();
  const stores = [open(url), open(url, { prefix: "other" }), open(`${url}/1`)];
  const heard = stores.map(() => []);
  for (const [at, store] of stores.entries()) store.subscribe("c", (message) => heard[at].push(message));
  for (const [at, store] of stores.entries()) {
    expect(await store.commit(create("a"))).toBe(true);
    await hears(heard[at], store, `from ${at}`);
  }
  expect(heard.map((messages) => new Set(messages).size)).toEqual([1, 1, 1]);
});
