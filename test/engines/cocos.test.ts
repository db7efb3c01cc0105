import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("the Cocos sample compiles against the engine's own types", () => {
  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", "sdks/cocos"], { encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
