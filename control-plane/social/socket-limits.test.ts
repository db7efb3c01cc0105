import { expect, test } from "vitest";
import { PlayerNotices } from "../core/player-notices.js";
import { virtualContext } from "../results/results.fixture.js";
import { Chat } from "./chat.js";
import { Feeds } from "./feed.js";

async function openChat(context, socket) {
  const access = { playerId: "ann", lobbyId: null, address: "192.0.2.1" };
  new Chat(context, new PlayerNotices(context)).accept(socket, access);
}

async function openFeed(context, socket) {
  new Feeds(context, new PlayerNotices(context)).accept(socket);
  socket.listener.message({ type: "hello", token: "ann" });
  await context.clock.advance(10_000);
}

test.each([
  ["chat", 256, openChat, { type: "PingReq", sentAtUnixMs: "1" }],
  ["event", 100, openFeed, { type: "heard", roomId: "room" }],
])("a %s socket may send %i messages every 10 s, and is closed for more", async (_, most, open, message) => {
  const context = virtualContext({ authenticate: async (id) => ({ id, name: id }) });
  const codes = [];
  const socket = {
    listen: (listener) => (socket.listener = listener),
    send: ({ code }) => code && codes.push(code),
    close: () => codes.push("closed"),
  };
  await open(context, socket);
  for (let round = 0; round < 3; round++) {
    await context.clock.advance(10_000);
    for (let count = 0; count < most; count++) socket.listener.message(message);
    await context.clock.advance(0);
  }
  expect(codes).toEqual([]);
  socket.listener.message(message);
  expect(codes).toEqual(["rate_limited", "closed"]);
});
