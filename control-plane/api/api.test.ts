import { afterEach, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { LINK_PATH, LINK_SUBPROTOCOL } from "../../runtime/link/messages.js";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults } from "../../runtime/settings.js";
import { startControlPlane } from "../index.js";
import { ControlPlaneSettings } from "../settings.js";

const ADMIN_KEY = "the-operator-key";
const HOST_KEY = "the-key-of-the-hosts";

let running;
afterEach(() => running.stop());

async function start({ settings = {}, guests = true } = {}) {
  running = await startControlPlane({
    settings: withDefaults(ControlPlaneSettings, settings),
    port: 0,
    internalPort: 0,
    bind: "127.0.0.1",
    adminKey: ADMIN_KEY,
    hostKey: HOST_KEY,
    signingSecrets: () => ["a secret that is long enough to sign with"],
    guests,
    logger: createLogger("test", "silent"),
  });
}

async function call(method, path, { token, body, text = JSON.stringify(body), headers } = {}) {
  const response = await fetch(running.url + path, {
    method,
    body: text,
    headers: {
      ...(text !== undefined && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    },
  });
  const answer = await response.text();
  return { status: response.status, headers: response.headers, body: answer && JSON.parse(answer) };
}

const signIn = async (name = "ann") => (await call("POST", "/v1/guests", { body: { name } })).body.token;

test("every route in the OpenAPI document refuses missing and wrong credentials", async () => {
  await start();
  const player = await signIn();
  const { paths } = (await call("GET", "/openapi.json")).body;
  const open = [];
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, { security }] of Object.entries(operations)) {
      if (!security) open.push(path);
      const otherRole = security?.[0].player ? ADMIN_KEY : player;
      for (const token of security ? [undefined, "wrong", HOST_KEY, otherRole] : []) {
        const { status, body } = await call(method.toUpperCase(), path.replaceAll(/\{\w+\}/g, "x"), {
          token,
        });
        expect([method, path, status, body.code]).toEqual([method, path, 401, "unauthorized"]);
      }
    }
  }
  expect(open.toSorted()).toEqual(["/healthz", "/metrics", "/readyz", "/v1/guests"]);
});

describe("bad input gets a problem that names the cause", () => {
  test.each([
    [{ body: {} }, 400, "invalid_request", /body\.name/],
    [{ body: { name: null } }, 400, "invalid_request", /body\.name: Expected string/],
    [{ body: { name: 7 } }, 400, "invalid_request", /body\.name: Expected string/],
    [{ body: { name: "ann", rating: 9 } }, 400, "invalid_request", /body\.rating: Unexpected/],
    [{ body: { name: "a".repeat(33) } }, 400, "invalid_request", /32/],
    [{ body: { name: "  " } }, 400, "invalid_request", /visible text/],
    [{ body: { name: "ann\r\nset-cookie: x" } }, 400, "invalid_request", /control characters/],
    [{ text: "null" }, 400, "invalid_request", /Expected object/],
    [{ text: "{" }, 400, "invalid_request", /JSON/],
    [{ text: '{"__proto__":{}}' }, 400, "invalid_request", /JSON/],
    [
      { text: "name=ann", headers: { "content-type": "text/plain" } },
      400,
      "invalid_request",
      /application\/json/,
    ],
    [{ body: { name: "a".repeat(20_000) } }, 413, "body_too_large", /16384 bytes/],
  ])("guest %#", async (request, status, code, detail) => {
    await start();
    const answer = await call("POST", "/v1/guests", request);
    expect(answer.headers.get("content-type")).toMatch(/^application\/problem\+json/);
    expect(answer).toMatchObject({ status, body: { status, code, detail: expect.stringMatching(detail) } });
  });

  test.each([
    ["POST", "/v1/tickets", { playlist: "constructor" }, "unknown_playlist", /duel/],
    ["GET", "/v1/tickets/none", undefined, "ticket_not_found", /no such ticket/],
    ["GET", "/v1/tickets/none?wait=31", undefined, "invalid_request", /wait/],
    ["GET", "/v1/tickets/none?wait=soon", undefined, "invalid_request", /wait/],
    ["GET", "/v1/tickets/a%20b", undefined, "invalid_request", /params\.id/],
    ["GET", "/v1/tickets/%ff", undefined, "invalid_request", /url/],
    ["POST", "/v1/me/rejoin", undefined, "no_room", /no seat/],
    ["POST", "/v1/me/rejoin", { silent: "yes" }, "invalid_request", /body\.silent/],
    ["GET", "/v2/tickets", undefined, "not_found", /openapi/],
  ])("%s %s", async (method, path, body, code, detail) => {
    await start();
    const answer = await call(method, path, { token: await signIn(), body });
    expect(answer.body).toMatchObject({ code, detail: expect.stringMatching(detail) });
  });
});

