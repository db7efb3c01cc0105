import crypto from "node:crypto";
import { Cookies } from "../../../gameserver/udp/cookies.js";
import { Cipher } from "../../../protocol/udp/cipher.js";
import {
  clientPrefix,
  COOKIE_BYTES,
  DATAGRAM_BYTES,
  HOST_PREFIX,
  openingPrefix,
  PASS_ID_BYTES,
  RANDOM_BYTES,
  readDatagram,
  writeCookie,
  writeKnock,
} from "../../../protocol/udp/datagrams.js";
import { Endpoint } from "../../../protocol/udp/endpoint.js";
import { readConfirmation, readParts, writePart, type Part } from "../../../protocol/udp/parts.js";
import { passFor } from "../../../protocol/udp/pass.js";
import { VirtualClock } from "../../../runtime/virtual-clock.js";
import type { Dice } from "../dice.js";
import { withCode, type Sample, type Target } from "../target.js";

export const pass = passFor(crypto, "secret", Buffer.alloc(PASS_ID_BYTES, 1));
const handshake = { cookie: Buffer.alloc(COOKIE_BYTES, 2), random: Buffer.alloc(RANDOM_BYTES, 3) };

const cookies = new Cookies(new VirtualClock());

function sealed(prefix: Buffer): Sample {
  const datagram = new Cipher(crypto, "client", pass.key, handshake).seal(
    prefix,
    writePart({ kind: "ping" }),
  );
  return () => datagram;
}

function partOf(dice: Dice): Part {
  const [serial, bytes] = [dice.edge(dice.oneIn(4) ? 48 : 2), Buffer.alloc(dice.edge(10), dice.below(256))];
  const count = 1 + dice.below(dice.oneIn(16) ? 255 : 3);
  return dice.pick<Part>([
    { kind: dice.pick(["chunk", "lastChunk"] as const), serial, bytes },
    { kind: "receipt", serial, bytes },
    { kind: "piece", serial, index: dice.below(count), count, bytes },
    { kind: dice.pick(["lossy", "challenge", "response"] as const), bytes },
    { kind: dice.oneIn(8) ? "close" : "ping" },
  ]);
}

export const udpTargets: Target[] = [
  {
    name: "udp-datagram",
    samples: [
      () => writeKnock(handshake.random),
      () => writeCookie(handshake),
      ...[openingPrefix(handshake, pass.id), clientPrefix(handshake.cookie), HOST_PREFIX].map(sealed),
    ],
    decode(input) {
      const datagram = readDatagram(input);
      if (!datagram || !("body" in datagram)) return datagram;
      // A good cookie is random, so it would not replay: only the check itself is tried.
      if (datagram.kind === "opening") cookies.isGood(datagram, { address: "127.0.0.1", port: 1 });
      return new Cipher(crypto, "host", pass.key, handshake).open(datagram);
    },
  },
  {
    // What a player who holds the key can put inside datagrams.
    name: "udp-parts",
    samples: [(dice) => Buffer.concat(dice.list(16, () => writePart(partOf(dice))))],
    decode(input) {
      const limits = { maxDatagramBytes: DATAGRAM_BYTES.min, maxMessageBytes: 1024 };
      const owner = { transmit() {}, message() {}, lossyMessage: readConfirmation, closed() {} };
      const endpoint = new Endpoint(new VirtualClock(), limits, owner);
      // So that receipts have something to confirm.
      endpoint.send([new Uint8Array(2000)]);
      for (const part of readParts(input)) endpoint.receive([part]);
    },
    isRefusal: withCode("malformed_message", "message_too_large"),
  },
];
