import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../test/support/scratch-folder.js";

const IMPORTS = [
  ["protocol/a.ts", "../runtime/logger.js", false],
  ["protocol/b.ts", "node:fs", false],
  ["protocol/codec/a.test.ts", "../../runtime/virtual-clock.js", true],
  ["protocol/codec/b.test.ts", "../../runtime/logger.js", false],
  ["client/a.ts", "../protocol/clock.js", true],
  ["client/b.ts", "../runtime/virtual-clock.js", false],
  ["client/a.fixture.ts", "../runtime/virtual-clock.js", true],
  ["client/b.test.ts", "../gameserver/index.js", false],
  ["runtime/a.ts", "../control-plane/settings.js", false],
  ["gameserver/rooms/a.ts", "../../runtime/logger.js", true],
  ["gameserver/rooms/b.ts", "../../control-plane/store/store.js", false],
  ["gameserver/rooms/c.ts", "matchfleet/client", false],
  ["control-plane/store/a.ts", "../../test/support/redis.js", false],
  ["control-plane/store/a.test.ts", "../../test/support/redis.js", true],
  ["control-plane/store/b.test.ts", "../../gameserver/index.js", false],
  ["gateway/a.ts", "../cli/flags.js", false],
  ["cli/a.ts", "../gameserver/index.js", true],
  ["cli/b.ts", "../test/support/redis.js", false],
  ["examples/arena/a.ts", "matchfleet/game", true],
  ["examples/arena/b.ts", "../../protocol/game.js", false],
  ["examples/arena/a.test.ts", "../../gameserver/rooms/room.js", false],
  ["test/a.test.ts", "../control-plane/index.js", true],
] as const;

function refusedFiles(files, rule) {
  const cwd = scratchFolder({ ...files, ".oxlintrc.json": readFileSync(".oxlintrc.json") });
  const env = { ...process.env, OXLINT_TSGOLINT_PATH: resolve("node_modules/.bin/tsgolint") };
  const lint = spawnSync(resolve("node_modules/.bin/oxlint"), ["--type-aware", "-f", "json"], { cwd, env });
  expect(lint.status).toBe(1);
  const found = JSON.parse(lint.stdout.toString()).diagnostics.filter(({ code }) => code.includes(rule));
  return new Set(found.map(({ filename }) => filename));
}

test("the linter refuses imports between parts that may not know each other", () => {
  const files = Object.fromEntries(
    IMPORTS.map(([file, from]) => [file, `export { thing } from "${from}";\n`]),
  );
  const forbidden = IMPORTS.filter(([, , allowed]) => !allowed).map(([file]) => file);
  expect(refusedFiles(files, "no-restricted-imports")).toEqual(new Set(forbidden));
});

test("the linter finds a floating promise, in tests too", () => {
  const code = "async function save() {}\nsave();\n";
  const files = { "runtime/a.ts": code, "runtime/a.test.ts": code };
  expect(refusedFiles(files, "no-floating-promises")).toEqual(new Set(Object.keys(files)));
});
