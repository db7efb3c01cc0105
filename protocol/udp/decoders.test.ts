import * as crypto from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MatchfleetError } from "../errors.js";
import { Cipher } from "./cipher.js";
import { clientPrefix, HOST_PREFIX, readDatagram } from "./datagrams.js";
import { PieceJoiner } from "./endpoint.js";
import { readConfirmation, readParts, writePart } from "./parts.js";
import { readPass, writePass } from "./pass.js";
import { Inbox, Outbox } from "./reliable.js";

const RUNS = { seed: 1, numRuns: 2000 };
const bytes = (maxLength, minLength = 0) =>
  fc.uint8Array({ minLength, maxLength, size: "max" }).map((array) => Buffer.from(array));
const serial = fc.oneof(fc.nat(8), fc.nat(300), fc.constant(2 ** 48 - 1));
const part = fc.oneof(
  fc.record({ kind: fc.constantFrom("chunk", "lastChunk", "receipt"), serial, bytes: bytes(40) }),
  fc.record({
    kind: fc.constant("piece"),
    serial,
    index: fc.nat(1),
    count: fc.constantFrom(2, 8),
    bytes: bytes(40),
  }),
  fc.record({ kind: fc.constantFrom("lossy", "challenge", "response"), bytes: bytes(40) }),
  fc.record({ kind: fc.constantFrom("ping", "close") }),
);
const write = (parts) => Buffer.concat(parts.map(writePart));

function unlessRefused(read) {
  try {
    read();
  } catch (error) {
    if (!(error instanceof MatchfleetError)) throw error;
  }
}

function ciphers(random = Buffer.alloc(16)) {
  const handshake = { cookie: Buffer.alloc(30), random };
  return ["client", "host"].map((end) => new Cipher(crypto, end, Buffer.alloc(32, 1), handshake));
}

test("any bytes are a datagram or nothing, and none opens", () => {
  const [, host] = ciphers();
  const property = fc.property(fc.nat(6), bytes(120), (kind, rest) => {
    const datagram = readDatagram(Buffer.concat([Buffer.of(kind), rest]));
    return !datagram?.body || host.open(datagram) === null;
  });
  fc.assert(property, RUNS);
  expect([readDatagram(Buffer.alloc(0)), readDatagram(Buffer.alloc(1473, 5))]).toEqual([null, null]);
});

test("parts read back as written", () => {
  fc.assert(
    fc.property(fc.array(part), (parts) => {
      expect(readParts(write(parts))).toEqual(parts);
    }),
    { ...RUNS, numRuns: 200 },
  );
});

test("damaged parts are refused by name, or taken without harm", () => {
  const property = fc.property(fc.array(part), fc.nat(), fc.nat(255), fc.nat(3), (parts, at, value, cut) => {
    const plain = write(parts);
    plain[at % plain.length] = value;
    const [inbox, outbox, joiner] = [new Inbox(64), new Outbox(8), new PieceJoiner()];
    outbox.add(Buffer.alloc(64));
    outbox.takeDue(0);
    unlessRefused(() => {
      for (const read of readParts(plain.subarray(0, plain.length - cut))) {
        if (read.kind === "receipt") outbox.confirm(read, 1);
        else if (read.kind === "piece") joiner.add(read);
        else if (read.kind === "lossy") readConfirmation(read.bytes);
        else if ("serial" in read) inbox.add(read);
      }
    });
    return inbox.receipt.bytes.length <= 32 && outbox.delivered <= outbox.end;
  });
  fc.assert(property, RUNS);
});

test("a token holds a whole pass or none", () => {
  const tokenOf = (claims) => `a.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.b`;
  const odd = fc.oneof(
    fc.string(),
    fc.jsonValue().map(tokenOf),
    fc.jsonValue().map((udp) => tokenOf({ udp })),
  );
  fc.assert(
    fc.property(odd, (token) => readPass(token) === null),
    { ...RUNS, numRuns: 500 },
  );
  const pass = { id: Buffer.alloc(16, 1), key: Buffer.alloc(32, 2) };
  expect(readPass(tokenOf({ udp: writePass(pass) }))).toEqual(pass);
});

test("a datagram opens once, in any order within the window, and only as it was sent", () => {
  const [client, host] = ciphers();
  const sent = Array.from({ length: 300 }, () => client.seal(clientPrefix(Buffer.alloc(30)), Buffer.of(6)));
  const opens = (datagram, cipher = host) => {
    const read = readDatagram(datagram);
    return Boolean(read?.body && cipher.open(read));
  };
  const [first] = sent;
  const flipped = Array.from({ length: first.length * 8 }, (_, bit) =>
    first.map((byte, index) => (index === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte)),
  );
  const cut = Array.from(first, (_, length) => first.subarray(0, length));
  expect([...flipped, ...cut].filter((datagram) => opens(datagram))).toEqual([]);
  expect(opens(first, client)).toBe(false);
  expect([0, 0, 299, 44, 44, 43, 0].map((index) => opens(sent[index]))).toEqual([
    true,
    false,
    true,
    true,
    false,
    false,
    false,
  ]);
});

test("one pass gives each connection and direction a key of its own", () => {
  const all = [...ciphers(), ...ciphers(Buffer.alloc(16, 1))];
  const sealed = all.map((cipher) => cipher.seal(HOST_PREFIX, Buffer.alloc(8)).toString("hex"));
  expect(new Set(sealed).size).toBe(4);
});
