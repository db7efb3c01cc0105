import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { Matchfleet } from "../../client/index.js";
import { t } from "../../protocol/index.js";
import { eventually } from "../support/eventually.js";
import { ADMIN_KEY, Processes } from "../support/processes.js";
import { caller } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

const processes = new Processes();
afterEach(() => processes.stopAll());

const CONTRACT = {
  name: "counter",
  tickRate: 20,
  input: { go: t.bool() },
  view: { steps: t.int(0, 99_999) },
};
const GAME = `import { defineGame, t } from "matchfleet/game";
interface State {
  steps: number;
}
export default defineGame({
  name: "counter", stateVersion: 1, tickRate: 20, input: { go: t.bool() }, view: { steps: t.int(0, 99_999) },
  create: (): State => ({ steps: 0 }), removeSeat() {},
  addSeat: (_state, seat, { log }) => log.info("seated", { name: seat.name }),
  step(state) {
    state.steps++;
  },
});`;
const CONFIG = "playlists: { solo: { teams: 1, rules: { countdownSeconds: 0 } } }\nhost: { workers: 2 }";

/** Attaches as an editor does, and stops at the line of `source` that counts the steps. */
async function stopInStep(address, source) {
  const [{ webSocketDebuggerUrl }] = await (await fetch(`http://${address}/json/list`)).json();
  expect(webSocketDebuggerUrl).toContain(address);
  const socket = new WebSocket(webSocketDebuggerUrl);
  onTestFinished(() => socket.terminate());
  const heard = [];
  socket.on("message", (text: Buffer) => heard.push(JSON.parse(text.toString())));
  await once(socket, "open");
  const hear = (what, matches) => eventually(what, () => heard.find(matches));
  let lastId = 0;
  const send = (method, params = {}) => socket.send(JSON.stringify({ id: ++lastId, method, params }));
  const call = async (method, params = {}) => {
    send(method, params);
    return (await hear(method, ({ id }) => id === lastId)).result;
  };

  await call("Debugger.enable");
  const { params: script } = await hear("the game is loaded", ({ params }) =>
    params?.url?.includes("matchfleet-dev-"),
  );
  const map = new SourceMap(JSON.parse(atob(script.sourceMapURL.split(",")[1])));
  const wanted = GAME.split("\n").findIndex((line) => line.includes("steps++"));
  const lineNumber = Array.from({ length: script.endLine }).findIndex((_, line) => {
    const { originalSource, originalLine } = map.findEntry(line, 999);
    return originalLine === wanted && new URL(originalSource, script.url).pathname === source;
  });
  const { breakpointId } = await call("Debugger.setBreakpointByUrl", { url: script.url, lineNumber });
  const [frame] = (await hear("it stops", ({ method }) => method === "Debugger.paused")).params.callFrames;
  expect(frame.functionName).toBe("step");
  const { callFrameId } = frame;
  const { result } = await call("Debugger.evaluateOnCallFrame", { callFrameId, expression: "state.steps" });
  await call("Debugger.removeBreakpoint", { breakpointId });
  return { steps: result.value, send };
}

test("under dev --inspect a breakpoint holds the match, the port follows a save, and an exit is recovered", async () => {
  const folder = scratchFolder({ "game.ts": GAME, "matchfleet.yaml": CONFIG });
  const source = join(folder, "game.ts");
  const dev = await processes.dev({ game: folder, args: ["--inspect", "0", "--gateway"] });
  const [, address] = await dev.child.waitForOutput(/Debugger: +(127\.0\.0\.1:\d+)/);
  const fleet = new Matchfleet({ url: dev.url, game: CONTRACT });
  await fleet.signInAsGuest("Ann");
  const room = await fleet.queue("solo");
  await dev.child.waitForOutput(
    new RegExp(`\\[host-1\\] seated .*roomId="${room.id}" tick=\\d+ data={"name":"Ann"}`),
  );

  const first = await stopInStep(address, source);
  // The host's lease, its link and the gateway's relay would each have run out by then.
  const untilMs = performance.now() + 6000;
  await eventually("the time has passed", () => performance.now() > untilMs);
  const asked = await caller(dev.url)("GET", `/v1/admin/rooms/${room.id}/state`, { token: ADMIN_KEY });
  expect([asked.body.code, room.status]).toEqual(["room_paused", "reconnecting"]);
  const next = new Promise((resolve) => room.on("snapshot", () => resolve(room.view.steps)));
  first.send("Debugger.resume");
  expect([1, 2, 3]).toContain((await next) - first.steps);
  expect([room.stats.disconnects, [...dev.hostPids().keys()]]).toEqual([0, ["host-1"]]);

  await stopInStep(address, source);
  writeFileSync(source, `${GAME}\n// Saved while at a breakpoint.`);
  await eventually("the room has moved", () => room.hostId === "host-2");
  expect(room.stats).toMatchObject({ disconnects: 0, rewinds: 0 });

  const last = await stopInStep(address, source);
  last.send("Runtime.evaluate", { expression: "setTimeout(() => process.exit(3))" });
  last.send("Debugger.resume");
  await eventually("the room is restored", () => room.hostId === "host-3");
  expect(room.stats.rewinds).toBe(1);
  await room.leave();
  expect(dev.child.output).not.toMatch(/Debugger listening|Host started|outlast the period/);

  const second = await processes.run(["dev", folder, "--inspect", address.split(":")[1]]);
  expect(second.stderr).toMatch(/--inspect cannot use port \d+: .*in use/);
});
