import assert from "node:assert/strict";
import crypto from "node:crypto";
import type { Address } from "../../../gameserver/udp/cookies.js";
import { Demultiplexer } from "../../../gameserver/udp/udp-transport.js";
import { Cipher } from "../../../protocol/udp/cipher.js";
import {
  clientPrefix,
  COOKIE_BYTES,
  DATAGRAM_BYTES,
  openingPrefix,
  RANDOM_BYTES,
  readDatagram,
  writeKnock,
  type Handshake,
} from "../../../protocol/udp/datagrams.js";
import { PROOF_BYTES, readParts, writePart, type Part } from "../../../protocol/udp/parts.js";
import { VirtualClock } from "../../../runtime/virtual-clock.js";
import type { Target } from "../target.js";
import { pass } from "./udp.js";

const ADDRESSES = [1, 2].map((port) => ({ address: "127.0.0.1", port }));
const MAX_MOVES = 32;

/** A player who holds a pass. */
interface Caller {
  readonly handshake: Handshake;
  readonly cipher: Cipher;
  challenge?: Uint8Array;
}

function sealFor({ handshake, cipher, challenge }: Caller, isOpening: boolean, what: number): Buffer {
  const parts: Part[] = [
    { kind: "lastChunk", serial: what >> 6, bytes: Buffer.of(what) },
    { kind: "receipt", serial: what >> 6, bytes: Buffer.alloc(0) },
    { kind: "response", bytes: challenge ?? Buffer.alloc(PROOF_BYTES) },
    { kind: "ping" },
    { kind: "close" },
  ];
  const prefix = isOpening ? openingPrefix(handshake, pass.id) : clientPrefix(handshake.cookie);
  const part = parts[what % 6];
  return cipher.seal(prefix, part ? writePart(part) : Buffer.of(what));
}

/** A cookie starts the caller afresh. Gives true for a challenge, which the caller may now answer. */
function hear(callers: Caller[], index: number, bytes: Buffer): boolean {
  const datagram = readDatagram(bytes);
  if (datagram?.kind === "cookie") {
    callers[index] = { handshake: datagram, cipher: new Cipher(crypto, "client", pass.key, datagram) };
  }
  if (datagram?.kind !== "host") return false;
  return callers.some((caller) => {
    const plain = caller.cipher.open(datagram);
    const part = plain && readParts(plain)[0];
    if (part?.kind === "challenge") caller.challenge = part.bytes;
    return part?.kind === "challenge";
  });
}

/**
 * A host's cookies are random, so the input is a script: three bytes a move, which say what two
 * callers send, from where, and how it is damaged. It is accepted if a connection opens.
 */
async function playHandshakes(script: Buffer): Promise<boolean> {
  const clock = new VirtualClock();
  const callers: Caller[] = [];
  const sent: Buffer[] = [];
  const [opened, proven] = [new Set<string>(), new Set<Address>()];
  const replies: { datagram: Buffer; to: Address }[] = [];
  let accepts = 0;
  const board = new Demultiplexer({
    clock,
    limits: { maxDatagramBytes: DATAGRAM_BYTES.min, maxMessageBytes: 1024 },
    secrets: () => ["newer", "secret"],
    send: (datagram, to) => replies.push({ datagram, to }),
    accept(connection) {
      accepts++;
      const message = (): void => connection.send([new Uint8Array(900)]);
      return { message, echo() {}, noise() {}, refuse: () => connection.close(), closed() {} };
    },
  });

  for (let at = 0; at + 3 <= Math.min(script.length, 3 * MAX_MOVES); at += 3) {
    const [flags, what, damage] = [script[at]!, script[at + 1]!, script[at + 2]!];
    const [index, from, move] = [flags & 1, ADDRESSES[(flags >> 1) & 1]!, flags >> 5];
    const caller = callers[index];
    if (move === 7) await clock.advance(what ** 2);
    let datagram = writeKnock(Buffer.alloc(RANDOM_BYTES, what));
    if (move >= 6) datagram = sent[what % sent.length] ?? datagram;
    else if (move > 0 && caller) datagram = sealFor(caller, move <= 3, what);
    sent.push(datagram);
    if (damage >= 224) datagram = datagram.subarray(0, what % datagram.length);
    else if (damage >= 192)
      datagram = Buffer.from(datagram.map((byte, place) => byte ^ Number(place === what % datagram.length)));

    const before = accepts;
    replies.length = 0;
    board.receive(datagram, from);
    if (accepts > before) {
      const cookie = datagram.subarray(1, 1 + COOKIE_BYTES).toString("hex");
      assert(damage < 192, "a damaged opening was accepted");
      assert(!opened.has(cookie), "a cookie opened two connections");
      opened.add(cookie);
      proven.add(from);
    }
    const answerBytes = replies.reduce(
      (sum, reply) => sum + (reply.to === from ? reply.datagram.length : 0),
      0,
    );
    assert(proven.has(from) || answerBytes <= datagram.length, "an unproven address got more than it sent");
    for (const reply of replies) {
      if (hear(callers, index, reply.datagram)) proven.add(reply.to);
    }
  }

  board.abortAll();
  await clock.advance(0);
  assert.equal(board.size, 0, "a closed connection was kept");
  return accepts > 0;
}

export const handshakeTargets: Target[] = [
  { name: "udp-handshake", samples: [(dice) => dice.bytes(3 * MAX_MOVES)], decode: playHandshakes },
];
