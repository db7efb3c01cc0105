import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startRedis } from "../../test/support/redis.js";
import { startApi } from "./api.fixture.js";

let redis;
beforeAll(async () => (redis = await startRedis()));
afterAll(() => redis.stop());

async function startTwo(settings = {}) {
  const options = { settings, redis: { url: redis.url, prefix: randomUUID() } };
  const replicas = [await startApi(options), await startApi(options)];
  for (const { call } of replicas)
    await vi.waitUntil(async () => (await call("GET", "/readyz")).status === 200, { timeout: 30_000 });
  return replicas;
}

const keyed = (key = randomUUID()) => ({ "idempotency-key": key });

test("a player's limit and an address's hold across replicas", async () => {
  const [one, other] = await startTwo({ api: { guestsPerMinute: 2, requestsPerMinute: 10 } });
  const [ann, bob] = [await one.signIn(), await other.signIn()];
  expect([(await one.signIn()).code, (await other.signIn()).code]).toEqual(["rate_limited", "rate_limited"]);

  const ask = (replica, { token }) => replica.call("GET", "/v1/me/room", { token });
  const answers = await Promise.all(
    Array.from({ length: 30 }, (_, turn) => ask(turn % 2 ? one : other, ann)),
  );
  const refused = answers.filter(({ status }) => status === 429);
  expect(refused).toHaveLength(20);
  expect(Number(refused[0].headers.get("retry-after"))).toBeGreaterThan(0);
  expect((await ask(one, bob)).status).toBe(404);
});

describe("Idempotency-Key", () => {
  test("makes one guest of ten requests sent at once to two replicas", async () => {
    const replicas = await startTwo();
    const request = { body: { name: "ann" }, headers: keyed() };
    const answers = await Promise.all(
      Array.from({ length: 10 }, (_, turn) => replicas[turn % 2].call("POST", "/v1/guests", request)),
    );
    for (const { status, body } of answers) expect([status, body]).toEqual([201, answers[0].body]);
    expect(answers.filter(({ headers }) => headers.get("idempotent-replayed") === "true")).toHaveLength(9);
  });

  test("keeps a late repeat from queueing a player who has since cancelled", async () => {
    const [one, other] = await startTwo();
    const { token } = await one.signIn();
    const request = { token, body: { playlist: "duel" }, headers: keyed() };
    const first = await one.call("POST", "/v1/tickets", request);
    await one.call("DELETE", `/v1/tickets/${first.body.id}`, { token });
    expect(await other.call("POST", "/v1/tickets", request)).toMatchObject({ status: 201, body: first.body });
    expect((await one.call("POST", "/v1/tickets", { ...request, headers: keyed() })).status).toBe(201);
  });

  test("belongs to one caller and one request", async () => {
    const { call, signIn } = await startApi({ settings: { playlists: { duel: {}, squad: {} } } });
    const [ann, bob] = [await signIn(), await signIn()];
    const queue = ({ token }, playlist) =>
      call("POST", "/v1/tickets", { token, body: { playlist }, headers: keyed("1") });
    expect((await queue(ann, "duel")).body.id).not.toBe((await queue(bob, "duel")).body.id);
    expect(await queue(ann, "squad")).toMatchObject({
      status: 422,
      body: { code: "idempotency_key_reused" },
    });
  });

  test.each(["", "1", "0".repeat(40), "k".repeat(256), `${randomUUID()}é`])(
    "of a guest cannot be %j",
    async (key) => {
      const { call } = await startApi();
      const { body } = await call("POST", "/v1/guests", { body: { name: "ann" }, headers: keyed(key) });
      expect(body).toMatchObject({
        code: "invalid_request",
        detail: expect.stringMatching(/^Idempotency-Key/),
      });
    },
  );
});
