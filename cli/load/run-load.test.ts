import { beforeEach, expect, test } from "vitest";
import { assignment, game, problem, ScriptedFleet } from "../../client/scripted-fleet.fixture.js";
import { every, sleep } from "../../protocol/clock.js";
import { formatLoadProgress, formatLoadReport } from "./report.js";
import { runLoad } from "./run-load.js";
import { Durations } from "./stats.js";

let fleet, applying;
const live = () => fleet.sockets.filter((socket) => socket.seated && !socket.closed);

/** Hosts that seat everyone in pairs and apply each input at once; host `b` takes 180 ms to answer. */
beforeEach(() => {
  fleet = new ScriptedFleet();
  applying = true;
  let tickets = 0;
  let tick = 0;
  let seed = 1;
  fleet.environment.random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  fleet.routes["POST /v1/tickets"] = () => {
    return { body: { id: "t", status: "matched", assignment: assignment("a", `r${tickets++ >> 1}`).body } };
  };
  fleet.onSocket = (socket) => {
    socket.onMessage = (kind) => kind === "leave" && fleet.clock.after(1, () => socket.drop());
    fleet.clock.after(socket.url === "ws://b" ? 180 : 0, () => {
      socket.open().welcome({ tick }).seated = true;
    });
  };
  every(fleet.clock, 100, () => {
    tick += 2;
    for (const socket of live()) {
      if (applying) socket.applied = socket.lastSeq;
      socket.snapshot({ tick, ack: socket.applied });
    }
  });
});

async function load(options = {}, withinMs = 10_000) {
  const running = runLoad(
    { url: "http://fleet", game, players: 4, seconds: 3, ...options },
    fleet.environment,
  );
  const outcome = running.catch((error) => error);
  await fleet.clock.advance(withinMs);
  return outcome;
}

test("it plays, measures a move, reports progress and leaves", async () => {
  fleet.clock.after(1010, () => {
    for (const socket of live()) socket.say({ type: "redirect", url: "ws://b", token: "t", reason: "moved" });
  });
  const lines = [];
  const report = await load({ onProgress: (progress) => lines.push(formatLoadProgress(progress)) });
  expect(report).toMatchObject({
    players: 4,
    seconds: 3,
    disconnects: 0,
    inputsLost: 0,
    moves: 4,
    pauseMs: { p50: 190, p90: 190, p99: 190, max: 190 },
    snapshotGapMs: { p50: 100, max: 190 },
    matchesFinished: 0,
    matchesLost: 0,
  });
  expect(lines).toContain("2 s: 4/4 playing, 4 moves, 0 disconnects, 0 inputs lost, 0 errors");
  expect(formatLoadReport(report)).toContain("Pause in a move  p50 190 ms");
  expect(fleet.sockets.slice(4).map((socket) => socket.left)).toEqual([true, true, true, true]);
  expect(new Set(fleet.sockets.flatMap((socket) => socket.inputs.map(({ x }) => x))).size).toBe(3);
});

test("it counts each match once, and queues again after it", async () => {
  fleet.clock.after(1000, () => {
    const [a, b, c, d] = live();
    for (const socket of [a, b]) socket.say({ type: "ended", outcome: "finished", winner: 0, data: null });
    c.say({ type: "ended", outcome: "voided", winner: null, data: null });
    d.refuse("room_closed");
  });
  const report = await load();
  expect(report).toMatchObject({ matchesFinished: 1, matchesLost: 1, errors: { room_closed: 1 } });
  expect(fleet.callsTo("POST /v1/tickets")).toHaveLength(8);
});

test("inputs that are still unapplied at the end are lost", async () => {
  fleet.clock.after(1000, () => (applying = false));
  expect((await load()).inputsLost).toBe(4 * 16);
});

test("sign-ins are bounded", async () => {
  const answer = fleet.routes["POST /v1/guests"];
  fleet.routes["POST /v1/guests"] = () => sleep(fleet.clock, 100).then(answer);
  let early;
  fleet.clock.after(50, () => (early = fleet.calls.length));
  expect((await load({ players: 40, seconds: 0.2 }, 2000)).players).toBe(40);
  expect(early).toBe(16);
});

test("an abort ends the run with a report", async () => {
  const abort = new AbortController();
  fleet.clock.after(1050, () => abort.abort());
  expect(await load({ seconds: 600, signal: abort.signal })).toMatchObject({ players: 4, seconds: 1 });
  expect(live()).toEqual([]);
});

test("a fleet that cannot be played rejects with the cause", async () => {
  fleet.routes["POST /v1/tickets"] = () => problem(404, "unknown_playlist");
  expect(await load()).toMatchObject({ code: "unknown_playlist" });
  fleet.routes = {};
  expect(await load({}, 20_000)).toMatchObject({ code: "network" });
  expect((await load({ players: 0 }, 0)).message).toContain("players must be a whole number");
});

test("percentiles are by nearest rank", () => {
  const durations = new Durations();
  expect(durations.percentiles()).toEqual({ p50: 0, p90: 0, p99: 0, max: 0 });
  for (let ms = 1; ms <= 99; ms++) durations.add(ms - 0.5);
  durations.add(60_000);
  expect(durations.percentiles()).toEqual({ p50: 50, p90: 90, p99: 99, max: 60_000 });
});
