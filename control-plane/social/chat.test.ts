import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { PlainSocket } from "../../test/support/plain-socket.js";
import { startRedis } from "../../test/support/redis.js";
import { startApi } from "../api/api.fixture.js";

let redis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

async function twoReplicas(settings = {}) {
  const options = { settings, redis: { url: redis.url, prefix: randomUUID() } };
  const apis = await Promise.all([startApi(options), startApi(options)]);
  for (const api of apis) await expect.poll(() => readiness(api), { timeout: 20_000 }).toBe(200);
  return apis;
}

const readiness = async (api) => (await api.call("GET", "/readyz")).status;

const connect = (api, { token, channel, ...headers } = {}) =>
  PlainSocket.open(`${api.url}/v1/chat${channel ? `?channel=${channel}` : ""}`, {
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
  });

async function join(api, name, handshake) {
  const socket = await connect(api, handshake);
  expect(await socket.ask({ type: "JoinReq", name })).toMatchObject({ type: "JoinRes" });
  return socket;
}

const say = (socket, text) => socket.send({ type: "ChatMsg", text });
const linesOf = ({ received }) => received.flatMap(({ type, text }) => (type === "ChatNotify" ? [text] : []));

test("two plain clients on different replicas ping, join and get the same notification", async () => {
  const [ann, bob] = await Promise.all((await twoReplicas()).map((api) => connect(api)));
  const ping = { type: "PingReq", sentAtUnixMs: "9007199254740993" };
  expect(await ann.ask(ping)).toEqual({ ...ping, type: "PingRes" });

  const name = "<b>Ann</b>";
  const [first, second] = await Promise.all([ann, bob].map((each) => each.ask({ type: "JoinReq", name })));
  expect(first).toEqual({ type: "JoinRes", actorId: expect.stringMatching(/^[0-9a-f]{20}$/), name });
  expect(second.actorId).not.toBe(first.actorId);

  const text = '<script>alert("hi")</script> & 你好';
  say(ann, text);
  for (const each of [ann, bob])
    expect(await each.next()).toEqual({ type: "ChatNotify", actorId: first.actorId, name, text });
});

test("requests sent without waiting are handled in order, and each line comes once", async () => {
  const [one, other] = await twoReplicas();
  const [ann, bob] = [await connect(one), await join(other, "Bob")];
  const lines = Array.from({ length: 20 }, (_, index) => `line ${index}`);
  ann.send({ type: "JoinReq", name: "Ann" });
  for (const line of lines) say(ann, line);
  for (const each of [ann, bob]) await each.next(({ text }) => text === lines.at(-1));
  expect(ann.received[0].type).toBe("JoinRes");
  expect([linesOf(ann), linesOf(bob)]).toEqual([lines, lines]);
});

test("a malformed request is told why, and the socket goes on", async () => {
  const ann = await join(await startApi(), "Ann");
  for (const [request, cause] of [
    [null, /JSON object/],
    [{ type: "pingreq", sentAtUnixMs: "1" }, /^type:/],
    [{ type: "PingReq", sentAtUnixMs: 1 }, /^sentAtUnixMs: must be a string/],
    [{ type: "JoinReq", Name: "Ann" }, /^name: must be a string/],
    [{ type: "JoinReq", name: "a\u202Eb" }, /^A name cannot have control/],
    [{ type: "ChatMsg", text: " " }, /^A message needs some visible/],
    [{ type: "ChatMsg", text: "x".repeat(501) }, /^A message may have up to 500/],
  ]) {
    const message = expect.stringMatching(cause);
    expect(await ann.ask(request)).toEqual({ type: "ErrorRes", code: "invalid_request", message });
  }
  ann.socket.send("{");
  expect(await ann.next()).toMatchObject({ code: "invalid_request" });
  expect(await ann.ask({ type: "ChatMsg", text: "x".repeat(500) })).toMatchObject({ type: "ChatNotify" });
});

test("the handshake refuses wrong credentials, and missing ones where there are no guests", async () => {
  const api = await startApi({ settings: { api: { allowedOrigins: ["https://game.example"] } } });
  await expect(connect(api, { token: "wrong" })).rejects.toThrow("401");
  await expect(connect(api, { authorization: "Basic eDp5" })).rejects.toThrow("401");
  await expect(PlainSocket.open(`${api.url}/v1/chat`, {}, ["bearer.wrong"])).rejects.toThrow("401");
  await expect(connect(api, { channel: "lobby:x" })).rejects.toThrow("401");
  await expect(connect(api, { channel: "other" })).rejects.toThrow("400");
  await expect(connect(api, { origin: "https://other.example" })).rejects.toThrow("403");
  for (const origin of ["https://game.example", api.url]) await join(api, "Ann", { origin });
  expect((await api.call("GET", "/v1/chat")).body.detail).toBe("/v1/chat is a WebSocket.");

  await expect(connect(await startApi({ guests: false }))).rejects.toThrow("401");
});

