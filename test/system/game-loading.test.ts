import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { CHECKOUT, logEntries, Processes, type Child } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { ScriptedControl } from "../support/scripted-control.js";

// A game resolves its imports through the installation, so these tests use the real one.
const processes = new Processes(CHECKOUT);
afterEach(() => processes.stopAll());

const run = promisify(execFile);

async function scriptedControl() {
  const control = await ScriptedControl.start();
  onTestFinished(() => control.stop());
  return control;
}

/** A game that prints `facts` as it loads. It writes to the descriptor, which a thread does at once. */
const game = (head: string, facts: string) => `import { writeSync } from "node:fs";
import { defineGame, t } from "matchfleet/game";
${head}
writeSync(1, "facts " + JSON.stringify(${facts}) + "\\n");
export default defineGame({
  name: "tiny", stateVersion: 1, tickRate: 20, input: { go: t.bool() }, view: { n: t.int(0, 9) },
  create: () => ({ n: 0 }), addSeat() {}, removeSeat() {}, step() {},
});`;
const factsIn = (output: string) =>
  Array.from(output.matchAll(/facts (.*)\n/g), ([, json]) => JSON.parse(json!));
const versionOf = (host: Child) => logEntries(host).find(({ event }) => event === "started")!.version;

/** Exports `nine()`. */
const WASM = Buffer.from("0061736d010000000105016000017f03020100070801046e696e6500000a0601040041090b", "hex");
const VENDORED = {
  "vendor/physics.wasm": WASM,
  "vendor/physics.cjs": `const { readFileSync } = require("fs");
    const compiled = new WebAssembly.Module(readFileSync(\`\${__dirname}/physics.wasm\`));
    module.exports = { nine: new WebAssembly.Instance(compiled).exports.nine, ...require("./" + "units") };`,
  "vendor/units.js": "with (Math) exports.half = sqrt(0.25);",
  "vendor/package.json": "{}",
  "node_modules/umd/package.json": "{}",
  "node_modules/umd/index.js": `((make) => (module.exports = make()))(() => ({ Body: { mass: 3 } }));`,
};

const TYPESCRIPT = {
  files: {
    ...VENDORED,
    "package.json": '{ "type": "module", "imports": { "#speed": "./rules/speed.ts" } }',
    "tsconfig.json":
      '{ "extends": "./settings.json", /* the aliases */ "compilerOptions": { "paths": { "@rules/*": ["./rules/*"] } } }',
    "settings.json":
      '{ "compilerOptions": { "experimentalDecorators": true, "useDefineForClassFields": false } }',
    "game.ts": game(
      `import { Worker } from "node:worker_threads";
      import { once } from "node:events";
      import { createRequire } from "node:module";
      import whole, { Body } from "umd";
      import compiled, { named } from "transpiled";
      import "polyfill";
      import { sawPolyfill } from "modern";
      import { ship } from "@rules/ship";
      import { speed } from "#speed";
      import physics from "./vendor/physics.cjs";
      import older from "./rules/older.cjs";
      import plain from "./rules/plain.json";
      import typed from "./rules/typed.json" with { type: "json" };
      const require = createRequire(import.meta.url);
      const [route] = await once(new Worker(new URL("./rules/route.mjs", import.meta.url)), "message");`,
      `{ ship, route, wasm: physics.nine(), half: physics.half, umd: [Body.mass, whole.Body === Body],
        transpiled: [compiled.default, named], sawPolyfill, json: [plain, typed],
        oneCopy: [older.speed === speed, require("./vendor/physics.cjs") === physics] }`,
    ),
    "rules/ship.ts": `export { Hull } from "./speed";
      const decorated: string[] = [];
      const sync = (_prototype: object, key: string) => void decorated.push(key);
      class Ship { @sync hull?: number; }
      const { readFileSync } = require("node:fs");
      const { dirname } = import.meta;
      const places = [new URL("map.txt", import.meta.url), __dirname + "/map.txt", dirname + "/map.txt",
        new URL(import.meta.resolve("./map.txt")), require.resolve("./map.txt")];
      export const ship = { decorated, fields: Object.keys(new Ship()),
        maps: places.map((place) => readFileSync(place, "utf8")).join(""), required: require("umd").Body.mass };`,
    "rules/speed.ts": "export type Hull = number; export const speed: object = {};",
    "rules/older.cjs": 'exports.speed = require("./speed").speed;',
    "rules/map.txt": "m",
    "rules/plain.json": "1",
    "rules/typed.json": "2",
    "rules/route.mjs": 'import { parentPort } from "node:worker_threads"; parentPort.postMessage("north");',
    "node_modules/transpiled/package.json": "{}",
    "node_modules/transpiled/index.js":
      'exports.__esModule = true; exports.default = "d"; exports.named = "n";',
    "node_modules/polyfill/package.json": "{}",
    "node_modules/polyfill/index.js": "module.exports = globalThis.polyfilled = true;",
    "node_modules/modern/package.json": '{ "type": "module", "exports": "./index.js" }',
    "node_modules/modern/index.js": "export const sawPolyfill = globalThis.polyfilled;",
  },
  facts: {
    ship: { decorated: ["hull"], fields: [], maps: "mmmmm", required: 3 },
    route: "north",
    wasm: 9,
    half: 0.5,
    umd: [3, true],
    transpiled: ["d", "n"],
    sawPolyfill: true,
    json: [1, 2],
    oneCopy: [true, true],
  },
};

