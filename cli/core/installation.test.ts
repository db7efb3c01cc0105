import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PUBLIC_MODULE } from "./installation.js";

test("a game with no install of its own is given every export of the package", () => {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  const specifiers = Object.keys(exports).map((path) => path.replace(".", "matchfleet"));
  expect(specifiers.filter((name) => !PUBLIC_MODULE.test(name))).toEqual(["matchfleet/package.json"]);
});
