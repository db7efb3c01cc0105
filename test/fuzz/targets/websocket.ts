import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { readPlainFrames } from "../../../runtime/sockets/websocket.js";
import type { Dice } from "../dice.js";
import type { Target } from "../target.js";

// `ws` exports its parser without types.
const { Receiver } = createRequire(import.meta.url)("ws");

const MAX_MESSAGE_BYTES = 1024;

/** As a client writes it. Most are binary or a pong. */
function frameOf(dice: Dice): Buffer {
  const kind = dice.pick([0x82, 0x82, 0x82, 0x8a, dice.below(256)]);
  const length = dice.edge(11);
  const size = length > 125 || dice.oneIn(16) ? [0xfe, length >> 8, length & 0xff] : [0x80 | length];
  return Buffer.concat([Buffer.of(kind, ...size), dice.bytes(4), Buffer.alloc(length, dice.below(256))]);
}

/** What it takes must read the same to `ws`, and what it leaves for `ws` must be untouched. */
function readBesideWs(input: Buffer): boolean {
  const [ours, theirs]: unknown[][] = [[], []];
  const chunk = Buffer.from(input);
  const taken = readPlainFrames(chunk, chunk.length, MAX_MESSAGE_BYTES, {
    binary: (payload) => ours.push(["binary", payload]),
    pong: (payload) => ours.push(["pong", payload]),
  });
  new Receiver({ isServer: true, maxPayload: MAX_MESSAGE_BYTES })
    .on("message", (payload: Buffer, isBinary: boolean) =>
      theirs.push([isBinary ? "binary" : "text", payload]),
    )
    .on("pong", (payload: Buffer) => theirs.push(["pong", payload]))
    .write(Buffer.from(input.subarray(0, taken)));
  assert.deepEqual(ours, theirs);
  assert(chunk.subarray(taken).equals(input.subarray(taken)), "the rest was changed");
  return taken === input.length;
}

export const webSocketTargets: Target[] = [
  {
    name: "websocket",
    samples: [(dice) => Buffer.concat(dice.list(4, () => frameOf(dice)))],
    decode: readBesideWs,
  },
];
