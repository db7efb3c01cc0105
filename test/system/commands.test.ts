import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { ARENA, Child, freePort, logEntries, Processes } from "../support/processes.js";
import { startRedis } from "../support/redis.js";
import { caller } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

const processes = new Processes();
afterEach(() => processes.stopAll());

const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });
const states = async ({ admin }) =>
  Object.fromEntries((await admin.hosts()).map(({ id, state }) => [id, state]));
const signIn = async (url) => (await caller(url)("POST", "/v1/guests", { body: { name: "Ann" } })).body;

const game = (before = "") => `import { defineGame, t } from "matchfleet/game";
${before}
export default defineGame({
  name: "tiny", stateVersion: 1, tickRate: 20,
  input: { x: t.int(-1, 1) }, view: { dots: t.collection({ x: t.int(0, 9) }) },
  create: () => ({ dots: new Map() }), addSeat() {}, removeSeat() {}, step() {},
});`;

/** Unlike fetch, sends the path and the Host header as they are. */
function statusOf(url, options) {
  return new Promise((resolve, reject) => {
    request(url, options, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end();
  });
}

/** A host's port closes with it, even where nothing reaps an orphan's process id. */
const isListening = (url) =>
  statusOf(url.replace(/^ws/, "http"), {}).then(
    () => true,
    () => false,
  );

describe("bad input", () => {
  test.each([
    [["stats"], {}, /Did you mean status/],
    [["dev", "--hosts", "0"], {}, /--hosts.*from 1 to 64/],
    [["dev"], {}, /there is no game.ts or game.js in/],
    [["dev", ARENA], { MATCHFLEET_PORT: "http" }, /MATCHFLEET_PORT/],
    [
      ["dev", ARENA, "--config", "bad.yaml"],
      {},
      /bad.yaml:2: host.capacty: unknown key; did you mean capacity/,
    ],
    [["host", "empty.js"], {}, /empty.js is not a game/],
    [["host", "broken.ts"], {}, /broken.ts:2:\d+: /],
    [["host", "throws.ts"], {}, /cannot load .*: early, at .*throws.ts:3/],
    [["host", ARENA], { MATCHFLEET_HOST_KEY: "" }, /MATCHFLEET_HOST_KEY is required/],
    [["control-plane"], { MATCHFLEET_GUESTS: "maybe" }, /MATCHFLEET_GUESTS must be true or false/],
    [["control-plane", "--redis", "cache"], {}, /Bad Redis URL/],
    [
      ["control-plane", "--redis", "redis://127.0.0.1:1"],
      { MATCHFLEET_SIGNING_SECRET: "" },
      /--signing-secret/,
    ],
  ])("%j with %j is refused in one line", async (args, env, cause) => {
    const cwd = scratchFolder({
      "bad.yaml": "host:\n  capacty: 1",
      "empty.js": "export {};",
      "broken.ts": "import.meta.url;\nconst = 1;",
      "throws.ts": 'type Erased = 1;\n\nthrow new Error("early");',
    });
    const { code, stderr } = await processes.run(args, { cwd, env });
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringMatching(cause)]);
    expect(code).toBe(2);
  });

  test("the kubectl plugin refuses a bad variable in one line too", async () => {
    const env = { MATCHFLEET_JSON: "maybe" };
    const plugin = new Child(process.execPath, ["dist/cli/kubectl/main.js", "status"], { env });
    expect((await plugin.exited).code).toBe(2);
    expect(plugin.stderr).toBe('error: MATCHFLEET_JSON must be true or false, not "maybe"\n');
  });
});

