import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { format, resolveConfig } from "prettier";
import { stringify } from "yaml";
import { CHART } from "../chart/helm.js";
import { ruleFile } from "./alerts.js";
import { DEPLOYS } from "./dashboards/deploys.js";
import { FLEET } from "./dashboards/fleet.js";
import { MATCHMAKING } from "./dashboards/matchmaking.js";
import { ROOMS } from "./dashboards/rooms.js";
import { buildDashboard } from "./grafana.js";

export const DASHBOARDS = [FLEET, MATCHMAKING, ROOMS, DEPLOYS];
export const RULE_FILE = "dashboards/alerts.yaml";

/** The dashboards and alerts, by path. The chart gets copies, because Helm reads nothing outside it. */
export async function monitoringFiles(): Promise<Map<string, string>> {
  const files = new Map([
    [RULE_FILE, rules()],
    [`${CHART}/monitoring/alerts.yaml`, rules('namespace="RELEASE_NAMESPACE"')],
  ]);
  for (const dashboard of DASHBOARDS) {
    const json = JSON.stringify(buildDashboard(dashboard));
    for (const folder of ["dashboards", `${CHART}/monitoring`])
      files.set(`${folder}/${dashboard.name}.json`, json);
  }
  for (const [filepath, text] of files)
    files.set(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
  return files;
}

export async function writeMonitoring(): Promise<void> {
  for (const [file, text] of await monitoringFiles()) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}

function rules(...scope: string[]): string {
  const origin = "# Written by `npm run generate` from scripts/monitoring/alerts.ts.\n";
  return origin + stringify(ruleFile(...scope), { lineWidth: 0 });
}
