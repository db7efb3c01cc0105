import { renameSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/scratch-folder.js";
import { buildFilesOf, MAX_LISTED_FILES, versionOf } from "./build-files.js";

const MAPS = ["maps/a.json", "maps/ice/b.json"];
const PROJECT = Object.fromEntries(
  [
    ...MAPS,
    "maps/.DS_Store",
    "src/level one.tmj",
    "src/é.csv",
    "src/play.log",
    "src/.cache/x",
    "src/page/index.html",
    "src/node_modules/x/map.json",
    "src/vendor/units.json",
    "README.md",
  ].map((name) => [name, ""]),
);

function foundBy(source: string, files: Record<string, string> = PROJECT): string[] {
  const folder = scratchFolder({ ...files, "src/game.js": source });
  const [, ...found] = buildFilesOf(join(folder, "src/game.js"), []);
  return found.map((file) => relative(folder, file)).sort((a, b) => (a < b ? -1 : 1));
}

test.each<[string, string[]]>([
  ['new URL("./level one.tmj", import.meta.url)', ["src/level one.tmj"]],
  ["// The team's map\nconst MAP = 'é.csv';", ["src/é.csv"]],
  ["`${__dirname}/é.csv`", ["src/é.csv"]],
  ['join(__dirname, "..", "maps", "a.json")', ["maps/a.json"]],
  ['join(__dirname, "..", "maps", name)', MAPS],
  ["new URL(`../maps/${name}`, import.meta.url)", MAPS],
  ['__dirname + "/../maps/level" + number', MAPS],
  ["new URL(`./${name}.csv`, import.meta.url)", ["src/é.csv"]],
  ['require("./vendor/units")', ["src/vendor/units.json"]],
  ['__dirname; [".", ""]; ".."; "/"; "/proc"; "../src"', []],
  ['__dirname; "play.log"; ".cache/x"; "node_modules/x/map.json"', []],
  ['const screen = "page";', []],
])("%s names %j", (source, files) => {
  expect(foundBy(source)).toEqual(files);
});

test("a loader's own files are followed, round a cycle", () => {
  const files = { "src/a.cjs": 'require("./game"); __dirname + "/a.wasm"', "src/a.wasm": "" };
  expect(foundBy('import "./a.cjs"', files)).toEqual(["src/a.cjs", "src/a.wasm"]);
});

test("compiler settings count with their bases, but not with the files that they list", () => {
  const files = {
    "src/rules.ts": "",
    "src/rules.test.ts": "",
    "tsconfig.json": '{ "extends": ["./a", "./b.json"], "files": ["src/rules.test.ts"] }',
    "a.json": '{ "extends": "./tsconfig.json" }',
    "b.json": "{}",
  };
  expect(foundBy('import "./rules.ts"', files)).toEqual([
    "a.json",
    "b.json",
    "src/rules.ts",
    "tsconfig.json",
  ]);
});

test("folders are listed up to the limit", () => {
  const tiles = Array.from({ length: MAX_LISTED_FILES + 1 }, (_, index) => [`src/tiles/${index}`, ""]);
  expect(foundBy('__dirname + "/tiles"', Object.fromEntries(tiles))).toHaveLength(MAX_LISTED_FILES);
});

test("the version follows a data file's content and name, but not the game's place or its other files", async () => {
  const files = { "game.js": '__dirname + "/maps"', "maps/a.txt": "sand" };
  const versionIn = (folder: string) => {
    const entry = join(folder, "game.js");
    return versionOf(entry, buildFilesOf(entry, []));
  };
  const folder = scratchFolder(files);
  const versions = [await versionIn(folder), await versionIn(scratchFolder({ ...files, "notes.txt": "" }))];
  expect(versions[1]).toBe(versions[0]);
  writeFileSync(join(folder, "maps/a.txt"), "rock");
  versions.push(await versionIn(folder));
  renameSync(join(folder, "maps/a.txt"), join(folder, "maps/b.txt"));
  versions.push(await versionIn(folder));
  expect(new Set(versions).size).toBe(3);
});