describe("control-plane and host", () => {
  test("are operated with status, drain and undrain, and stop on SIGTERM", async () => {
    const controlPlane = await processes.controlPlane({ args: ["--config", join(ARENA, "matchfleet.yaml")] });
    const host = await processes.host([controlPlane], { args: ["--id", "one", "--capacity", "7"] });
    await soon(() => states(controlPlane)).toEqual({ one: "ready" });
    const operate = (...args) => processes.run(args, { env: { MATCHFLEET_URL: controlPlane.url } });

    expect((await operate("status")).stdout).toMatch(/one +ready +0 +0 +0\/7 +[0-9a-f]{8}[^]*squad +0/);
    expect(JSON.parse((await operate("drain", "one", "--wait", "--json")).stdout).state).toBe("drained");
    expect((await operate("undrain", "one")).code).toBe(0);
    await soon(() => states(controlPlane)).toEqual({ one: "ready" });
    expect(await operate("drain", "two")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("host_not_found"),
    });
    expect((await operate("status", "--admin-key", "wrong")).code).toBe(4);
    expect((await operate("load", "--players", "1", "--playlist", "nope")).code).toBe(2);
    expect(await processes.run(["dev", ARENA, "--port", new URL(controlPlane.url).port])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("is in use"),
    });

    expect((await host.child.stop()).code).toBe(0);
    expect((await controlPlane.child.stop()).code).toBe(0);
    expect((await operate("status")).code).toBe(3);
    expect((await operate("load")).code).toBe(3);
  });

  test("MATCHFLEET_GUESTS=false means no, and a Service's variable is not a port", async () => {
    const env = { MATCHFLEET_GUESTS: "false", MATCHFLEET_INTERNAL_PORT: "tcp://127.0.0.1:7701" };
    const port = await freePort();
    const child = processes.spawn({
      args: ["control-plane", "--port", `${port}`, "--internal-port", "0"],
      env,
    });
    await child.waitForOutput(/"started"/);
    expect((await signIn(`http://127.0.0.1:${port}`)).code).toBe("guests_disabled");
  });

  test("signing secrets rotate without a restart", async () => {
    const [older, newer] = ["o".repeat(32), "n".repeat(32)];
    const file = join(scratchFolder({ secrets: older }), "secrets");
    const env = { MATCHFLEET_SIGNING_SECRET: "", MATCHFLEET_SIGNING_SECRET_FILE: file };
    const { url, child } = await processes.controlPlane({ env });
    const { token } = await signIn(url);
    const ask = () => statusOf(`${url}/v1/me/room`, { headers: { authorization: `Bearer ${token}` } });
    writeFileSync(file, `${newer}\n${older}`);
    await child.waitForOutput(/signing secrets changed/);
    expect(await ask()).toBe(404);
    writeFileSync(file, newer);
    await soon(() => ask()).toBe(401);
  });

  test.each(["ts", "mjs"])(
    "a .%s game runs from anywhere, and its version follows its code",
    async (extension) => {
      const controlPlane = await processes.controlPlane();
      const versionOf = async (note) => {
        const folder = scratchFolder({
          [`game.${extension}`]: game('import "./rules/load.mjs";'),
          "rules/load.mjs": `import { readFileSync } from "node:fs"; import { word } from "words"; // ${note}
          console.log(word, readFileSync(new URL("./map.txt", import.meta.url), "utf8"));`,
          "rules/map.txt": "dunes",
          "node_modules/words/index.js": 'exports.word = require("node:path").basename(__dirname);',
        });
        const { child } = await processes.host([controlPlane], { game: folder });
        expect(child.stdout).toContain("words dunes");
        return logEntries(child).find(({ event }) => event === "started").version;
      };
      const [first, same, edited] = [await versionOf("a"), await versionOf("a"), await versionOf("b")];
      expect(same).toBe(first);
      expect(edited).not.toBe(first);
    },
  );

  test("a host outlives a stray rejection, and leaves in order after an uncaught exception", async () => {
    const faults = `process.on("SIGUSR2", () => Promise.reject(new Error("stray")));
      process.on("SIGHUP", () => { throw new Error("thrown"); });`;
    const controlPlane = await processes.controlPlane();
    const { child, url } = await processes.host([controlPlane], {
      game: scratchFolder({ "game.ts": game(faults) }),
    });
    child.signal("SIGUSR2");
    await child.waitForOutput(/Error: stray.*game\.ts:2:/);
    expect(await isListening(url)).toBe(true);
    expect((await child.stop("SIGHUP")).code).toBe(1);
    expect(child.stdout).toContain("Shutting down");
  });
});

