import { mkdirSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { generateCsharp } from "../../cli/generate/csharp.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { HostMessageWriter, ViewCodec } from "../../protocol/codec/index.js";
import { t } from "../../protocol/fields.js";
import { Processes } from "../support/processes.js";
import { compile, pathOf, programOf, run, RUNTIMES, SDK_SOURCES, sourcesIn } from "./csharp-build.js";
import game from "./csharp/typed-game.js";

const OUTPUT = pathOf("test-output/engines/csharp");
const SAMPLE = pathOf("sdks/csharp/package/Samples~/FirstMatch");
const { contract } = buildGame(game);
const CLIENTS = [
  { runtime: ".NET", transport: "ws" },
  { runtime: ".NET", transport: "udp" },
  { runtime: "Mono", transport: "ws" },
];

const processes = new Processes();
const programs = {};
const urls = {};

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

beforeAll(async () => {
  mkdirSync(OUTPUT, { recursive: true });
  const generated = Object.entries({ Typed: contract, ...awkwardContracts() }).map(([namespace, each], at) =>
    write(`Generated${at}.cs`, generateCsharp(each, { namespace })),
  );
  const sources = [
    ...sourcesIn("test/engines/csharp/Checks"),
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
  };
  const args = ["--hosts", "1", "--config", write("matchfleet.yaml", JSON.stringify({ playlists }))];
  urls.typed = (await processes.dev({ game: pathOf("test/engines/csharp/typed-game.ts"), args })).url;
  urls.starter = (await processes.dev({ game: pathOf("examples/starter"), args })).url;
});
afterAll(() => processes.stopAll());

async function scene(runtime, ...args) {
  const { command, args: first } = programs[runtime];
  const flags = runtime === "Mono" ? ["--gc-params=nursery-size=256m"] : [];
  return JSON.parse(await run(command, [...flags, ...first, ...args]));
}

describe.concurrent.each(CLIENTS)("on $runtime, over $transport", ({ runtime, transport }) => {
  const isOnUdp = transport === "udp";

  test("generated code reads every kind of field, and sends inputs and commands", async () => {
    // Mono is asked for UDP too, and falls back.
    const seen = await scene(runtime, "typed", urls.typed, runtime === "Mono" ? "udp" : transport);
    const parcel = {
      class: '"é"\n😀',
      mood: "Calm",
      big: 2 ** 40 + 7,
      sealed: true,
      weights: [[0.25, null], []],
      at: { x: -5, json: "b" },
      note: null,
    };
    expect(seen).toMatchObject({ reply: parcel, event: parcel, refusal: "not_today", isOnUdp });
    expect(seen.views.map(({ plain }) => plain.toString.length)).toEqual([0, 500, 2000]);
    for (const { typed, plain } of seen.views) {
      expect(typed).toEqual({
        Runners: [{ Key: 0, Value: { Name: "Ada", X: 0, At: { Aim: 0.3 }, Hits: 1 } }],
        Parcel: {
          Class: parcel.class,
          Mood: "Calm2",
          Big: parcel.big,
          Sealed: true,
          Weights: parcel.weights,
          At: { X: -5, Json2: "B" },
          Note: null,
        },
        HitPoints: 3,
        HitPoints2: 0.5,
        Sparks: Object.entries(plain.sparks).map(([id, { x, heat }]) => ({
          Key: +id,
          Value: { X: x, Heat: heat },
        })),
        Trail: plain.trail.map(({ x, é }) => ({ X: x, E: é })),
        GameView2: [{}],
        ToString2: plain.toString,
      });
    }
  });

  test("steady play allocates nothing on the polling thread", async () => {
    const seen = await scene(runtime, "allocation", urls.typed, transport);
    console.log(`${runtime}, ${transport}: ${JSON.stringify(seen)}`);
    expect(seen).toMatchObject({ pollingThreadBytes: 0, disconnects: 0, isOnUdp });
    expect(Math.min(seen.snapshots, seen.predictions, seen.inputs)).toBeGreaterThanOrEqual(330);
  });

  test("a stall changes nothing, unless it is so long that the host hangs up, and then the client resumes", async () => {
    expect(await scene(runtime, "stall", urls.typed, transport)).toEqual([
      { statuses: "", hits: 1 },
      { statuses: "Reconnecting Connected", hits: 2 },
    ]);
  });
});

describe.concurrent.each(RUNTIMES)("on %s", (runtime) => {
  test("the engines' sample pings, chats and enters a match", async () => {
    const shown = await scene(runtime, "sample", urls.starter);
    for (const line of [/^Ping: \d+ ms$/m, /^Joined as \S+$/m, /^Ada: Hello!$/m, /^Entered \S+$/m])
      expect(shown).toMatch(line);
  });

  test("callbacks run only in a poll, and one that throws harms nothing", async () => {
    const nested = "Poll was called from one of its own callbacks.";
    const { heard, errors } = await scene(runtime, "callbacks");
    expect(heard).toEqual([
      "tick 1",
      "early",
      "tick 2",
      "late",
      "tick 3",
      'drawn {"score":3,"ships":{"2":{"x":0.5}}}',
      "Connected with 0 disconnects",
      "before the poll, the call is WaitingForActivation",
      "closed",
      "after it, Faulted",
    ]);
    expect(errors).toEqual([
      "snapshot",
      nested,
      "snapshot",
      nested,
      "snapshot",
      expect.stringMatching(/^Only a prediction/),
    ]);
  });

  test("slow frames lose no step, and ten minutes between polls are not the host's silence", async () => {
    expect(await scene(runtime, "gap")).toMatchObject({
      slowFrames: { inputs: expect.toBeOneOf([8, 9]) },
      gap: { status: "Connected", hosts: 1, reports: false },
      silence: { status: "Reconnecting", reports: true },
    });
  });

  test("bad input is refused with its cause", async () => {
    expect(await scene(runtime, "limits")).toEqual(
      [
        "fine",
        "nests more than 256 deep",
        "demo is in frame mode",
        "fine",
        'no fixed or float at "score"',
        "must start with http://",
        'input has no field "y"',
        'input.x is of the kind int, and cannot be "left"',
        "input.x must be a number, not NaN",
      ].map((cause) => expect.stringContaining(cause)),
    );
  });

  test("a damaged message is taken or refused, and never faults the client", async () => {
    const { taken, refused, errors } = await scene(runtime, "fuzz", JSON.stringify(hostMessages()));
    expect(errors).toBe("");
    expect(Math.min(taken, refused)).toBeGreaterThan(300);
  });
});

function hostMessages() {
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
