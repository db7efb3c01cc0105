import { afterAll, beforeAll, expect, test } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { Replica } from "../../control-plane/replica.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MatchingRig } from "../support/matching.js";

const { context } = new MatchingRig(
  { playlists: { squad: { teamSize: 4 }, ranked: { rated: true } } },
  new VirtualClock(),
);
const replica = new Replica(context);
let api;
beforeAll(async () => void (api = await createApi(replica, { adminKey: "operator-key", guests: true })));
afterAll(() => Promise.all([api.close(), replica.stop()]));

async function call(id, method, url, payload) {
  const authorization = `Bearer ${await context.signer.signGuest({ id, name: id }, 0)}`;
  const response = await api.inject({ method, url, payload, headers: { authorization } });
  return { status: response.statusCode, body: response.json() };
}

test("playlists that are given take the place of the default one", async () => {
  const { body } = await call("ann", "POST", "/v1/tickets", { playlist: "duel" });
  expect(body.detail).toBe("There is no such playlist. The playlists are: squad, ranked.");
});

test.each([
  ["/v1/tickets", { rating: 3000 }, "body.rating"],
  ["/v1/tickets", { members: [{ playerId: "ann", rating: 3000 }] }, "body.members"],
  ["/v1/rooms", { rating: 3000 }, "body.rating"],
  ["/v1/tickets", { attributes: { map: 7 } }, "body.attributes.map"],
  ["/v1/tickets", { attributes: { "a map": "dunes" } }, "body.attributes"],
  [
    "/v1/tickets",
    { attributes: Object.fromEntries("abcdefghi".split("").map((key) => [key, key])) },
    "body.attributes",
  ],
  ["/v1/tickets", { latencies: { eu: -1 } }, "body.latencies.eu"],
  ["/v1/tickets", { latencies: { eu: 20 } }, "no region of this fleet"],
  ["/v1/rooms", { title: "two\nlines" }, "title cannot have control characters"],
])("%s refuses %j, and names the cause", async (url, fields, cause) => {
  expect(await call("ann", "POST", url, { playlist: "ranked", ...fields })).toMatchObject({
    status: 400,
    body: { code: "invalid_request", detail: expect.stringContaining(cause) },
  });
});

test("a player reads their own ratings, and accepts only for their own ticket", async () => {
  expect((await call("bob", "GET", "/v1/me/ratings")).body).toEqual({
    items: [{ playlist: "ranked", rating: 1500, uncertainty: 300, matches: 0, abandons: 0 }],
    next: null,
  });
  const { id } = (await call("bob", "POST", "/v1/tickets", { playlist: "ranked" })).body;
  expect((await call("cy", "POST", `/v1/tickets/${id}/accept`)).body.code).toBe("ticket_not_found");
  expect((await call("bob", "POST", `/v1/tickets/${id}/accept`)).body.code).toBe("no_ready_check");
});

test("a repeated create gives the same ticket, and an unknown room is not found", async () => {
  const create = () => call("dee", "POST", "/v1/rooms", { playlist: "squad" });
  const [first, second] = [await create(), await create()];
  expect([first.status, second.status, second.body.id]).toEqual([201, 200, first.body.id]);
  expect((await call("eve", "GET", "/v1/rooms?limit=5")).body).toEqual({ items: [], next: null });
  expect(await call("eve", "POST", "/v1/rooms/none/join")).toMatchObject({
    status: 404,
    body: { code: "room_not_found" },
  });
});
