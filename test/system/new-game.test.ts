import { execFile } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import starter from "../../examples/starter/game.js";
import { launchBrowser, openTab, saveScreenshot } from "../support/browser.js";
import { Child, Processes } from "../support/processes.js";
import { eventually } from "../support/eventually.js";
import { scratchFolder } from "../support/scratch-folder.js";

const processes = new Processes();
afterEach(() => processes.stopAll());

const tool = (name) => resolve("node_modules", ".bin", name);
// What `npm test` sets for its own scripts would point a nested npm at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig))/.test(name)),
);
const runIn = async (cwd, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;

/** MATCHFLEET_TEST_INSTALL=git installs the last commit by its URL, which is slower. */
async function packageToInstall() {
  if (process.env.MATCHFLEET_TEST_INSTALL === "git") return `git+${pathToFileURL(resolve(".")).href}`;
  const folder = scratchFolder();
  const name = await runIn(".", "npm", "pack", "--silent", "--pack-destination", folder);
  return join(folder, name.trim());
}

test(
  "an empty folder gets a game that type-checks, passes its test and plays",
  { timeout: 300_000 },
  async () => {
    const folder = scratchFolder({ "package.json": "{}" });
    await runIn(folder, "npm", "install", "--prefer-offline", "--no-audit", await packageToInstall());
    const matchfleet = join(folder, "node_modules", ".bin", "matchfleet");
    const { written } = JSON.parse(await runIn(folder, matchfleet, "init", "--json"));
    expect(written).toEqual(
      expect.arrayContaining(["game.test.ts", "Dockerfile", ".dockerignore", "values.yaml"]),
    );
    const read = (name) => readFileSync(join(folder, name), "utf8");
    expect((read("game.ts") + read("page/main.ts")).split("\n").length).toBeLessThan(80);
    expect(read("node_modules/matchfleet/helm/matchfleet/Chart.yaml")).toContain("name: matchfleet");
    expect(JSON.parse(read(/\$schema=(\S+)/.exec(read("matchfleet.yaml"))[1]))).toHaveProperty(
      "properties.playlists",
    );

    writeFileSync(join(folder, "server.ts"), 'export { startHost } from "matchfleet/server";');
    const sources = ["game.ts", "game.test.ts", "page/main.ts", "server.ts"];
    const strictly = "--noEmit --strict --skipLibCheck --module preserve --target es2023 --types node".split(
      " ",
    );
    await runIn(folder, tool("tsc"), ...strictly, "--typeRoots", resolve("node_modules/@types"), ...sources);
    expect(await runIn(folder, tool("tsx"), "--test", "game.test.ts")).toMatch(/pass 1\b/);

    const stdin = { contents: 'export * from "matchfleet/client";', resolveDir: folder };
    const { outputFiles } = await build({ stdin, bundle: true, minify: true, format: "esm", write: false });
    expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(27_000);

    const dev = new Child(matchfleet, ["dev", "--port", "0"], { cwd: folder, env });
    onTestFinished(() => dev.stop());
    const [, url] = await dev.waitForOutput(/is running at (\S+)\n/);
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const tabs = await Promise.all([openTab(browser, url), openTab(browser, url)]);
    for (const { page } of tabs) {
      await page.getByText(/^0 : 0 on host-\d$/).waitFor();
    }
    // They start on either side of the coin.
    await tabs[0].page.keyboard.down("ArrowRight");
    await tabs[1].page.keyboard.down("ArrowRight");
    for (const { page } of tabs) await page.getByText(/[1-9] : 0|0 : [1-9]/).waitFor();
    await saveScreenshot(tabs[0].page, "starter");
    expect(tabs.flatMap(({ problems }) => problems)).toEqual([]);
  },
);

test("init overwrites nothing", async () => {
  const cwd = scratchFolder({ Dockerfile: "mine", "page/main.ts": "mine too" });
  const first = await processes.run(["init", "--json"], { cwd });
  expect(JSON.parse(first.stdout).kept).toEqual(["Dockerfile", "page/main.ts"]);
  expect(readFileSync(join(cwd, "Dockerfile"), "utf8")).toBe("mine");
  expect(await processes.run(["init"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("already has a game"),
  });
});

test("a save moves the running match to the new code, and a broken one leaves it running", async () => {
  const folder = scratchFolder();
  cpSync("examples/starter", folder, { recursive: true });
  const source = readFileSync(join(folder, "game.ts"), "utf8");
  const save = (text) => writeFileSync(join(folder, "game.ts"), text);
  const inStep = (code) => source.replace("if (phase !==", `${code}; if (phase !==`);
  // So that the first saves come before the fleet has settled, as they may on a fast machine.
  appendFileSync(join(folder, "matchfleet.yaml"), "fleet: { settleSeconds: 8 }\n");
  const dev = await processes.dev({ game: folder, args: ["--hosts", "1"] });
  const enter = async (name) => {
    const fleet = new Matchfleet({ url: dev.url, game: starter });
    await fleet.signInAsGuest(name);
    return fleet.queue("duel");
  };
  const rooms = await Promise.all([enter("Ann"), enter("Bob")]);
  onTestFinished(() => Promise.allSettled(rooms.map((room) => room.leave())));
  const [room] = rooms;

  save(source.replace("tickRate: 30", "tickRate: 30 30"));
  await dev.child.waitForOutput(/game\.ts:\d+:\d+: Expected[^]*hosts stay on build/);
  save(`throw new Error("at load");\n${source}`);
  await dev.child.waitForOutput(/cannot load .*: at load/);
  save(inStep("state.missing.field = 1"));
  await dev.child.waitForOutput(/held back.*setting 'field'[^]*match stays on the old build/);
  expect([room.hostId, room.status]).toEqual(["host-1", "connected"]);

  save(inStep("state.coinY = 7"));
  await eventually("the new code runs", () => room.view.coinY === 7);
  expect(room.hostId).not.toBe("host-1");
  expect(room.stats).toMatchObject({ disconnects: 0, rewinds: 0 });

  // As a forgotten `stateVersion` does, this breaks only the match that is running.
  save(inStep("state.bag.length").replace(/create: ?\(\) => \(\{/, "$& bag: [],"));
  await dev.child.waitForOutput(/held back.*reading 'length'/);
  const rollout = () => processes.run(["rollout", "--url", dev.url]);
  expect(await rollout()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Rollout halted: .*reading 'length'/),
  });
  await Promise.all(rooms.map((each) => each.leave()));
  await dev.child.waitForOutput(/new matches use build/, 60_000);
  expect(await rollout()).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Rollout complete/) });
});
