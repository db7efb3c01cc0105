import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PlainSocket } from "../../test/support/plain-socket.js";
import { startRedis } from "../../test/support/redis.js";
import { startApi } from "../api/api.fixture.js";

let redis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

/** Players call one replica and listen on the other. */
async function twoReplicas() {
  const settings = { playlists: { squad: { teamSize: 4 } } };
  const options = { settings, redis: { url: redis.url, prefix: randomUUID() } };
  const [one, other] = await Promise.all([startApi(options), startApi(options)]);
  for (const { call } of [one, other])
    await expect.poll(async () => (await call("GET", "/readyz")).status, { timeout: 20_000 }).toBe(200);
  const listen = async (token) => {
    const socket = await PlainSocket.open(`${other.url}/v1/events`);
    socket.send({ type: "hello", token });
    return socket;
  };
  const player = async (name) => {
    const { playerId, token } = await one.signIn(name);
    const call = (method, path, body) => one.call(method, path, { token, body });
    return { playerId, token, call, feed: await listen(token) };
  };
  return { player, listen };
}

async function party(player) {
  const [ann, bob] = [await player("Ann"), await player("Bob")];
  const { code } = (await ann.call("POST", "/v1/lobbies", { playlist: "squad" })).body;
  await bob.call("POST", "/v1/lobbies/join", { code });
  return [ann, bob, (await bob.call("PATCH", "/v1/me/lobby/member", { ready: true })).body];
}

test("a wrong token, or none, is refused and told nothing", async () => {
  const { listen } = await twoReplicas();
  for (const [token, code] of [
    ["wrong", "unauthorized"],
    [undefined, "invalid_request"],
  ]) {
    const socket = await listen(token);
    await socket.closed;
    expect(socket.received).toMatchObject([{ type: "error", code }]);
  }
});

test("a ticket's changes are pushed across replicas", async () => {
  const { player } = await twoReplicas();
  const [ann, bob] = [await player("Ann"), await player("Bob")];
  const { id } = (await ann.call("POST", "/v1/tickets", { playlist: "squad" })).body;
  await ann.feed.next(({ ticket }) => ticket?.id === id && ticket.playersFound === 1);
  await bob.call("POST", "/v1/tickets", { playlist: "squad" });
  await ann.feed.next(({ ticket }) => ticket?.playersFound === 2);
  await ann.call("DELETE", `/v1/tickets/${id}`);
  expect(await ann.feed.next(({ type }) => type === "ticket")).toMatchObject({
    ticket: { id, status: "cancelled" },
  });
});

test("a lobby's changes and its party's ticket are pushed to each member, and long polls end", async () => {
  const [ann, bob, { revision }] = await party((await twoReplicas()).player);
  const poll = bob.call("GET", `/v1/me/lobby?wait=30&revision=${revision}`);
  const { ticketId } = (await ann.call("POST", "/v1/me/lobby/queue")).body;
  expect((await poll).body).toMatchObject({ state: "searching", ticketId });
  for (const { feed, playerId } of [ann, bob]) {
    expect((await feed.next(({ lobby }) => lobby?.ticketId === ticketId)).lobby.you).toBe(playerId);
    expect((await feed.next(({ ticket }) => ticket)).ticket).toMatchObject({ id: ticketId, playersFound: 2 });
  }
  await ann.call("DELETE", `/v1/me/lobby/members/${bob.playerId}`);
  expect(await bob.feed.next(({ type }) => type === "lobby")).toEqual({ type: "lobby", lobby: null });
});

test("the lead passes once the last of the leader's sockets has closed", async () => {
  const { player, listen } = await twoReplicas();
  const [ann, bob] = await party(player);
  const [spare, witness] = [await listen(bob.token), await listen(ann.token)];
  await Promise.all([spare, witness, ann.feed].map((socket) => socket.next(({ lobby }) => lobby)));
  for (const socket of [spare, witness, ann.feed]) socket.socket.close();
  const { lobby } = await bob.feed.next((message) => message.lobby?.leaderId === bob.playerId);
  expect(lobby.members).toMatchObject([{ connected: false }, { connected: true }]);
});

test("an outsider can neither read nor change a lobby or its ticket", async () => {
  const { player } = await twoReplicas();
  const [ann, bob] = await party(player);
  const eve = await player("Eve");
  const { body: before } = await ann.call("POST", "/v1/me/lobby/queue");
  const codeOf = async (...call) => (await eve.call(...call)).body.code;
  const kick = ["DELETE", `/v1/me/lobby/members/${bob.playerId}`];
  for (const call of [
    ["GET", "/v1/me/lobby"],
    ["PATCH", "/v1/me/lobby", { bots: false }],
    ["PATCH", "/v1/me/lobby/member", { ready: false }],
    ["POST", "/v1/me/lobby/start"],
    ["POST", "/v1/me/lobby/queue"],
    ["DELETE", "/v1/me/lobby/ticket"],
    kick,
  ])
    expect(await codeOf(...call)).toBe("no_lobby");
  for (const method of ["GET", "DELETE"])
    expect(await codeOf(method, `/v1/tickets/${before.ticketId}`)).toBe("ticket_not_found");
  expect(await codeOf("POST", "/v1/lobbies/join", { code: before.id })).toBe("lobby_not_found");

  // Leading a lobby of her own gives her no say in theirs.
  await eve.call("POST", "/v1/lobbies", { playlist: "squad" });
  await eve.call(...kick);
  const forged = { playerId: bob.playerId, ready: false };
  expect(await codeOf("PATCH", "/v1/me/lobby/member", forged)).toBe("invalid_request");
  expect(await codeOf("POST", "/v1/me/lobby/queue", { rating: 3000 })).toBe("invalid_request");
  await eve.feed.next(({ lobby }) => lobby);
  expect(JSON.stringify(eve.feed.received)).not.toContain(before.id);
  expect((await ann.call("GET", "/v1/me/lobby")).body).toEqual(before);
});
