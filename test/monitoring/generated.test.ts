import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { alerts } from "../../scripts/monitoring/alerts.js";
import { DASHBOARDS, monitoringFiles } from "../../scripts/monitoring/files.js";
import { buildDashboard } from "../../scripts/monitoring/grafana.js";

test("the dashboards and alerts are current; if not, run npm run generate", async () => {
  const files = await monitoringFiles();
  for (const [file, text] of files) expect(readFileSync(file, "utf8"), file).toBe(text);
  const present = ["dashboards", "helm/matchfleet/monitoring"].flatMap((folder) =>
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  expect(new Set(present)).toEqual(new Set(files.keys()));
});

test.each(DASHBOARDS)("the panels of $name fill the grid, with no gap and no overlap", (dashboard) => {
  const { panels } = buildDashboard(dashboard);
  const cells = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
    Array.from({ length: w * h }, (_, cell) => (y + Math.floor(cell / w)) * 24 + x + (cell % w)),
  );
  expect(cells.sort((one, other) => one - other)).toEqual([...cells.keys()]);
  expect(cells.length % 24).toBe(0);
  expect(new Set(panels.map(({ title }) => title)).size).toBe(panels.length);
});

test("the runbook has an entry for each alert, with its severity, and no other", () => {
  const entries = readFileSync("docs/runbook.md", "utf8").matchAll(
    /^## Matchfleet(\w+)\n\n\*\*(\w+)\.\*\*/gm,
  );
  expect(Array.from(entries, ([, name, severity]) => [name, severity.toLowerCase()])).toEqual(
    alerts().map(({ name, severity }) => [name, severity]),
  );
});
