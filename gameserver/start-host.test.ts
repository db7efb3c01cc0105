import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { InputCodec, PlayerMessageWriter } from "../protocol/codec/index.js";
import type { Game } from "../protocol/game.js";
import { BINARY_SUBPROTOCOL, JSON_SUBPROTOCOL } from "../protocol/messages.js";
import {
  JOIN_TOKEN_ALGORITHM,
  JOIN_TOKEN_AUDIENCE,
  STANDBY_PASS_AUDIENCE,
  type JoinClaims,
} from "../runtime/join-token.js";
import { SocketChannel } from "../runtime/link/channel.js";
import {
  LINK_PATH,
  LINK_SUBPROTOCOL,
  type ControlOrder,
  type HostMessage,
} from "../runtime/link/messages.js";
import { createLogger } from "../runtime/logger.js";
import { Inbox } from "./hosting/host.fixture.js";
import { startHost, type StartHostOptions } from "./index.js";
import { specOf, walkers } from "./rooms/game.fixture.js";
import { dialPeer } from "./standby/peer-port.js";

const { publicKey, privateKey } = await generateKeyPair(JOIN_TOKEN_ALGORITHM);
const keys = [await exportJWK(publicKey)];
const writer = new PlayerMessageWriter(new InputCodec(walkers.input));
const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 20_000, interval: 5 });
const quiet = createLogger("host", "silent");

function token(sub: string, claims: Partial<JoinClaims> = {}): Promise<string> {
  const exp = Math.floor(Date.now() / 1000) + 60;
  return new SignJWT({
    jti: randomUUID(),
    exp,
    sub,
    room: "room",
    host: "a",
    epoch: 5,
    generation: 1,
    ...claims,
  })
    .setProtectedHeader({ alg: JOIN_TOKEN_ALGORITHM })
    .setAudience(JOIN_TOKEN_AUDIENCE)
    .sign(privateKey);
}

class Player extends Inbox {
  readonly socket: WebSocket;

  constructor(url: string, protocol: string | undefined) {
    super();
    this.socket = new WebSocket(url, protocol);
    this.socket.on("message", (data: Buffer, isBinary) => this.take(isBinary ? data : data.toString()));
    this.socket.on("error", () => {});
  }

  say(message: object): void {
    this.socket.send(JSON.stringify(message));
  }

  async lastWords(): Promise<string | undefined> {
    await until(() => this.socket.readyState === WebSocket.CLOSED);
    expect(this.heard.at(-1)?.type).toBe("error");
    return this.error;
  }
}

/** A real host with one room, linked to a scripted control plane. Ann plays on the binary subprotocol. */
async function startFleet(options: Partial<StartHostOptions> = {}) {
  const control = new WebSocketServer({ port: 0, host: "127.0.0.1", path: LINK_PATH });
  await once(control, "listening");
  const links: { authorization?: string; protocol: string; socket: WebSocket }[] = [];
  const sent: HostMessage[] = [];
  control.on("connection", (socket, { headers }) => {
    links.push({ authorization: headers.authorization, protocol: socket.protocol, socket });
    const channel = new SocketChannel<HostMessage, ControlOrder>(socket, (message) => message as HostMessage);
    const answer = (message: HostMessage): void => {
      sent.push(message);
      if (message.type === "hello") {
        channel.send({ type: "keys", keys });
        channel.send({ type: "prepare", arrivalId: "x", spec: specOf({ rules: { arrivalSeconds: 0 } }) });
      } else if (message.type === "heartbeat") {
        channel.send({ type: "standing", draining: false, drained: false });
        if (message.status.terminating)
          channel.send({ type: "drop", roomId: "room", arrivalId: "x", reason: "closed" });
      } else if (message.type === "room" && message.room.stage === "prepared") {
        channel.send({ type: "own", roomId: "room", arrivalId: "x", epoch: 5, grant: "grant" });
      }
    };
    channel.listen({ message: answer, closed() {} });
  });
  const host = await startHost({
    id: "a",
    game: walkers,
    controlPlaneUrls: [`http://127.0.0.1:${(control.address() as AddressInfo).port}`],
    credential: "key",
    logger: quiet,
    ...options,
  });
  onTestFinished(async () => {
    await host.shutdown();
    control.close();
  });
  await until(() => sent.some((message) => message.type === "room" && message.room.stage === "running"));

  const connect = async (protocol: string | null = JSON_SUBPROTOCOL): Promise<Player> => {
    const player = new Player(host.url, protocol ?? undefined);
    await once(player.socket, "open");
    return player;
  };
  const greet = async (hello: object): Promise<Player> => {
    const player = await connect();
    player.say({ type: "hello", ...hello });
    await until(() => player.heard.length > 0);
    return player;
  };
  const ann = await connect(BINARY_SUBPROTOCOL);
  ann.socket.send(writer.hello({ type: "hello", token: await token("ann") }));
  await until(() => ann.last("welcome"));
  const expectAnnPlays = async (): Promise<void> => {
    const seq = ann.last("snapshot")!.ack + 1;
    ann.socket.send(writer.inputs(seq, [Int32Array.of(2, 0, 0)]));
    await until(() => ann.last("snapshot")!.ack === seq);
    expect([ann.error, ann.last("snapshot")!.lost]).toEqual([undefined, 0]);
  };
  const bob = async (): Promise<Player> => greet({ token: await token("bob") });
  return { host, links, sent, ann, bob, connect, greet, expectAnnPlays };
}