const PLAIN_JAVASCRIPT = {
  files: {
    ...VENDORED,
    "package.json": '{ "type": "module" }',
    "game.js": game(
      `import { readdirSync } from "node:fs";
      import { modes } from "./registry.js";
      import physics from "./vendor/physics.cjs";
      for (const name of readdirSync(new URL("./modes", import.meta.url))) {
        const path = ["./modes", name].join("/");
        await import(path);
      }`,
      "{ modes, wasm: physics.nine() }",
    ),
    "registry.js": "export const modes = [];",
    "modes/duel.js":
      'import { t } from "matchfleet/game"; import { modes } from "../registry.js"; modes.push(t.bool().kind);',
  },
  facts: { modes: ["bool"], wasm: 9 },
};

const JAVASCRIPT_FOR_A_BUNDLER = {
  files: {
    ...VENDORED,
    "game.js": game(
      'import { Body } from "umd"; import level from "./level.json"; import { speed } from "./speed";',
      "[Body.mass, level, speed]",
    ),
    "level.json": "4",
    "speed.js": "export const speed = 5;",
  },
  facts: [3, 4, 5],
};

test.each([
  ["TypeScript", TYPESCRIPT],
  ["plain JavaScript", PLAIN_JAVASCRIPT],
  ["JavaScript written for a bundler", JAVASCRIPT_FOR_A_BUNDLER],
])(
  "%s loads alike, as one version, in dev, a host, its workers and the image",
  async (_, { files, facts }) => {
    const folder = scratchFolder({ ...files, "threads.yaml": "host: { workers: 2 }" });
    const args = ["--config", join(folder, "threads.yaml")];
    const host = await processes.host([await scriptedControl()], { game: folder, args });
    expect(factsIn(host.child.stdout)).toEqual([facts, facts, facts]);

    const built = scratchFolder();
    await run(process.execPath, ["scripts/bundle-game.mjs", folder, built]);
    const image = await processes.host([await scriptedControl()], { game: built });
    expect(factsIn(image.child.stdout)).toEqual([facts]);

    const dev = await processes.dev({ game: folder, args: ["--hosts", "1"] });
    expect(factsIn(dev.child.stdout)).toEqual([facts]);
    const [{ version }] = await dev.admin.hosts();
    expect([versionOf(host.child), versionOf(image.child)]).toEqual([version, version]);
  },
);

