import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test("a state's first values do not fix its types, and a state or prediction that misfits is refused", () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext".split(" ");
  const command = ["node_modules/typescript/bin/tsc", ...flags, "protocol/types.fixture.ts"];
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  const { stdout } = spawnSync(process.execPath, command, { cwd, encoding: "utf8" });
  expect(stdout.match(/error TS.*/g)).toEqual([
    expect.stringContaining("Type 'string' is not assignable"),
    expect.stringContaining("Type 'number' is not assignable"),
    expect.stringContaining("x: string"),
  ]);
});