type Fleet = Awaited<ReturnType<typeof startFleet>>;

describe("each refusal has its own code and disturbs nobody else", () => {
  const seated = (act: (socket: WebSocket) => void) => async (fleet: Fleet) => {
    const bob = await fleet.bob();
    act(bob.socket);
    return bob;
  };
  const opened = (protocol: string, data: string | Uint8Array) => async (fleet: Fleet) => {
    const player = await fleet.connect(protocol);
    player.socket.send(data);
    return player;
  };
  const claiming = (claims: Partial<JoinClaims>) => async (fleet: Fleet) =>
    fleet.greet({ token: await token("bob", claims) });
  const times = (count: number, act: () => void) => Array.from({ length: count }, act);

  test.each<[string, string, (fleet: Fleet) => Promise<Player>]>([
    ["bad_subprotocol", "an unknown subprotocol", (fleet) => fleet.connect("chat")],
    ["bad_subprotocol", "no subprotocol", (fleet) => fleet.connect(null)],
    ["malformed_message", "text that is not JSON", seated((socket) => socket.send("{"))],
    ["malformed_message", "null", seated((socket) => socket.send("null"))],
    [
      "malformed_message",
      "an input out of range",
      seated((socket) => socket.send('{"type":"input","seq":1,"input":{"x":9}}')),
    ],
    [
      "malformed_message",
      "a fraction as seq",
      seated((socket) => socket.send('{"type":"input","seq":1.5,"input":{}}')),
    ],
    ["malformed_message", "a second hello", seated((socket) => socket.send('{"type":"hello","token":"x"}'))],
    ["malformed_message", "bad UTF-8", seated((socket) => socket.send(Buffer.of(0xff), { binary: false }))],
    ["malformed_message", "bytes on the JSON subprotocol", seated((socket) => socket.send(Buffer.of(4)))],
    ["malformed_message", "an unknown binary kind", opened(BINARY_SUBPROTOCOL, Uint8Array.of(99))],
    ["message_too_large", "an oversized message", seated((socket) => socket.send("x".repeat(1_000_000)))],
    [
      "rate_limited",
      "too many messages",
      seated((socket) => times(3000, () => socket.send('{"type":"ack","event":0}'))),
    ],
    ["rate_limited", "too many pings", seated((socket) => times(3000, () => socket.ping()))],
    ["hello_expected", "an input first", opened(JSON_SUBPROTOCOL, '{"type":"input","seq":1,"input":{}}')],
    ["token_invalid", "a token that is none", (fleet) => fleet.greet({ token: "nonsense" })],
    ["token_expired", "an expired token", claiming({ exp: 1000 })],
    ["token_wrong_host", "another host's token", claiming({ host: "b" })],
    ["token_stale", "an older epoch", claiming({ epoch: 4 })],
    ["room_not_found", "an unknown room", claiming({ room: "other" })],
    ["seat_gone", "a stranger", claiming({ sub: "eve" })],
    ["resume_invalid", "a wrong resume", (fleet) => fleet.greet({ resume: "room:guess" })],
    ["outdated_client", "another view", (fleet) => fleet.greet({ token: "x", viewVersion: "old" })],
    [
      "token_reused",
      "a token used twice",
      async (fleet) => {
        const hello = { token: await token("bob") };
        await fleet.greet(hello);
        return fleet.greet(hello);
      },
    ],
  ])("%s: %s", async (code, _what, misbehave) => {
    const fleet = await startFleet();
    expect(await (await misbehave(fleet)).lastWords()).toBe(code);
    await fleet.expectAnnPlays();
  });

  test("too_many_connections and hello_timeout: idle sockets cannot lock a player out", async () => {
    const fleet = await startFleet({ settings: { sockets: { maxUnseated: 2, helloSeconds: 2 } } });
    const [first, second] = [await fleet.connect(), await fleet.connect()];
    expect((await fleet.bob()).heard[0]!.type).toBe("welcome");
    expect([await first.lastWords(), await second.lastWords()]).toEqual([
      "too_many_connections",
      "hello_timeout",
    ]);
    await fleet.expectAnnPlays();
  });

  test("too_slow: a client that stops reading is capped and dropped, though it sends pongs", async () => {
    const game: Game = { ...walkers, step: (_state, _inputs, { emit }) => emit("note", "x".repeat(4000)) };
    const maxUnconfirmedBytes = 200_000;
    const fleet = await startFleet({ game, settings: { sockets: { maxUnconfirmedBytes } } });
    const bob = await fleet.bob();
    bob.socket.pause();
    let polls = 0;
    await until(() => {
      if (++polls % 10 === 0) bob.socket.pong("guess");
      return fleet.ann.last("notice")?.kind === "disconnected";
    });
    bob.socket.resume();
    expect(await bob.lastWords()).toBe("too_slow");
    expect(bob.all("event").length * 4000).toBeLessThan(1.2 * maxUnconfirmedBytes);
    await fleet.expectAnnPlays();
  });
});

