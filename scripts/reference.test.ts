import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../cli/program.js";
import { REFERENCE_PAGES, renderPage } from "./reference.js";

test.each(REFERENCE_PAGES)("%s is current; if not, run npm run generate", async (file) => {
  expect(readFileSync(file, "utf8")).toBe(await renderPage(file));
});

test("every command has its table of flags", () => {
  const page = readFileSync("docs/commands.md", "utf8");
  for (const command of createProgram().commands)
    expect(page).toMatch(new RegExp(`<!-- generated: ${command.name()}(:\\w+)? -->`));
});
