import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { WebSocketServer } from "ws";
import { generateCsharp } from "../../cli/generate/csharp.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { HostMessageWriter, ViewCodec } from "../../protocol/codec/index.js";
import { t } from "../../protocol/fields.js";
import { writeCertificate } from "../support/front.js";
import { Processes } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { compile, pathOf, programOf, run, RUNTIMES, SDK_SOURCES, sourcesIn } from "./csharp-build.js";
import game from "./csharp/typed-game.js";
import { PATIENT_HOST } from "./patient-host.js";

const OUTPUT = pathOf("test-output/engines/csharp");
const SAMPLE = pathOf("sdks/csharp/package/Samples~/FirstMatch");
const { contract } = buildGame(game);

const processes = new Processes();
export const programs = {};
export const urls = {};
/** It also answers a GET of /N with N bytes. */
const echoServer = createServer(({ url }, response) => response.end("x".repeat(Number(url.slice(1)))));
/** The variables with which a program trusts the echo server. */
export let trust;

/** These need only compile. */
function awkwardContracts() {
  const names = [
    "class",
    "Equals",
    "json",
    "Array",
    "row",
    "value",
    "Game",
    "GameRoom",
    "View",
    "a-b",
    "aB",
    "$",
    "名",
  ];
  const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const fields = each(t.list(t.optional(t.object({ Game: t.choice(...names, '"\\\u2028') })), 2));
  const bare = { ...contract, input: {}, view: {}, commands: {}, replies: {}, events: {} };
  const messages = { ...each({ json: t.choice("x") }), async: fields };
  return {
    "static.void": bare,
    "Studio::System": {
      ...bare,
      input: each(t.choice("x")),
      view: { ...fields, Entity: t.collection(each(t.optional(t.choice("x")))) },
      commands: messages,
      replies: messages,
      events: messages,
    },
  };
}

function write(name, text) {
  writeFileSync(`${OUTPUT}/${name}`, text);
  return `${OUTPUT}/${name}`;
}

/** Builds the scenes for each runtime, and starts what they talk to. */
export async function setUp() {
  mkdirSync(OUTPUT, { recursive: true });
  const generated = Object.entries({ Typed: contract, ...awkwardContracts() }).map(([namespace, each], at) =>
    write(`Generated${at}.cs`, generateCsharp(each, { namespace })),
  );
  const sources = [
    ...sourcesIn("test/engines/csharp/Checks"),
    // It is internal, and one scene dials with it.
    pathOf("sdks/csharp/package/Runtime/Network/MonoWebSocket.cs"),
    `${SAMPLE}/Coins.cs`,
    `${SAMPLE}/FirstMatch.cs`,
  ];
  for (const runtime of RUNTIMES) {
    const library = await compile(runtime, "Matchfleet.dll", SDK_SOURCES);
    programs[runtime] = await programOf(
      runtime,
      await compile(runtime, "Checks.exe", [library, ...generated, ...sources]),
    );
  }
  const rules = { countdownSeconds: 0, onDisconnect: "hold", graceSeconds: 600 };
  const playlists = {
    solo: { teams: 1, teamSize: 1, backfill: false, rules },
    duel: { teams: 2, teamSize: 1 },
    // Too large for the scenes that search at once to fill it.
    crowd: { teams: 2, teamSize: 8, botFillSeconds: 600 },
  };
  // One scene waits until the host hangs up.
  const host = { ...PATIENT_HOST, sockets: { ...PATIENT_HOST.sockets, silenceSeconds: 8 } };
  const args = ["--hosts", "1", "--config", write("matchfleet.yaml", JSON.stringify({ playlists, host }))];
  urls.echo = await startEchoServer();
  urls.typed = (await processes.dev({ game: pathOf("test/engines/csharp/typed-game.ts"), args })).url;
  urls.starter = (await processes.dev({ game: pathOf("examples/starter"), args })).url;
}

export function tearDown() {
  echoServer.close();
  return processes.stopAll();
}

async function startEchoServer() {
  const { certFile, keyFile } = writeCertificate(OUTPUT, "127.0.0.1");
  echoServer.setSecureContext({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
  new WebSocketServer({ server: echoServer }).on("connection", (socket) =>
    socket.on("message", (data) => socket.send(data)).on("error", () => {}),
  );
  await once(echoServer.listen(0, "127.0.0.1"), "listening");
  // .NET reads the file, and Mono a store in that folder.
  trust = { SSL_CERT_FILE: certFile, XDG_CONFIG_HOME: `${OUTPUT}/trust` };
  rmSync(trust.XDG_CONFIG_HOME, { recursive: true, force: true });
  await run(join(dirname(await findProgram("mono")), "cert-sync"), ["--user", certFile], { env: trust });
  return `wss://127.0.0.1:${echoServer.address().port}`;
}

export async function scene(runtime, ...args) {
  const { command, args: first } = programs[runtime];
  return JSON.parse(await run(command, [...first, ...args]));
}

export function hostMessages() {
  const [codec, writer, state] = [new ViewCodec(game.view), new HostMessageWriter(), game.create()];
  const frames = [1, 2, 7].map((tick) => {
    game.step(state, new Map(), { tick });
    state.runners.set(tick, { name: "é".repeat(tick), x: tick, at: { aim: tick }, hits: 0 });
    return codec.capture(state);
  });
  const header = { tick: 9, ack: 1, depth: 1, lost: 0, received: 2 };
  const controls = [
    {
      type: "welcome",
      hostId: "i",
      seat: 0,
      team: 0,
      tick: 1,
      tickRate: 30,
      ack: 4,
      event: 0,
      timeline: 1,
      resume: "r",
      maxQueuedInputs: 9,
    },
    { type: "roster", phase: "playing", seats: [{ id: 0, name: '"\u0001' }] },
    { type: "event", seq: 1, name: "room", data: { at: [-1.5e-7, null, true] } },
  ];
  return [
    ...frames.map((frame, at) =>
      writer.snapshot(header, at === 0, codec.encode(frame, at ? frames[0] : undefined)).take(),
    ),
    ...controls.map((message) => writer.control(message).take()),
  ].map((bytes) => Buffer.from(bytes).toString("base64"));
}