test("a CommonJS TypeScript project gives its tests and a host the same game", async () => {
  const folder = scratchFolder({
    ...VENDORED,
    "package.json": '{ "type": "commonjs" }',
    "tsconfig.json": '{ "compilerOptions": { "module": "commonjs", "paths": { "~/*": ["./vendor/*"] } } }',
    "game.ts": game(
      'import { Body } from "umd"; import { nine } from "~/physics.cjs"; import paths = require("node:path");',
      "[Body.mass, nine(), paths.basename(__filename)]",
    ),
  });
  symlinkSync(resolve("."), join(folder, "node_modules", "matchfleet"));
  const { stdout } = await run(resolve("node_modules/.bin/tsx"), ["game.ts"], { cwd: folder });
  const { child } = await processes.host([await scriptedControl()], { game: folder });
  expect(factsIn(stdout + child.stdout)).toEqual([
    [3, 9, "game.ts"],
    [3, 9, "game.ts"],
  ]);
});

test("a host names compiler settings that it cannot find, and the cure for a computed import", async () => {
  const folder = scratchFolder({
    "tsconfig.json": '{ "extends": "@studio/settings" }',
    "game.ts": game("", "0"),
  });
  const { child } = await processes.host([await scriptedControl()], { game: folder });
  expect(child.stdout).toMatch(/tsconfig.json:1:\d+: Cannot find .*@studio\/settings.*compiled without it/);

  const cwd = scratchFolder({ "game.ts": game('await import(String("./mode.mjs"));', "0"), "mode.mjs": "" });
  const args = ["host", "--control-plane", (await scriptedControl()).internalUrl];
  expect((await processes.run(args, { cwd })).stderr).toContain("import(import.meta.resolve(path))");
});

test("dev rolls the hosts for a map, a new map and compiler settings, but not for ever for what the game writes", async () => {
  const folder = scratchFolder({
    "tsconfig.json": '{ "compilerOptions": { "useDefineForClassFields": false } }',
    "maps/dunes.txt": "sand",
    "starts.txt": "",
    "game.ts": game(
      `import { appendFileSync, readdirSync, readFileSync } from "node:fs";
      class Ship { hull?: number; }
      appendFileSync(new URL("starts.txt", import.meta.url), ".");
      const read = (name: string) => readFileSync(new URL(\`./maps/\${name}\`, import.meta.url), "utf8");`,
      '[...readdirSync(__dirname + "/maps").map(read), ...Object.keys(new Ship())].join()',
    ),
  });
  const { child } = await processes.dev({ game: folder, args: ["--hosts", "1"] });
  await child.waitForOutput(/starts\.txt keeps changing/);
  for (const [file, text, facts] of [
    ["maps/dunes.txt", "rock", "rock"],
    ["maps/lake.txt", "ice", "rock,ice"],
    ["tsconfig.json", "{}", "rock,ice,hull"],
  ] as const) {
    writeFileSync(join(folder, file), text);
    await child.waitForOutput(new RegExp(`facts "${facts}"`));
  }
  expect(child.stdout.match(/keeps changing/g)).toHaveLength(1);
});

test("dev replaces a host from the last JavaScript that loaded, while a broken save is on disk", async () => {
  const folder = scratchFolder({
    "game.mjs": game('import { speed } from "./rules.mjs";', "speed"),
    "rules.mjs": "export const speed = 1;",
  });
  const dev = await processes.dev({ game: folder, args: ["--hosts", "1"] });
  writeFileSync(join(folder, "rules.mjs"), "export const speed = ;");
  await dev.child.waitForOutput(/rules\.mjs:1:\d+: [^]*hosts stay on build/);
  await dev.admin.drain("host-1");
  await eventually("a second host loads", () => factsIn(dev.child.stdout).length === 2);
  writeFileSync(join(folder, "rules.mjs"), "export const speed = 2;");
  await dev.child.waitForOutput(/facts 2/);
  expect(factsIn(dev.child.stdout)).toEqual([1, 1, 2]);
});
