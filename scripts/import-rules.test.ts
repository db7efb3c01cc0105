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
  ["runtime/a.ts", "../control-plane/core/settings.js", false],
  ["gameserver/rooms/a.ts", "../../runtime/logger.js", true],
  ["gameserver/rooms/b.ts", "../../control-plane/store/store.js", false],
  ["gameserver/rooms/c.ts", "matchfleet/client", false],
  ["control-plane/store/a.ts", "../../test/support/redis.js", false],
  ["control-plane/store/a.test.ts", "../../test/support/redis.js", true],
  ["control-plane/store/b.test.ts", "../../gameserver/index.js", false],
  ["gateway/a.ts", "../cli/core/flags.js", false],
  ["cli/a.ts", "../gameserver/index.js", true],
  ["cli/b.ts", "../test/support/redis.js", false],
  ["examples/arena/a.ts", "matchfleet/game", true],
  ["examples/arena/b.ts", "../../protocol/game.js", false],
  ["examples/arena/a.test.ts", "../../gameserver/rooms/room.js", false],
  ["control-plane/rooms/a.ts", "../tickets/ticket.js", true],
  ["control-plane/tickets/a.ts", "../rooms/room.js", false],
  ["control-plane/api/a.ts", "../replica.js", false],
  ["control-plane/unlisted/a.ts", "../store/store.js", false],
  ["protocol/index.ts", "./frames/frame-mode.js", true],
  ["protocol/c.ts", "./codec/bits.js", false],
  ["test/a.test.ts", "../control-plane/index.js", true],
] as const;

const CONFIGURATION = [".oxlintrc.json", "scripts/lint/layers.mjs"];

function refusedFiles(files, rule) {
  const cwd = scratchFolder({
    ...files,
    ...Object.fromEntries(CONFIGURATION.map((file) => [file, readFileSync(file)])),
  });
  const env = { ...process.env, OXLINT_TSGOLINT_PATH: resolve("node_modules/.bin/tsgolint") };
  const lint = spawnSync(resolve("node_modules/.bin/oxlint"), ["--type-aware", "-f", "json"], { cwd, env });
  expect(lint.status).toBe(1);
  const found = JSON.parse(lint.stdout.toString()).diagnostics.filter(({ code }) => code.includes(rule));
  return new Set(found.map(({ filename }) => filename));
}

test("the linter refuses imports that point up, between parts or between their folders", () => {
  const files = Object.fromEntries(
    IMPORTS.map(([file, from]) => [file, `export { thing } from "${from}";\n`]),
  );
  const forbidden = IMPORTS.filter(([, , allowed]) => !allowed).map(([file]) => file);
  expect(refusedFiles(files, "direction")).toEqual(new Set(forbidden));
});

test("the linter refuses a circle of files, even one of types", () => {
  const files = {
    "runtime/a.ts": 'import type { B } from "./b.js";\nexport type A = B[];\n',
    "runtime/b.ts": 'import type { A } from "./a.js";\nexport type B = { a: A };\n',
  };
  expect(refusedFiles(files, "no-cycle")).toEqual(new Set(Object.keys(files)));
});

test("the linter finds a floating promise, in tests too", () => {
  const code = "async function save() {}\nsave();\n";
  const files = { "runtime/a.ts": code, "runtime/a.test.ts": code };
  expect(refusedFiles(files, "no-floating-promises")).toEqual(new Set(Object.keys(files)));
});
