import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { CHART, helm } from "../../scripts/chart/helm.js";
import { scratchFolder } from "../support/scratch-folder.js";

/** Only an install prints the notes, and without a cluster it cannot pass the check for Agones. */
function notesFor(redis) {
  const chart = scratchFolder({});
  cpSync(CHART, chart, { recursive: true, filter: (path) => !path.endsWith("checks.yaml") });
  return helm(["install", "fleet", chart, "--dry-run=client", "--values", "-"], JSON.stringify({ redis }));
}

test("the notes warn of a volume that would fill before Redis' memory, which the default does not", async () => {
  const resources = { limits: { memory: "4Gi" } };
  expect(await notesFor({})).not.toContain("may fill");
  expect(await notesFor({ resources })).toMatch(/volume of 2Gi may fill .* 6144Mi/);
  expect(await notesFor({ resources, persistence: { size: "6Gi" } })).not.toContain("may fill");
});
