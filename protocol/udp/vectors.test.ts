import * as crypto from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Cipher } from "./cipher.js";
import {
  clientPrefix,
  HOST_PREFIX,
  openingPrefix,
  readDatagram,
  writeCookie,
  writeKnock,
} from "./datagrams.js";
import { readParts, writeConfirmation, writePart } from "./parts.js";
import { passFor, writePass } from "./pass.js";

const page = readFileSync(new URL("../../docs/udp.md", import.meta.url), "utf8");
/** A name, then its value, which may go on over indented lines. */
const text = Object.fromEntries(
  Array.from(
    page
      .split("```vectors")[1]
      .split("```")[0]
      .matchAll(/^(\w+) +(\S+(?:\n +\S+)*)/gm),
    ([, name, value]) => [name, value.replaceAll(/\s/g, "")],
  ),
);
const vector = (name) => Buffer.from(text[name], "hex");
const handshake = { cookie: vector("cookie"), random: vector("random") };

const SEALED = [
  ["opening", "client", [{ kind: "lastChunk", serial: 0, bytes: Buffer.from("hi") }]],
  [
    "fromHost",
    "host",
    [
      { kind: "receipt", serial: 1, bytes: Buffer.of(0b100) },
      { kind: "piece", serial: 5, index: 1, count: 2, bytes: Buffer.from("ab") },
    ],
  ],
  [
    "fromClient",
    "client",
    [{ kind: "lossy", bytes: writeConfirmation({ snapshotId: 258 }) }, { kind: "ping" }],
  ],
] as const;

test("the code writes and reads the manual's test vectors", () => {
  const pass = passFor(crypto, text.hostSecret, vector("passId"));
  expect([pass.key, writePass(pass)]).toEqual([vector("passKey"), text.claim]);
  expect([writeKnock(handshake.random), writeCookie(handshake)]).toEqual([vector("knock"), vector("answer")]);

  const [client, host] = ["client", "host"].map((end) => new Cipher(crypto, end, pass.key, handshake));
  const prefixes = [openingPrefix(handshake, pass.id), HOST_PREFIX, clientPrefix(handshake.cookie)];
  for (const [index, [name, end, parts]] of SEALED.entries()) {
    const [sender, receiver] = end === "client" ? [client, host] : [host, client];
    expect(Buffer.concat(parts.map(writePart))).toEqual(vector(`${name}Parts`));
    expect(sender.seal(prefixes[index], vector(`${name}Parts`))).toEqual(vector(name));
    expect(readParts(receiver.open(readDatagram(vector(name))))).toEqual(parts);
  }
});

test.each(["client", "host"])("the manual's %s key follows from its formula", (end) => {
  const salt = Buffer.concat([handshake.cookie, handshake.random]);
  const key = crypto.hkdfSync("sha256", vector("passKey"), salt, `matchfleet.udp.v1 ${end}`, 32);
  expect(Buffer.from(key)).toEqual(vector(`${end}Key`));
});