test("a ticket is its owner's alone, and a long poll ends when it is cancelled", async () => {
  await start();
  const [ann, bob] = [await signIn("ann"), await signIn("<b>bob</b>")];
  const created = await call("POST", "/v1/tickets", { token: ann, body: { playlist: "duel" } });
  const repeated = await call("POST", "/v1/tickets", { token: ann, body: { playlist: "duel" } });
  expect([created.status, repeated.status, repeated.body.id]).toEqual([201, 200, created.body.id]);

  const path = `/v1/tickets/${created.body.id}`;
  for (const method of ["GET", "DELETE"]) expect((await call(method, path, { token: bob })).status).toBe(404);
  const poll = call("GET", `${path}?wait=30`, { token: ann });
  expect((await call("DELETE", path, { token: ann, text: "" })).status).toBe(204);
  expect((await poll).body.status).toBe("cancelled");
});

test("guests can be turned off", async () => {
  await start({ guests: false });
  expect((await call("POST", "/v1/guests", { body: { name: "ann" } })).body.code).toBe("guests_disabled");
});

test("rates are limited per address and per player, and a forged address counts for nothing", async () => {
  await start({ settings: { api: { guestsPerMinute: 2, requestsPerMinute: 2 } } });
  const [ann, bob] = [await signIn(), await signIn()];
  const third = await call("POST", "/v1/guests", {
    body: { name: "cy" },
    headers: { "x-forwarded-for": "192.0.2.1" },
  });
  expect([third.status, third.body.code]).toEqual([429, "rate_limited"]);
  expect(Number(third.headers.get("retry-after"))).toBeGreaterThan(0);

  const statuses = [];
  for (const token of [ann, ann, ann, bob])
    statuses.push((await call("GET", "/v1/me/room", { token })).status);
  expect(statuses).toEqual([404, 404, 429, 404]);
});

test("pages of other origins may call the players' routes, and not the operator's", async () => {
  await start();
  const headers = { origin: "https://game.example", "access-control-request-method": "POST" };
  const allowed = async (path) =>
    (await call("OPTIONS", path, { headers })).headers.get("access-control-allow-origin");
  expect([await allowed("/v1/tickets"), await allowed("/v1/admin/hosts/x/drain")]).toEqual(["*", null]);
});

test("the internal port refuses any key but the hosts', and closes a link that talks nonsense", async () => {
  await start();
  const dial = (key) =>
    new Promise((resolve) => {
      const headers = { authorization: `Bearer ${key}` };
      const socket = new WebSocket(running.internalUrl + LINK_PATH, LINK_SUBPROTOCOL, { headers });
      socket.on("error", (error) => resolve(error.message));
      socket.on("open", () => socket.send(Buffer.from([0x91, 0x01])));
      socket.on("close", () => resolve("closed"));
    });
  expect([await dial(ADMIN_KEY), await dial(await signIn()), await dial(HOST_KEY)]).toEqual([
    "Unexpected server response: 401",
    "Unexpected server response: 401",
    "closed",
  ]);
  expect((await call("GET", "/v1/admin/hosts", { token: ADMIN_KEY })).body).toEqual({
    items: [],
    next: null,
  });
});
