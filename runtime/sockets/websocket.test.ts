import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo, Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { BINARY_SUBPROTOCOL } from "../../protocol/messages.js";
import { writeCertificate } from "../../test/support/front.js";
import { scratchFolder } from "../../test/support/scratch-folder.js";
import { listen } from "../listen.js";
import { withDefaults } from "../settings.js";
import type { Packet, PlayerConnection } from "./connection.js";
import { SocketSettings } from "./settings.js";
import { readPlainFrames, WebSocketTransport } from "./websocket.js";

const MASK = [1, 2, 3, 250];

function frame(kind: number, text: string): Buffer {
  const body = Buffer.from(text).map((byte, index) => byte ^ MASK[index % 4]!);
  const length = body.length < 126 ? [128 + body.length] : [254, body.length >> 8, body.length & 255];
  return Buffer.from([kind, ...length, ...MASK, ...body]);
}

async function serve(scheme = "ws") {
  const files = scheme === "wss" ? writeCertificate(scratchFolder(), "test") : undefined;
  const certificate = files && { cert: readFileSync(files.certFile), key: readFileSync(files.keyFile) };
  const transport = new WebSocketTransport(withDefaults(SocketSettings), certificate);
  await listen(transport.server, 0, "127.0.0.1");
  const clients: WebSocket[] = [];
  onTestFinished(() => (clients.forEach((client) => client.terminate()), transport.close()));
  let latest: { connection: PlayerConnection; heard: string[] };
  transport.serve((connection) => {
    const { heard } = (latest = { connection, heard: [] as string[] });
    return {
      message: (packet) => heard.push(Buffer.from(packet).toString()),
      echo: (probe) => heard.push(`pong ${Buffer.from(probe).toString()}`),
      noise: () => heard.push("ping"),
      refuse: (code) => heard.push(code),
      closed() {},
    };
  });
  return async () => {
    const { port } = transport.server.address() as AddressInfo;
    const client = new WebSocket(`${scheme}://127.0.0.1:${port}`, BINARY_SUBPROTOCOL, {
      ca: certificate?.cert,
    });
    clients.push(client);
    const [[response]] = await Promise.all([once(client, "upgrade"), once(client, "open")]);
    return { ...latest, client, stream: response.socket as Socket };
  };
}

test.each([
  ["text", frame(0x81, "a")],
  ["a first fragment", frame(0x02, "a")],
  ["a reserved bit", frame(0xc2, "a")],
  ["no mask", Buffer.from([0x82, 4, 1, 2, 3, 4])],
  ["a long pong", frame(0x8a, "a".repeat(126))],
  ["a message over the limit", frame(0x82, "a".repeat(201))],
  ["a cut frame", frame(0x82, "abc").subarray(0, -1)],
])("reading stops at %s, and leaves it untouched", (_, other) => {
  const plain = Buffer.concat([frame(0x82, "b".repeat(200)), frame(0x8a, "")]);
  const chunk = Buffer.concat([plain, other]);
  const heard: string[] = [];
  const note = (payload: Buffer) => void heard.push(payload.toString());
  const taken = readPlainFrames(chunk, chunk.length, 200, { binary: note, pong: note });
  expect([heard, chunk.subarray(taken)]).toEqual([["b".repeat(200), ""], other]);
});

test.each(["ws", "wss"])(
  "however frames are mixed and cut on %s, each is heard once and in order",
  async (scheme) => {
    const connect = await serve(scheme);
    const text = fc.string({ maxLength: 120, size: "max" });
    const sayings = fc.oneof(
      { weight: 6, arbitrary: text.map((it) => ({ bytes: frame(0x82, it + it), means: it + it })) },
      { weight: 2, arbitrary: text.map((it) => ({ bytes: frame(0x8a, it), means: `pong ${it}` })) },
      text.map((it) => ({ bytes: frame(0x89, it), means: "ping" })),
      text.map((it) => ({ bytes: Buffer.concat([frame(0x02, it), frame(0x80, "!")]), means: `${it}!` })),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(sayings), fc.nat(1000), async (said, cut) => {
        const { stream, heard } = await connect();
        const bytes = Buffer.concat(said.map((each) => each.bytes));
        stream.write(bytes.subarray(0, cut));
        await nextTurn().then(nextTurn);
        stream.write(bytes.subarray(cut));
        await vi.waitFor(() => expect(heard).toEqual(said.map(({ means }) => means)), {
          interval: 1,
          timeout: 20_000,
        });
      }),
      { seed: 1, numRuns: 60 },
    );
  },
);

test("a standard client reads frames of every length, and answers the ping", async () => {
  const { client, connection, heard } = await (await serve())();
  const packets = [0, 125, 126, 65_535, 65_536].flatMap((length) => [
    Buffer.alloc(length, 7),
    "é".repeat(length),
  ]);
  const received: Packet[] = [];
  client.on("message", (data: Buffer, isBinary) => received.push(isBinary ? data : data.toString()));
  connection.send(packets, Buffer.from("probe"));
  await vi.waitFor(() => expect(heard).toEqual(["pong probe"]), { timeout: 20_000 });
  expect(isDeepStrictEqual(received, packets)).toBe(true);
});
