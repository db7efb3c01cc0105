import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { chartFiles, RENDERED, renderedFiles } from "../../scripts/chart/files.js";

test("the chart's generated files are current; if not, run npm run generate", async () => {
  for (const [file, text] of await chartFiles()) expect(readFileSync(file, "utf8"), file).toBe(text);
});

test("k8s/rendered is current, and holds no Secret; if not, run npm run generate", async () => {
  const files = await renderedFiles();
  const present = readdirSync(RENDERED).map((name) => `${RENDERED}/${name}`);
  expect(present.sort()).toEqual([...files.keys()].sort());
  for (const [file, text] of files) {
    expect(readFileSync(file, "utf8"), file).toBe(text);
    expect(text).not.toMatch(/^kind: Secret$/m);
  }
});
