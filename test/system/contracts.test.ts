import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import { udp } from "../../client/udp/index.js";
import starter from "../../examples/starter/game.js";
import { viewVersionOf } from "../../protocol/codec/index.js";
import { JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import { launchBrowser, openTab } from "../support/browser.js";
import { eventually } from "../support/eventually.js";
import { PlainSocket } from "../support/plain-socket.js";
import { Processes } from "../support/processes.js";
import { findDuel } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

const processes = new Processes();
afterEach(() => processes.stopAll());

const read = (name) => readFileSync(join("examples/starter", name), "utf8");
const edited = (text, ...edits) =>
  edits.reduce((result, [from, to]) => {
    if (!result.includes(from)) throw new Error(`The starter no longer has ${from}`);
    return result.replace(from, to);
  }, text);

/** Build 2 puts a view field and a button ahead of the old ones, and adds a command. */
const GAME_2 = edited(
  read("game.ts"),
  ["input: { x:", "input: { horn: t.press(), x:"],
  ["view: {", "view: {\n honks: t.int(0, 999),"],
  ["create: () => ({", "commands: { tip: { coins: t.int(1, 3) } },\n create: () => ({\n honks: 0,"],
  ["runner.x = onField", "state.honks += Number(input.horn);\n runner.x = onField"],
  [
    "  bot(state",
    "onCommand: { tip: (state, seat, { coins }) => (state.runners.get(seat.id)!.coins += coins) },\n bot(state",
  ],
);
const UPGRADE = ["stateVersion: 1,", "stateVersion: 2,\n upgrade: (saved) => ({ ...saved, honks: 0 }),"];
/** Both pages show where their runner is, and can queue again without a reload. */
const PAGE_1 = `
  import { Matchfleet } from "matchfleet/client";
  import game from "../game.js";
  const fleet = new Matchfleet({ url: location.origin, game });
  await fleet.signInAsGuest("Player");
  const button = (name, onclick) => document.body.append(Object.assign(document.createElement("button"), { textContent: name, onclick }));
  async function play() {
    await window.room?.leave();
    const room = (window.room = await fleet.queue("duel"));
    room.on("snapshot", () => (document.querySelector("p").textContent = JSON.stringify({ ...room.view, runners: [...room.view.runners.values()] })));
  }
  button("Play", play);
  onkeydown = ({ key }) => room.setInput({ y: key === "ArrowDown" ? 1 : -1 });
`;
const PAGE_2 = `${PAGE_1}
  button("Horn", () => room.setInput({ horn: true }));
  button("Tip", async () => (document.querySelector("h1").textContent = "Coins: " + (await room.call("tip", { coins: 2 }))));
`;

function starterFolder(files = {}) {
  const folder = scratchFolder();
  cpSync("examples/starter", folder, { recursive: true });
  const save = (changed) =>
    Object.entries(changed).forEach(([name, text]) => writeFileSync(join(folder, name), text));
  save(files);
  return { folder, save };
}

test("in Chromium, a page of build 1 plays on through a save of build 2, and then meets its page in a new match", async () => {
  const { folder, save } = starterFolder({
    "page/main.ts": PAGE_1,
    "matchfleet.yaml": "playlists: { duel: { botFillSeconds: 600, rules: { countdownSeconds: 0 } } }",
  });
  const [dev, browser] = await Promise.all([
    processes.dev({ game: folder, args: ["--hosts", "1"] }),
    launchBrowser(),
  ]);
  onTestFinished(() => browser.close());
  const click = ({ page }, name) => page.getByRole("button", { name }).click();
  const playOn = ({ page }, hostId) =>
    page.waitForFunction(`window.room?.hostId === "${hostId}" && room.status === "connected"`);
  async function walk(walker, key, y, watcher) {
    const seat = await walker.page.evaluate("room.seat");
    await walker.page.keyboard.press(key);
    for (const { page } of [walker, watcher])
      await page.waitForFunction(`room.view.runners.get(${seat}).y === ${y}`);
  }

  const [old, other] = await Promise.all([openTab(browser, dev.url), openTab(browser, dev.url)]);
  await Promise.all([old, other].map((tab) => click(tab, "Play").then(() => playOn(tab, "host-1"))));
  await walk(old, "ArrowDown", 100, other);
  const firstRoom = await old.page.evaluate("room.id");

  save({ "game.ts": GAME_2, "page/main.ts": PAGE_2 });
  await playOn(old, "host-2");
  await dev.child.waitForOutput(/had no state\.honks.*raise stateVersion/);
  await walk(old, "ArrowUp", 0, other);
  expect(await old.page.evaluate("({ id: room.id, ...room.stats })")).toMatchObject({
    id: firstRoom,
    moves: 1,
    disconnects: 0,
    rewinds: 0,
    inputsLost: 0,
  });

  await other.page.evaluate("room.leave()");
  const fresh = await openTab(browser, dev.url);
  await Promise.all([old, fresh].map((tab) => click(tab, "Play")));
  await playOn(fresh, "host-2");
  const secondRoom = await fresh.page.evaluate("room.id");
  expect(secondRoom).not.toBe(firstRoom);
  await old.page.waitForFunction(`room.id === ${JSON.stringify(secondRoom)}`);
  await walk(old, "ArrowDown", 100, fresh);
  await walk(fresh, "ArrowUp", 0, old);
  await click(fresh, "Horn");
  await fresh.page.getByText('"honks":1').waitFor();
  await click(fresh, "Tip");
  await fresh.page.getByText("Coins: 2").waitFor();
  await old.page.getByText('"coins":2').waitFor();
  expect(await old.page.locator("p").textContent()).not.toContain("honks");
  await expect
    .poll(async () => (await dev.admin.contracts()).map(({ players }) => players), { timeout: 10_000 })
    .toEqual([1, 1]);
  expect([old, other, fresh].flatMap(({ problems }) => problems)).toEqual([]);
});

test("a UDP client, and a JSON client that names no contract, play on through a deploy to a host with workers", async () => {
  const { folder } = starterFolder({
    "game.ts": edited(GAME_2, UPGRADE),
    "matchfleet.yaml": "host: { workers: 2 }",
  });
  const config = join(scratchFolder({ "plane.yaml": "rollout: { steps: [] }" }), "plane.yaml");
  const plane = await processes.controlPlane({ args: ["--config", config] });
  const first = await processes.host([plane], { game: "examples/starter" });
  const client = new Matchfleet({ url: plane.url, game: starter, transport: udp() });
  await client.signInAsGuest("Ann");
  const [room, assignment] = await Promise.all([client.queue("duel"), findDuel("Bob", plane.url)]);
  const before = await PlainSocket.enter(assignment);
  await before.nextOf("snapshot");

  const second = await processes.host([plane], { game: folder });
  await eventually("it is ready", async () => (await plane.admin.host(second.id))?.state === "ready");
  await plane.admin.drain(first.id);
  const { url, token } = await before.nextOf("redirect");
  const json = await PlainSocket.open(url, {}, [JSON_SUBPROTOCOL]);
  json.send({ type: "hello", token });
  const { seat } = await json.nextOf("welcome");
  await eventually(
    "play has begun there",
    () => room.hostId === second.id && room.roster.phase === "playing",
  );

  room.setInput({ y: 1 });
  json.send({ type: "input", seq: 1, input: { y: -1 } });
  await eventually(
    "both have moved",
    () => room.view.runners.get(room.seat).y === 100 && room.view.runners.get(seat).y < 50,
  );
  const { state } = await json.next(({ state: view }) => view?.runners[room.seat].y === 100);
  expect(Object.keys(state)).toEqual(Object.keys(starter.view));
  expect(room.stats).toMatchObject({ moves: 1, disconnects: 0 });
  const status = async () => (await processes.run(["status", "--url", plane.url])).stdout;
  await expect
    .poll(status, { timeout: 20_000 })
    .toMatch(new RegExp(`${viewVersionOf(starter)} +1 +active +2 +1 +1\n`));
  await room.leave();
});

test("contract export, check, add and retire", async () => {
  const { folder: cwd, save } = starterFolder({ "game.ts": `console.log("loading");\n${read("game.ts")}` });
  const run = (...args) => processes.run(["contract", ...args], { cwd });
  const id = viewVersionOf(starter);
  const { stdout } = await run("export");
  expect(JSON.parse(stdout)).toMatchObject({ format: 1, viewVersion: id, input: starter.input });
  // As PowerShell's > writes it.
  save({
    "1.json": Buffer.from(`\ufeff${stdout.replaceAll("\n", "\r\n")}`, "utf16le"),
    "cut.json": stdout.slice(0, 99),
  });
  save({
    "safe.ts": GAME_2,
    "lossy.ts": edited(read("game.ts"), ["coins: t.int(0, 100)", "coins: t.int(0, 999)"]),
    "breaking.ts": edited(read("game.ts"), ["coinX: position", "coinX: t.float()"]),
  });
  const outcome = (code, text, stream = "stdout") => ({ code, [stream]: expect.stringMatching(text) });
  expect(await run("check", "1.json", "--game", "safe.ts")).toMatchObject(
    outcome(0, /: safe\n +safe +input.horn +added/),
  );
  expect(await run("check", "1.json", "--game", "lossy.ts")).toMatchObject(
    outcome(6, /lossy +view.runners\[].coins .*clamped/),
  );
  expect(await run("check", "1.json", "--game", "lossy.ts", "--allow-lossy", "--json")).toMatchObject(
    outcome(0, /"verdict": "lossy"/),
  );
  expect(await run("check", "cut.json")).toMatchObject(outcome(2, /cut.json is not JSON/, "stderr"));
  expect(await run("check")).toMatchObject(outcome(2, /file, or --url/, "stderr"));

  const plane = await processes.controlPlane();
  const host = await processes.host([plane], { game: join(cwd, "safe.ts") });
  await eventually("it is ready", async () => (await plane.admin.host(host.id))?.state === "ready");
  const onFleet = (...args) => run(...args, "--url", plane.url);
  expect(await onFleet("add", "1.json")).toMatchObject(outcome(0, id));
  expect(await onFleet("check", "--game", "breaking.ts")).toMatchObject(
    outcome(1, `Clients of ${id} .0 playing.: breaking\n +breaking +view.coinX +t.fixed became t.float`),
  );
  expect(await onFleet("retire", id)).toMatchObject(outcome(0, "is retired"));
  expect(await onFleet("check", "--game", "safe.ts")).toMatchObject(
    outcome(0, /^Clients of \w+ .0 playing.: safe, nothing has changed\n$/),
  );
  expect(await onFleet("retire", "0".repeat(16))).toMatchObject(outcome(1, /has no contract/, "stderr"));
});
