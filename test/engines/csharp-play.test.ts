import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { run, RUNTIMES } from "./csharp-build.js";
import { hostMessages, programs, scene, setUp, tearDown, trust, urls } from "./csharp-scenes.fixture.js";

const CLIENTS = [
  { runtime: ".NET", transport: "ws" },
  { runtime: ".NET", transport: "udp" },
  { runtime: "Mono", transport: "ws" },
];

beforeAll(setUp);
afterAll(tearDown);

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
});

describe.concurrent.each(RUNTIMES)("on %s", (runtime) => {
  test("the engines' sample pings, chats and enters a match", async () => {
    const shown = await scene(runtime, "sample", urls.starter);
    for (const line of [/^Ping: \d+ ms$/m, /^Joined as \S+$/m, /^Ada: Hello!$/m, /^Entered \S+$/m])
      expect(shown).toMatch(line);
  });

  test("a search can be cancelled, and a new client with the same storage takes the same seat", async () => {
    const seen = await scene(runtime, "restart", urls.typed);
    expect(seen).toEqual({
      search: "ticket_cancelled",
      left: expect.any(String),
      rejoined: seen.left,
      ratings: [],
    });
  });

  test("a socket works over TLS, and only with a certificate that is trusted and has its name", async () => {
    const { command, args } = programs[runtime];
    const echo = (env, url = urls.echo) => run(command, [...args, "echo", url], { env });
    expect(Number(await echo({}))).toBe(0);
    expect(Number(await echo(trust))).toBe(50);
    expect(Number(await echo(trust, urls.echo.replace("127.0.0.1", "localhost")))).toBe(0);
  });

  test("an HTTP answer may have 16 MiB, and no more", async () => {
    const { command, args } = programs[runtime];
    const download = async (bytes) =>
      JSON.parse(
        await run(command, [...args, "download", `${urls.echo.replace("wss", "https")}/${bytes}`], {
          env: trust,
        }),
      );
    expect([await download(2 ** 24), await download(2 ** 24 + 1)]).toEqual([2 ** 24, null]);
  });

  test("a field glides, goes the short way round, or jumps, as the contract says", async () => {
    const drawn = await scene(runtime, "blending");
    expect(drawn).toEqual({ plain: expect.closeTo(0, 1), round: expect.closeTo(-1, 2), jump: -0.9 });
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

  test("a listener may dispose of the client, and nothing happens after that", async () => {
    expect(await scene(runtime, "disposal")).toEqual({ heard: ["quit"], tick: 1 });
  });

  test("a game that repeats a refused call does not keep a poll from returning", async () => {
    expect(await scene(runtime, "retries")).toEqual([2, 3, 4]);
  });

  test("a token with a line end never reaches HTTP, whose refusal may quote it", async () => {
    expect(await scene(runtime, "token")).toEqual({ code: "not_signed_in", calls: 0 });
  });

  test("slow frames lose no step, and ten minutes between polls are not the host's silence", async () => {
    expect(await scene(runtime, "gap")).toMatchObject({
      slowFrames: { inputs: expect.toBeOneOf([8, 9]) },
      gap: { status: "Connected", hosts: 1, reports: false },
      silence: { status: "Reconnecting", reports: true },
    });
  });

  test("after a stall, no more inputs are on their way than the host can queue", async () => {
    expect(await scene(runtime, "window")).toBe(16);
  });

  test("bad input is refused with its cause", async () => {
    expect(await scene(runtime, "limits")).toEqual(
      [
        "fine",
        "nests more than 512 deep",
        "demo is in frame mode",
        "must start with http://",
        "Token must be a JWT",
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

test("on Mono, an address that never answers gives way to the next", async () => {
  expect(await scene("Mono", "dialing")).toBe("127.0.0.1");
});

// After the others, which can keep a host of a busy machine silent for so long that its players reconnect.
describe("with a host that has little to do", () => {
  describe.concurrent.each(CLIENTS)("on $runtime, over $transport", ({ runtime, transport }) => {
    test("steady play allocates nothing on the polling thread", async () => {
      const seen = await scene(runtime, "allocation", urls.typed, transport);
      console.log(`${runtime}, ${transport}: ${JSON.stringify(seen)}`);
      expect(seen).toMatchObject({ pollingThreadBytes: 0, disconnects: 0, isOnUdp: transport === "udp" });
      expect(seen.bytesOfOneObject).toBeGreaterThan(0);
      expect(Math.min(seen.snapshots, seen.predictions, seen.inputs)).toBeGreaterThanOrEqual(330);
    });

    test("a stall changes nothing, unless it is so long that the host hangs up, and then the client resumes", async () => {
      expect(await scene(runtime, "stall", urls.typed, transport)).toEqual([
        { statuses: "", hits: 1 },
        { statuses: "Reconnecting Connected", hits: 2 },
      ]);
    });
  });
});
