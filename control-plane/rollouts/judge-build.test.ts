import { describe, expect, test } from "vitest";
import { BUILD, hostView } from "../drains/fleet.fixture.js";
import { betterCause, earlierFailures, judgeBuild, withEvidence } from "./judge-build.js";

const STARTED_AT = 1000;
const TRIAL = { version: "v2", startedAt: STARTED_AT, failures: {}, crashes: {}, slowSince: null };

/** Its build is named by the start of its id. */
function host(id, record = {}, status = {}, rooms = 1) {
  const view = hostView(id, rooms, { build: { ...BUILD, version: id.slice(0, 2) } });
  const whole = {
    ...view.heartbeat.status,
    record: { roomSeconds: 0, failedRooms: 0, ...record },
    ...status,
  };
  return { ...view, heartbeat: { linked: true, status: whole } };
}

function evidenceOf(all, { now = STARTED_AT, crashedAt = {} } = {}) {
  const of = (version) => all.filter(({ build }) => build.version === version);
  return { now, all, tried: of("v2"), proven: of("v1"), crashedAt: new Map(Object.entries(crashedAt)) };
}

/** What is made of the last piece of evidence, after all of them. */
function verdictOn(pieces, trial = TRIAL) {
  return judgeBuild(pieces.reduce(withEvidence, trial), pieces.at(-1));
}

describe("failed rooms", () => {
  const failed = (failedRooms, roomSeconds = 100) => ({ failedRooms, roomSeconds, lastFailure: "boom" });

  test.each([
    [0, 0, undefined],
    [0, 1, "A room failed: boom"],
    // One is expected, so 2 + 3 are allowed.
    [100, 5, undefined],
    [100, 6, "6 rooms failed: boom"],
    // Four are expected, so 8 + 6.
    [400, 14, undefined],
    [400, 15, "15 rooms failed: boom"],
  ])("against %i in a hundred times as much play, %i give %s", (usual, count, cause) => {
    const fleet = [host("v1-a", failed(usual, 10_000)), host("v2-a", failed(count))];
    expect(verdictOn([evidenceOf(fleet)])).toBe(cause);
  });

  test("a previous build that reports nothing is taken never to fail", () => {
    expect(verdictOn([evidenceOf([hostView("v1-a"), host("v2-a", failed(1))])])).toBe("A room failed: boom");
  });

  test("they outlast their host", () => {
    const pieces = [[host("v2-a", failed(1))], [host("v2-b")]].map((fleet) => evidenceOf(fleet));
    expect(verdictOn(pieces)).toBe("A room failed.");
  });

  test("those from before the trial do not count", () => {
    const trial = { ...TRIAL, failures: earlierFailures([host("v2-a", failed(2))]) };
    const after = (count) => verdictOn([evidenceOf([host("v2-a", failed(count))])], trial);
    expect([after(2), after(3)]).toEqual([undefined, "A room failed: boom"]);
  });
});

describe("crashes", () => {
  const fleet = ["v1-a", "v2-a", "v2-b"].map((id) => host(id));
  const crashed = (id) => `Host ${id} crashed or stopped answering.`;

  test.each([
    ["of a new host", { "v2-a": STARTED_AT }, crashed("v2-a")],
    ["before the trial", { "v2-a": STARTED_AT - 1 }, undefined],
    ["of an old host", { "v1-a": STARTED_AT }, undefined],
    ["of one of each", { "v1-a": STARTED_AT, "v2-a": STARTED_AT }, undefined],
    ["of more new than old", { "v1-a": STARTED_AT, "v2-a": STARTED_AT, "v2-b": STARTED_AT }, crashed("v2-b")],
  ])("%s", (_, crashedAt, cause) => {
    expect(verdictOn([evidenceOf(fleet, { crashedAt }), evidenceOf(fleet)])).toBe(cause);
  });

  test("the game's error replaces a crash as the cause, and no other", () => {
    const evidence = evidenceOf([host("v2-a", { failedRooms: 1, lastFailure: "hung" })]);
    const better = (cause) => betterCause(cause, withEvidence(TRIAL, evidence), evidence);
    expect([crashed("v2-a"), "Aborted."].map(better)).toEqual(["A room failed: hung", "Aborted."]);
  });
});

describe("step time", () => {
  const at = (afterMs, fleet) => evidenceOf(fleet, { now: STARTED_AT + afterMs });
  const lasting = (fleet, forMs = 5000) => verdictOn([at(0, fleet), at(forMs, fleet)]);
  const pair = (usual, stepMicros, stepPercent = 0) => [
    host("v1-a", { stepMicros: usual }),
    host("v2-a", { stepMicros }, { pace: { stepPercent } }),
  ];

  test.each([
    [100, 400, 0, false],
    [100, 401, 0, true],
    [10, 259, 0, false],
    [10, 260, 0, true],
    [10, 41, 49, false],
    [10, 41, 50, true],
    [10, 40, 100, false],
    [undefined, 9000, 100, false],
  ])("%s µs against %i µs at %i percent of the time: too slow is %s", (usual, micros, percent, isSlow) => {
    const cause = `A room's step takes ${micros} µs, against ${usual} µs on the previous build.`;
    expect(lasting(pair(usual, micros, percent))).toBe(isSlow ? cause : undefined);
  });

  test("it must last five seconds without a break", () => {
    const [slow, quick] = [pair(100, 1000), pair(100, 100)];
    expect(lasting(slow, 4999)).toBeUndefined();
    expect(verdictOn([at(0, slow), at(1000, quick), at(2000, slow), at(6999, slow)])).toBeUndefined();
  });

  test("neither one slow machine of two nor an empty host counts", () => {
    expect(lasting([...pair(100, 1000), host("v2-b", { stepMicros: 100 })])).toBeUndefined();
    expect(
      lasting([host("v1-a", { stepMicros: 100 }), host("v2-a", { stepMicros: 1000 }, {}, 0)]),
    ).toBeUndefined();
  });

  test("a room that outlasts its period counts unless the previous build has one too", () => {
    const slow = (id) => host(id, {}, { slowRooms: ["room"] });
    expect(lasting([host("v1-a"), slow("v2-a")])).toBe("On host v2-a, a room's steps outlast their period.");
    expect(lasting([slow("v1-a"), slow("v2-a")])).toBeUndefined();
  });
});
