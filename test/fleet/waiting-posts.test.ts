import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { PlayerNotices } from "../../control-plane/core/player-notices.js";
import { Keys } from "../../control-plane/matchmaking/keys.js";
import { expireTickets } from "../../control-plane/matchmaking/tickets.js";
import { listQueues } from "../../control-plane/tickets/ticket.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MatchingRig } from "../support/matching.js";

const KEY = "operator-key";

async function open() {
  const clock = new VirtualClock();
  const rig = new MatchingRig({ playlists: { duel: {}, asked: { readyCheckSeconds: 10 } } }, clock);
  const { context } = rig;
  const notices = new PlayerNotices(context);
  const services = { context, notices, keys: new Keys(context, notices) };
  const api = await createApi(services, { adminKey: KEY, guests: true });
  onTestFinished(() => api.close());
  await rig.setHost("host", 100);

  const headersOf = async (id) => ({
    authorization: `Bearer ${id ? await context.signer.signGuest({ id, name: id }, 0) : KEY}`,
  });
  /** As the backend if `id` is null. */
  async function call(id, method, url, payload?, more = {}) {
    const response = await api.inject({
      method,
      url,
      payload,
      headers: { ...(await headersOf(id)), ...more },
    });
    return { status: response.statusCode, body: response.body && response.json() };
  }
  const queued = async () => (await listQueues(context)).reduce((sum, { waiting }) => sum + waiting, 0);
  /** Returns once its ticket is queued. `answer` is set when it comes. */
  async function begin(id, url, payload, headers?) {
    const before = await queued();
    const pending = { answer: undefined, done: call(id, "POST", url, payload, headers) };
    void pending.done.then((answer) => (pending.answer = answer));
    await vi.waitUntil(async () => (await queued()) > before, { interval: 1 });
    await clock.advance(0);
    return pending;
  }
  async function seat() {
    await rig.match();
    await rig.confirm((await rig.rooms())[0].spec.id);
  }
  return { rig, clock, context, notices, api, headersOf, call, queued, begin, seat };
}

const DUEL = { playlist: "duel" };

test("one request gives the seat, with 201 for a new ticket and 200 for a repeat", async () => {
  const { rig, call, begin, seat } = await open();
  const ann = await begin("ann", "/v1/tickets?wait=30", DUEL);
  const { id } = (await call("bob", "POST", "/v1/tickets", DUEL)).body;
  const bob = call("bob", "POST", "/v1/tickets?wait=30", DUEL);
  await seat();
  const assignment = { roomId: (await rig.rooms())[0].spec.id, token: expect.any(String) };
  expect(await ann.done).toMatchObject({ status: 201, body: { status: "matched", assignment } });
  expect(await bob).toMatchObject({ status: 200, body: { id, status: "matched", assignment } });
});

test("it waits for 30 s at most, and keeps its ticket alive meanwhile", async () => {
  const { clock, context, call, begin } = await open();
  expect((await call("ann", "POST", "/v1/tickets?wait=31", DUEL)).body.code).toBe("invalid_request");
  const ann = await begin("ann", "/v1/tickets?wait=30", DUEL);
  await clock.advance(29_999);
  await expireTickets(context);
  expect(ann.answer).toBeUndefined();
  await clock.advance(1);
  expect(await ann.done).toMatchObject({ status: 201, body: { status: "searching", waitedSeconds: 30 } });
});

test("the notice of its own commit does not make it read the ticket", async () => {
  const { clock, context, begin, notices } = await open();
  const get = vi.spyOn(context.store, "get");
  await begin("ann", "/v1/tickets?wait=30", DUEL);
  await clock.advance(100);
  expect(get.mock.calls.flat(2)).toEqual(["player:ann"]);
  notices.stop();
});

test("a ready check ends a player's wait, and not the backend's", async () => {
  const { rig, clock, call, begin } = await open();
  const ann = await begin("ann", "/v1/tickets?wait=30", { playlist: "asked" });
  const players = [{ playerId: "user-1", name: "Bob" }];
  const backend = await begin(null, "/v1/backend/tickets?wait=5", { playlist: "asked", players });
  await rig.match();
  const { body } = await ann.done;
  expect(body).toMatchObject({ status: "searching", readyCheck: { accepted: false } });
  await call("ann", "POST", `/v1/tickets/${body.id}/accept`);
  expect(backend.answer).toBeUndefined();
  await clock.advance(5000);
  expect(await backend.done).toMatchObject({ status: 201, body: { readyCheck: { playersAccepted: 1 } } });
});

test.each(["/v1/backend/tickets", "/v1/backend/rooms"])("%s waits for the room", async (path) => {
  const { rig, call, begin, seat } = await open();
  const players = [{ playerId: "user-1", name: "Ann" }];
  const backend = await begin(null, `${path}?wait=30`, { ...DUEL, players });
  await call("bob", "POST", "/v1/tickets", DUEL);
  await seat();
  const { status, body } = await backend.done;
  expect([status, body.status, body.assignment]).toEqual([201, "matched", undefined]);
  expect(body.roomId).toBe((await rig.rooms())[0].spec.id);
});

test("a cancellation ends the wait", async () => {
  const { call, begin } = await open();
  const ann = await begin("ann", "/v1/tickets?wait=30", DUEL);
  await call("ann", "DELETE", `/v1/tickets/${(await call("ann", "GET", "/v1/me/ticket")).body.id}`);
  expect(await ann.done).toMatchObject({ status: 201, body: { status: "cancelled" } });
});

test("a replica that stops answers with the searching ticket", async () => {
  const { notices, begin } = await open();
  const ann = await begin("ann", "/v1/tickets?wait=30", DUEL);
  notices.stop();
  expect(await ann.done).toMatchObject({ status: 201, body: { status: "searching" } });
});

test("under an Idempotency-Key, a repeat gets the ticket at any time of the wait, and then the answer", async () => {
  const { clock, call, begin, seat } = await open();
  const sent = ["/v1/tickets?wait=30", DUEL, { "idempotency-key": "1" }];
  const ann = await begin("ann", ...sent);
  const early = await call("ann", "POST", ...sent);
  expect(early).toMatchObject({ status: 201, body: { status: "searching" } });
  await clock.advance(20_000);
  expect(await call("ann", "POST", ...sent)).toEqual(early);
  await call("bob", "POST", "/v1/tickets", DUEL);
  await seat();
  expect(await ann.done).toMatchObject({ status: 201, body: { id: early.body.id, status: "matched" } });
  expect(await call("ann", "POST", ...sent)).toEqual(ann.answer);
});

test("a dropped request leaves its ticket, and stops keeping it alive", async () => {
  const { clock, context, api, headersOf, queued } = await open();
  const url = await api.listen({ host: "127.0.0.1", port: 0 });
  const headers = { ...(await headersOf("ann")), "content-type": "application/json" };
  const outgoing = request(`${url}/v1/tickets?wait=30`, { method: "POST", headers });
  outgoing.on("error", () => {}).end(JSON.stringify(DUEL));
  const [socket] = await once(api.server, "connection");
  await vi.waitUntil(queued);
  outgoing.destroy();
  await vi.waitUntil(() => socket.destroyed);
  const leftAfter = (ms) =>
    clock
      .advance(ms)
      .then(() => expireTickets(context))
      .then(queued);
  expect([await leftAfter(14_000), await leftAfter(9000)]).toEqual([1, 0]);
});