test("chat before joining reaches nobody, and there is no history", async () => {
  const api = await startApi();
  const [ann, bob] = [await join(api, "Ann"), await connect(api)];
  expect(await bob.ask({ type: "ChatMsg", text: "too soon" })).toMatchObject({ code: "not_joined" });
  await ann.ask({ type: "ChatMsg", text: "before" });
  await bob.ask({ type: "JoinReq", name: "Bob" });
  say(ann, "after");
  await Promise.all([ann.next(), bob.next()]);
  expect([linesOf(ann), linesOf(bob)]).toEqual([["before", "after"], ["after"]]);
});

test("a lobby's channel is its members' alone, until they are kicked", async () => {
  const [one, other] = await twoReplicas({ playlists: { squad: { teamSize: 4 } } });
  const [ann, bob, eve] = await Promise.all(["Ann", "Bob", "Eve"].map((name) => one.signIn(name)));
  const { id, code } = (
    await one.call("POST", "/v1/lobbies", { token: ann.token, body: { playlist: "squad" } })
  ).body;
  await other.call("POST", "/v1/lobbies/join", { token: bob.token, body: { code } });
  const channel = `lobby:${String(id)}`;
  await expect(connect(other, { token: eve.token, channel })).rejects.toThrow("403");

  const outside = await join(one, "Eve", { token: eve.token });
  const leader = await join(one, "Ann", { token: ann.token, channel });
  const offers = ["matchfleet.chat.v1", `bearer.${bob.token}`];
  const member = await PlainSocket.open(`${other.url}/v1/chat?channel=${channel}`, {}, offers);
  expect(member.socket.protocol).toBe(offers[0]);
  await member.ask({ type: "JoinReq", name: "Bob" });
  say(leader, "ours");
  await Promise.all([leader.next(), member.next()]);

  await one.call("DELETE", `/v1/me/lobby/members/${bob.playerId}`, { token: ann.token });
  await leader.ask({ type: "ChatMsg", text: "mine" });
  await member.closed;
  await outside.ask({ type: "ChatMsg", text: "shared" });
  await leader.ask({ type: "ChatMsg", text: "last" });
  expect(member.received.at(-1)).toMatchObject({ code: "forbidden" });
  expect([leader, member, outside].map(linesOf)).toEqual([["ours", "mine", "last"], ["ours"], ["shared"]]);
});

test("a player's rate holds across replicas", async () => {
  const apis = await twoReplicas({ chat: { burst: 3, messagesPerMinute: 1 } });
  const { token } = await apis[0].signIn("Ann");
  const sockets = await Promise.all(apis.map((api) => join(api, "Ann", { token })));
  for (const socket of sockets) for (let count = 0; count < 4; count++) say(socket, "hello");
  const refusals = () =>
    sockets.flatMap(({ received }) => received.filter(({ code }) => code === "rate_limited"));
  await expect
    .poll(() => [refusals().length, ...sockets.map((each) => linesOf(each).length)], { timeout: 20_000 })
    .toEqual([5, 3, 3]);
});

test("a reader that stops is cut, and the others miss nothing", async () => {
  const api = await startApi({ settings: { chat: { maxTextLength: 2000, burst: 200 } } });
  const [slow, quick] = [await join(api, "Slow"), await join(api, "Quick")];
  const openSockets = async () =>
    /^\w+_chat_sockets (\d+)/m.exec(await (await fetch(`${api.url}/metrics`)).text())[1];
  slow.socket.pause();
  // Each round is 1.2 MB. The kernel's buffers take several before the control plane holds any.
  let sent = 0;
  for (let round = 0; round < 15 && (await openSockets()) !== "1"; round++) {
    const sender = await join(api, "Sender");
    for (let count = 0; count < 200; count++, sent++) say(sender, "你".repeat(2000));
    await expect.poll(() => linesOf(quick).length, { timeout: 20_000 }).toBe(sent);
    sender.socket.close();
    await sender.closed;
  }
  slow.socket.resume();
  await slow.closed;
  expect(linesOf(slow).length).toBeLessThan(sent);
});

test("without its Redis a replica is not ready, says why, and does not chat from memory", async () => {
  const own = await startRedis();
  onTestFinished(() => own.stop());
  await own.stop();
  const api = await startApi({ redis: { url: own.url, prefix: "test" } });
  await expect
    .poll(() => api.call("GET", "/readyz"), { timeout: 20_000 })
    .toMatchObject({ status: 503, body: { detail: expect.stringContaining("ECONNREFUSED") } });
  const ann = await connect(api);
  expect(await ann.ask({ type: "JoinReq", name: "Ann" })).toMatchObject({ code: "unavailable" });

  await own.restart();
  await expect.poll(() => readiness(api), { timeout: 20_000 }).toBe(200);
  await expect
    .poll(() => ann.ask({ type: "JoinReq", name: "Ann" }), { timeout: 20_000 })
    .toMatchObject({ type: "JoinRes" });
  expect(await ann.ask({ type: "ChatMsg", text: "back" })).toMatchObject({ type: "ChatNotify" });
});
