import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

function errorsIn(fixture) {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext".split(" ");
  const command = ["node_modules/typescript/bin/tsc", ...flags, fixture];
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  return spawnSync(process.execPath, command, { cwd, encoding: "utf8" }).stdout.match(/error TS.*/g);
}

test("a state's first values do not fix its types, and a state or prediction that misfits is refused", () => {
  expect(errorsIn("protocol/types.fixture.ts")).toEqual([
    expect.stringContaining("Type 'string' is not assignable"),
    expect.stringContaining("Type 'number' is not assignable"),
    expect.stringContaining("x: string"),
  ]);
});

test("nested fields, commands, events and jobs are typed in the hooks, and misfits are refused", () => {
  expect(errorsIn("protocol/commands.fixture.ts")).toEqual([
    expect.stringContaining("Type '{ wave(): void; }' is not assignable"),
    expect.stringContaining("Type 'number' is not assignable to type 'boolean'"),
    expect.stringContaining("Argument of type 'string' is not assignable to parameter of type 'number'"),
    expect.stringContaining("Type 'number' is not assignable to type 'string'"),
  ]);
});
