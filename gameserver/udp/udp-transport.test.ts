import * as crypto from "node:crypto";
import { beforeEach, expect, test, vi } from "vitest";
import { Cipher } from "../../protocol/udp/cipher.js";
import { clientPrefix, openingPrefix, readDatagram, writeKnock } from "../../protocol/udp/datagrams.js";
import { readParts, writePart } from "../../protocol/udp/parts.js";
import { passFor } from "../../protocol/udp/pass.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { Demultiplexer } from "./udp-transport.js";

const [HOME, AWAY, THIRD] = [1, 2, 3].map((port) => ({ address: "192.0.2.1", port }));
const HELLO = { kind: "lastChunk", serial: 0, bytes: Buffer.from("hello") };
const RECEIPT = { kind: "receipt", serial: 0, bytes: Buffer.alloc(0) };

let clock, sent, accepted, board;

function startBoard() {
  return new Demultiplexer({
    clock,
    limits: { maxDatagramBytes: 1200, maxMessageBytes: 1024 },
    secrets: () => ["new", "old"],
    send: (datagram, to) => sent.push({ datagram, to }),
    accept(connection) {
      const names = ["message", "lossyMessage", "echo", "noise", "refuse", "closed"];
      accepted.push({ connection, ...Object.fromEntries(names.map((name) => [name, vi.fn()])) });
      return accepted.at(-1);
    },
  });
}

beforeEach(() => {
  [clock, sent, accepted] = [new VirtualClock(), [], []];
  board = startBoard();
});

function knock(secret = "new") {
  const pass = passFor(crypto, secret, Buffer.alloc(16));
  board.receive(writeKnock(crypto.randomBytes(16)), HOME);
  const handshake = readDatagram(sent.pop().datagram);
  const cipher = new Cipher(crypto, "client", pass.key, handshake);
  return {
    opening: cipher.seal(openingPrefix(handshake, pass.id), writePart(HELLO)),
    say: (part, from = HOME) =>
      board.receive(cipher.seal(clientPrefix(handshake.cookie), part.kind ? writePart(part) : part), from),
    hear: () => readParts(cipher.open(readDatagram(sent.pop().datagram))),
  };
}

function connect() {
  const client = knock();
  board.receive(client.opening, HOME);
  return { ...client, ...accepted.at(-1) };
}

test("an opening needs this host's pass, and a fresh cookie from this process for its address", async () => {
  const [good, late, stranger] = [knock("old"), knock(), knock("another host's")];
  board.receive(stranger.opening, HOME);
  board.receive(good.opening, AWAY);
  startBoard().receive(good.opening, HOME);
  expect([accepted, sent]).toEqual([[], []]);
  board.receive(good.opening, HOME);
  await clock.advance(30_000);
  board.receive(late.opening, HOME);
  expect(accepted.map(({ message }) => message.mock.calls)).toEqual([[[HELLO.bytes]]]);
});

test("a replayed opening never brings a connection's keys back into use", async () => {
  const { opening, say, closed } = connect();
  say({ kind: "close" });
  for (const waitMs of [0, 29_000, 2000]) {
    await clock.advance(waitMs);
    connect();
    board.receive(opening, HOME);
  }
  expect([accepted.length, board.size, closed.mock.calls.length]).toEqual([4, 3, 1]);
});

test("a connection moves only to an address that echoes its own challenge, once", () => {
  const { say, hear, connection } = connect();
  const whereTo = () => (connection.sendLossy(Buffer.of(1)), sent.pop().to);
  const challenge = (from) => (say(RECEIPT, from), { kind: "response", bytes: hear()[0].bytes });
  say({ kind: "ping" }, AWAY);
  expect(sent).toEqual([]);

  const response = challenge(AWAY);
  say(response, THIRD);
  expect(whereTo()).toBe(HOME);
  say(response, AWAY);
  expect(whereTo()).toBe(AWAY);
  say(challenge(HOME), HOME);
  say(response, AWAY);
  expect(whereTo()).toBe(HOME);
});

test("each datagram counts against the rate, unless it confirms a chunk; a replay never does", () => {
  const { opening, say, connection, noise, lossyMessage, echo } = connect();
  board.receive(opening, HOME);
  say({ kind: "lossy", bytes: Buffer.of(0, 0, 0, 7) });
  connection.send([Buffer.of(1)], "probe");
  say(RECEIPT);
  expect(echo).not.toHaveBeenCalled();
  say({ ...RECEIPT, serial: 1 });
  expect([noise, lossyMessage, echo].map(({ mock }) => mock.calls)).toEqual([
    [[]],
    [[7, undefined]],
    [["probe"]],
  ]);
});

test.each([
  ["malformed_message", Buffer.of(99)],
  ["malformed_message", { kind: "lossy", bytes: Buffer.of(1) }],
  ["message_too_large", { kind: "lossy", bytes: Buffer.alloc(1025) }],
  ["message_too_large", { kind: "chunk", serial: 1, bytes: Buffer.alloc(1025) }],
])("a client that has the key is told of its %s", (code, part) => {
  const { say, refuse } = connect();
  say(part);
  expect(refuse).toHaveBeenCalledWith(code, expect.any(String));
});