describe("dev", () => {
  test("replaces a drained host and a killed one, with a single host", async () => {
    const env = { MATCHFLEET_ADMIN_KEY: "" };
    const dev = await processes.dev({ args: ["--hosts", "1"], env });
    const operate = (...args) => processes.run([...args, "--url", dev.url], { env });
    expect((await operate("drain", "host-1", "--wait")).code).toBe(0);
    await dev.child.waitForOutput(/host-1 has stopped/);
    process.kill(dev.hostPids().get("host-2"), "SIGKILL");
    await soon(async () => (await operate("status")).stdout).toMatch(/host-3 +ready/);
  });

  test.each([
    ["SIGINT", 0],
    ["SIGKILL", null],
  ])("leaves no host behind after %s", async (signal, code) => {
    const dev = await processes.dev();
    const urls = (await dev.admin.hosts()).map(({ url }) => url);
    expect(await Promise.all(urls.map(isListening))).toEqual([true, true]);
    expect((await dev.child.stop(signal)).code).toBe(code);
    await soon(() => Promise.all(urls.map(isListening))).toEqual([false, false]);
  });

  test("stops when SIGTERM is sent to npm start alone", async ({ onTestFinished }) => {
    const npm = new Child("npm", ["start", "--", "--port", "0", "--hosts", "1"], { detached: true });
    const [, url] = await npm.waitForOutput(/is running at (\S+)\n/);
    onTestFinished(async () => {
      if (await isListening(url)) process.kill(-npm.pid!, "SIGKILL");
    });
    npm.signal("SIGTERM");
    await soon(() => isListening(url)).toBe(false);
  });

  test("serves the page and nothing beside it, and lets only that page drain", async () => {
    const folder = scratchFolder({
      "game.ts": game(),
      "page/index.html": "<h1>Tiny</h1>",
      "page/main.ts":
        'import * as sdk from "matchfleet/client"; const mark: string = "bundled"; console.log(sdk, mark);',
      "page/.env": "hidden",
    });
    const dev = await processes.dev({ game: folder, args: ["--hosts", "1"] });
    expect(await (await fetch(`${dev.url}/?name=Ann`)).text()).toBe("<h1>Tiny</h1>");
    expect(await (await fetch(`${dev.url}/main.js`)).text()).toContain('mark = "bundled"');
    for (const path of ["/../game.ts", "/%2e%2e%2fgame.ts", "/.env", "/v1/nothing"]) {
      expect(await statusOf(dev.url, { path })).toBe(404);
    }
    const drain = (headers) => statusOf(`${dev.url}/dev/hosts/host-1/drain`, { method: "POST", headers });
    expect(await drain({ origin: "http://other.example" })).toBe(403);
    expect(await drain({ origin: "http://other.example", host: "other.example" })).toBe(403);
    expect((await dev.admin.host("host-1")).drain).toBeNull();
    expect(await drain({ origin: dev.url })).toBe(202);
  });

  test("shows why a game cannot start", async () => {
    const { code, stderr } = await processes.run([
      "dev",
      scratchFolder({ "game.ts": "const = 1;" }),
      "--port",
      "0",
    ]);
    expect(stderr).toMatch(/game\.ts:1:7: /);
    expect(code).toBe(2);
  });

  test("runs on Redis under load from any folder, and says so when Redis is down", async ({
    onTestFinished,
  }) => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const dev = await processes.dev({ args: ["--redis", redis.url] });
    const args = ["load", "--url", dev.url, "--players", "80", "--seconds", "3", "--json"];
    const load = await processes.run(args, { cwd: scratchFolder() });
    expect(JSON.parse(load.stdout)).toMatchObject({ players: 80, disconnects: 0, inputsLost: 0 });

    await redis.stop();
    const refused = await processes.run(["dev", ARENA, "--port", "0", "--redis", redis.url]);
    expect(refused.code).toBe(3);
    expect(refused.stdout).toContain("ECONNREFUSED");
  });
});