test("the link is authenticated anew each time, and play outlasts it", async () => {
  let serial = 0;
  const { links, expectAnnPlays } = await startFleet({ credential: async () => `key${++serial}` });
  links[0]!.socket.terminate();
  await expectAnnPlays();
  await until(() => links.length === 2);
  expect(links).toMatchObject([
    { authorization: "Bearer key1", protocol: LINK_SUBPROTOCOL },
    { authorization: "Bearer key2" },
  ]);
});

test("metrics and health are on their own port only, and shutdown closes both", async () => {
  const { host, sent } = await startFleet({ metricsPort: 0 });
  const get = (port: number | undefined, path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  const text = await (await get(host.metricsPort, "/metrics")).text();
  expect(text).toContain("matchfleet_host_players 1");
  expect(text).toMatch(/matchfleet_host_bytes_total\{direction="out"\} [1-9]/);
  expect([
    (await get(host.metricsPort, "/healthz")).status,
    (await get(host.port, "/metrics")).status,
  ]).toEqual([200, 426]);
  await host.shutdown();
  expect(sent.at(-1)).toMatchObject({ type: "heartbeat", status: { terminating: true, rooms: 0 } });
  for (const port of [host.port, host.metricsPort])
    await expect(get(port, "/")).rejects.toThrow("fetch failed");
});

test.each<[Partial<StartHostOptions>, string]>([
  [{ game: undefined }, "Invalid game"],
  [{ controlPlaneUrls: [] }, "at least one address"],
  [{ controlPlaneUrls: ["127.0.0.1:7701"] }, "must start with ws://"],
  [{ credential: "" }, "credential"],
  [{ id: "no spaces" }, "id must be"],
  [{ publicUrl: "http://127.0.0.1" }, "publicUrl"],
  [{ settings: { sockets: { silenceSeconds: -1 } } }, "/sockets/silenceSeconds"],
])("bad options are named: %j", async (change, message) => {
  const options = { game: walkers, controlPlaneUrls: ["ws://127.0.0.1:1"], credential: "key", logger: quiet };
  await expect(startHost({ ...options, ...change })).rejects.toThrow(message);
});

test("the peer port opens only to a pass that names this host as the standby", async () => {
  const { sent } = await startFleet();
  const { peer } = sent.find(({ type }) => type === "hello");
  const passFor = (standby, audience = STANDBY_PASS_AUDIENCE) =>
    new SignJWT({ jti: "s", room: "other", epoch: 1, owner: "b", standby })
      .setProtectedHeader({ alg: JOIN_TOKEN_ALGORITHM })
      .setAudience(audience)
      .setExpirationTime("1 minute")
      .sign(privateKey);
  for (const pass of ["", await token("bob"), await passFor("c"), await passFor("a", JOIN_TOKEN_AUDIENCE)])
    await expect(dialPeer(peer.url, pass)).rejects.toThrow("401");
  (await dialPeer(peer.url, await passFor("a"))).close();
});
