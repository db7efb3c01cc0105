import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { writeSeeds } from "./cpp-fuzz.fixture.js";
import { build, OUTPUT, run } from "./cpp.js";

const CALLBACKS = [
  "entered",
  "roster",
  "event",
  "snapshot",
  "reply",
  "snapshot",
  "ended",
  "status",
  "closed",
];

let folder;
let seen;

// Under the address, leak and undefined-behaviour sanitizers, any of which fails the run.
beforeAll(async () => {
  folder = await build("sanitized", "scenes", "fuzz");
  seen = JSON.parse(await run(join(folder, "scenes"), []));
});

test("callbacks run only in a poll, in order, and a poll within one does nothing", () => {
  for (const heard of seen.interruptions.poll) expect(heard).toEqual(CALLBACKS);
});

test("any callback may destroy the client, and none runs after it", () => {
  expect(seen.interruptions.destroy).toEqual(CALLBACKS.map((_, at) => CALLBACKS.slice(0, at + 1)));
});

test.each(["drop", "leave"])(
  "any callback may %s the room, and only an open call is then settled",
  (deed) => {
    const expected = CALLBACKS.map((_, at) => [...CALLBACKS.slice(0, at + 1), ...(at < 4 ? ["reply"] : [])]);
    expect(seen.interruptions[deed]).toEqual(expected);
  },
);

test("any callback may disconnect, and the room then closes once", () => {
  for (const heard of seen.interruptions.disconnect) {
    expect(heard.at(-1)).toBe("closed");
    expect(heard.filter((name) => name === "reply" || name === "closed")).toEqual(["reply", "closed"]);
  }
});

test("slow frames lose no step, and ten minutes between polls are not the host's silence", () => {
  const undisturbed = { isConnected: true, sockets: 2, requests: 0 };
  expect(seen.gaps).toMatchObject({
    slowFrames: { ...undisturbed, inputs: 27 },
    stall: { ...undisturbed, inputs: expect.toBeOneOf([1, 2]) },
    silence: { isConnected: false, requests: 1 },
  });
});

test("after a stall, no more inputs are on their way than the host can queue", () => {
  expect(seen.inputsAfterStall).toBe(16);
});

test("a saved session resumes at the host, with no word to the control plane", () => {
  expect(seen.restart.requests).toBe(0);
  expect(JSON.parse(seen.restart.hello)).toMatchObject({
    resume: "secret",
    cursor: { event: 1, timeline: 1 },
  });
});

test("an event is acknowledged only after its listener has run", () => {
  expect(seen.acks).toEqual([1, 2]);
});

test("a ticket has the best of three pings, and no region that does not answer", () => {
  expect(JSON.parse(seen.regions)).toEqual({ playlist: "duel", viewVersion: "v", latencies: { eu: 20 } });
});

test("a field glides, goes the short way round, or jumps, as the contract says", () => {
  // Half-way from 3 to 15, which in a period of 16 is down through 0.
  expect(seen.blending).toEqual({ plain: expect.closeTo(9, 1), round: expect.closeTo(17, 1), jump: 15 });
});

test("each limit takes what is at it, and refuses more", () => {
  const [depth, json, message, waiting] = Array.from({ length: 4 }, () => [true, false]);
  expect(seen.limits).toEqual({ depth, json, message, waiting });
});

test("half a surrogate pair in a text is replaced, and does not spoil its message", () => {
  expect(seen.surrogates).toBe("\ufffd \ufffd 😀 \\ud83d");
});

test("bad input is refused with its cause", () => {
  const causes = [
    "must start with http://",
    "matchfleet contract export",
    "frame mode",
    "token must be a JWT",
    'input has no field "y"',
    "input.x must be a number",
    "taken",
    "1 to 8 inputs, not 9",
  ];
  expect(seen.refusals).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

test("a short fuzz of the decoders finds nothing", async () => {
  const cwd = join(OUTPUT, "short-fuzz");
  writeSeeds(cwd);
  const log = await run(
    "sh",
    ["-c", '"$0" -seed=1 -runs=600 -max_len=4096 corpus 2>&1', join(folder, "fuzz")],
    { cwd },
  );
  expect(log).toContain("Done 600 runs");
});
