import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { CHART, helm } from "../../scripts/chart/helm.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { REGION } from "./render.fixture.js";

/** Only an install prints the notes, and without a cluster it cannot pass the check for Agones. */
function notesFor(redis, others = {}) {
  const chart = scratchFolder({});
  cpSync(CHART, chart, { recursive: true, filter: (path) => !path.endsWith("checks.yaml") });
  return helm(
    ["install", "fleet", chart, "--dry-run=client", "--values", "-"],
    JSON.stringify({ redis, ...others }),
  );
}

test("the notes warn of a volume that would fill before Redis' memory, which the default does not", async () => {
  const resources = { limits: { memory: "4Gi" } };
  expect(await notesFor({})).not.toContain("may fill");
  expect(await notesFor({ resources })).toMatch(/volume of 2Gi may fill .* 6144Mi/);
  expect(await notesFor({ resources, persistence: { size: "6Gi" } })).not.toContain("may fill");
});

test("the notes warn of the single Redis, and of no other", async () => {
  expect(await notesFor({})).toMatch(/single Redis is for trying Matchfleet out.*docs\/redis.md/);
  expect(await notesFor({ sentinel: { enabled: true } })).not.toContain("single Redis");
  expect(await notesFor({ url: "redis://cache" })).not.toContain("single Redis");
});

test("the notes warn of a shutdown that outlasts a Spot node", async () => {
  const game = { nodeSelector: { "cloud.google.com/gke-spot": "true" } };
  const notesAt = (deadlineSeconds) => notesFor({}, { game, host: { shutdown: { deadlineSeconds } } });
  expect(await notesAt(10.5)).toContain("A Spot node");
  expect(await notesAt(10)).not.toContain("A Spot node");
});

test("a region's notes warn of a link without TLS, and speak of no API or Redis", async () => {
  const agent = { ...REGION.agent, controlPlaneUrl: "http://home.example.com", caSecret: "" };
  const [, notes] = (await notesFor({}, { agent })).split("\nNOTES:");
  expect(notes).toContain("has no TLS");
  expect(notes).not.toMatch(/API|Redis|helm test/);
});
