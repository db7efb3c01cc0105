import { expect, test } from "vitest";
import { scratchFolder } from "../test/support/scratch-folder.js";
import { installCommand } from "./project.mjs";

const packages = {
  "": {},
  "node_modules/a": { version: "1.0.0" },
  "node_modules/b": { version: "1.0.0", optional: true },
};
const finished = { "node_modules/.package-lock.json": "{}" };
const installed = (version) => ({ "node_modules/a/package.json": JSON.stringify({ version }) });

test.each([
  ["a fresh clone", {}, "ci"],
  ["an interrupted install", installed("1.0.0"), "ci"],
  ["a missing package", finished, "install"],
  ["an outdated package", { ...finished, ...installed("0.9.0") }, "install"],
  ["a complete install", { ...finished, ...installed("1.0.0") }, undefined],
])("chooses how to install for %s", (_, files, command) => {
  const root = scratchFolder({ "package-lock.json": JSON.stringify({ packages }), ...files });
  expect(installCommand(root)?.[0]).toBe(command);
});
