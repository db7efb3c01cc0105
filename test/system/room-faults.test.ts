import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import { specOf } from "../../gameserver/rooms/game.fixture.js";
import { t } from "../../protocol/index.js";
import { JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import { eventually } from "../support/eventually.js";
import { PlainSocket } from "../support/plain-socket.js";
import { logEntries, Processes } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { ScriptedControl } from "../support/scripted-control.js";

/** A room's `fault` attribute says where it goes wrong. */
const GAME = `
import { defineGame, t } from "matchfleet/game";

const spin = () => { for (;;); };
const hoard = new WeakMap();

export default defineGame({
  name: "faulty",
  stateVersion: 1,
  tickRate: 60,
  input: {},
  view: { steps: t.int(0, 1e6), dots: t.collection({ x: t.int(0, 1) }) },
  visibleToTeam: { dots: (state) => (state.fault === "visibility" && state.steps > 5 ? spin() : true) },
  jobs: {
    async work(fault) {
      if (fault === "job") spin();
      if (fault === "timer") setInterval(() => { throw new Error("stray timer"); }, 5);
      if (fault === "rejection") void Promise.reject(new Error("stray promise"));
      return null;
    },
  },
  create({ attributes: { fault } }) {
    return fault === "create" ? spin() : { fault, steps: 0, dots: new Map([[1, { x: 0 }]]) };
  },
  addSeat: (state) => void (state.fault === "addSeat" && spin()),
  removeSeat() {},
  onJob: (state) => void (state.fault === "onJob" && spin()),
  save: (state) => (state.fault === "save" && state.steps > 5 ? spin() : state),
  load: (saved) => (saved.fault === "load" ? spin() : saved),
  step(state, _, { startJob }) {
    if (state.fault === "heap") hoard.set(state, [hoard.get(state), new Array(500_000).fill(1.5)]);
    if (state.fault === "garbage") hoard.set(state, new Array(1_000_000).fill(1.5));
    if (++state.steps !== 5) return;
    if (state.fault === "step") spin();
    if (state.fault === "suspension") {
      console.log("suspending");
      process.kill(process.pid, "SIGSTOP");
      spin();
    }
    startJob("work", state.fault ?? null);
  },
});`;
const game = {
  name: "faulty",
  tickRate: 60,
  input: {},
  view: { steps: t.int(0, 1e6), dots: t.collection({ x: t.int(0, 1) }) },
};

const processes = new Processes();
afterEach(() => processes.stopAll());

const folderWith = (host = "{}") =>
  scratchFolder({
    "game.mjs": GAME,
    "matchfleet.yaml": `host: ${host}\nplaylists: { solo: { teams: 1, teamSize: 1, rules: { countdownSeconds: 0 } } }`,
  });

/** A real host with one healthy room. `open` adds a faulty one, named after its fault. */
async function hostWithNeighbour({ workers = 1, env = {} } = {}) {
  const control = await ScriptedControl.start();
  onTestFinished(() => control.stop());
  const settings = `{ workers: ${workers}, rooms: { hangSeconds: 0.5, createSeconds: 0.5 } }`;
  const host = await processes.host([control], { game: folderWith(settings), env });
  const specFor = (id) =>
    specOf({ id, teams: 1, players: [{ playerId: "ann", name: "ann", team: 0 }], attributes: { fault: id } });
  const open = async (id) => {
    await control.open(specFor(id));
    const player = await PlainSocket.open(host.url, {}, [JSON_SUBPROTOCOL]);
    player.send({ type: "hello", token: await control.token(id, "ann") });
    return player;
  };
  const neighbour = await open("none");
  const expectUnharmed = async () => {
    const { tick } = await neighbour.next(({ type }) => type === "snapshot");
    const seen = Math.max(tick, ...neighbour.received.map((message) => message.tick ?? 0));
    await neighbour.next((message) => message.type === "snapshot" && message.tick > seen + 5);
    expect(control.rooms.get("none")).toMatchObject({ stage: "running" });
  };
  const failure = (id) => eventually(`${id} has failed`, () => control.rooms.get(id)?.result);
  const logged = (id) =>
    eventually(`the log names ${id}`, () => logEntries(host.child).find(({ roomId }) => roomId === id));
  const faults = async (cause) => {
    const text = await (await fetch(`http://127.0.0.1:${host.metricsPort}/metrics`)).text();
    return Number(text.match(new RegExp(`room_faults_total{cause="${cause}"} (\\d+)`))[1]);
  };
  return { control, host, specFor, open, expectUnharmed, failure, logged, faults };
}

test("an endless loop in one of 20 rooms fails that room, one in `create` its ticket, and no other is rewound", async () => {
  const folder = folderWith();
  const plane = await processes.controlPlane({ args: ["--config", join(folder, "matchfleet.yaml")] });
  const host = await processes.host([plane], { game: folder });
  const enter = async (fault) => {
    const client = new Matchfleet({ url: plane.url, game });
    await client.signInAsGuest("Ann");
    return client.queue("solo", { attributes: { fault } });
  };
  const others = await Promise.all(Array.from({ length: 19 }, () => enter("none")));
  const stuck = await enter("step");
  expect(await eventually("it has ended", () => stuck.result)).toMatchObject({ outcome: "failed" });
  await expect(enter("create")).rejects.toMatchObject({ code: "ticket_expired" });
  const ticks = others.map(({ tick }) => tick);
  await eventually("the others step on", () => others.every(({ tick }, index) => tick > ticks[index] + 120));
  expect(others.map(({ result, stats }) => [result, stats.rewinds])).toEqual(others.map(() => [null, 0]));
  expect(logEntries(host.child).filter(({ level }) => level >= 50)).toMatchObject([
    { roomId: stuck.id, err: { message: "The game's code did not return within 1.2 s, and was stopped." } },
    ...Array(3).fill({ msg: "the game failed to start a room" }),
  ]);
  await Promise.all(others.map((room) => room.leave()));
});

test("so does one in any other hook, or at the start of a job", async () => {
  const { control, specFor, open, expectUnharmed, failure, logged, faults } = await hostWithNeighbour();
  for (const hook of ["addSeat", "visibility", "job", "onJob", "save"]) {
    await open(hook);
    expect(await failure(hook)).toMatchObject({
      outcome: "failed",
      reason: expect.stringContaining("0.5 s"),
    });
    await logged(hook);
  }
  control.prepare(specFor("create"));
  expect(await eventually("it is refused", () => control.rooms.get("create")?.refusal)).toMatchObject({
    code: "failed",
  });
  await open("load");
  const checkpoint = await eventually("it has been saved", () => control.checkpoints.get("load"));
  await control.drop("load");
  control.prepare(specFor("load"), checkpoint);
  expect(await eventually("it is refused", () => control.rooms.get("load")?.refusal)).toMatchObject({
    hung: true,
  });
  await expectUnharmed();
  expect(await faults("hang")).toBe(7);
});

test.each([1, 2])(
  "with %i workers, what a room's timer throws fails that room, and a rejection names it",
  async (workers) => {
    const { host, open, expectUnharmed, failure, logged, faults } = await hostWithNeighbour({ workers });
    await Promise.all(["timer", "rejection", "step"].map(open));
    expect(await failure("timer")).toMatchObject({
      outcome: "failed",
      reason: expect.stringContaining("stray timer"),
    });
    expect(await failure("step")).toMatchObject({ outcome: "failed" });
    expect(await logged("rejection")).toMatchObject({ err: { message: "stray promise" } });
    await eventually("the timer has thrown again and again", async () => (await faults("uncaught")) > 10);
    await expectUnharmed();
    expect(logEntries(host.child).filter(({ roomId }) => roomId === "timer")).toHaveLength(2);
  },
);

test("a room that fills the heap is failed before the host runs out, and one that makes more garbage is not", async () => {
  const env = { NODE_OPTIONS: "--max-old-space-size=400 --max-semi-space-size=8" };
  const { control, open, expectUnharmed, failure, faults } = await hostWithNeighbour({ env });
  await open("garbage");
  await open("heap");
  expect(await failure("heap")).toMatchObject({ outcome: "failed", reason: expect.stringContaining("heap") });
  await expectUnharmed();
  expect([await faults("heap"), control.rooms.get("garbage").stage]).toEqual([1, "running"]);
});

test("a room that was in mid-step when its host was suspended is given up for a restore, not failed", async () => {
  const { control, host, open, expectUnharmed, logged, faults } = await hostWithNeighbour();
  await open("suspension");
  await host.child.waitForOutput(/suspending/);
  // The limit is on real time, which no virtual clock can pass for it.
  await sleep(1500);
  process.kill(host.child.pid, "SIGCONT");
  expect(await logged("suspension")).toMatchObject({ msg: expect.stringContaining("will be restored") });
  await eventually("it is gone", () => !control.rooms.has("suspension"));
  await expectUnharmed();
  expect(await faults("hang")).toBe(0);
});

test("under startHost, an uncaught error that is no room's still ends the process", () => {
  const script = `
    import { startHost } from ${JSON.stringify(new URL("../../dist/gameserver/index.js", import.meta.url).href)};
    const game = { name: "idle", stateVersion: 1, tickRate: 1, input: {}, view: {}, create() {}, addSeat() {}, removeSeat() {}, step() {} };
    await startHost({ game, controlPlaneUrls: ["ws://127.0.0.1:1"], credential: "key" });
    setTimeout(() => { throw new Error("the studio's own"); });`;
  const options = { encoding: "utf8", timeout: 60_000 };
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], options);
  expect([status, stderr]).toEqual([1, expect.stringContaining("the studio's own")]);
});
