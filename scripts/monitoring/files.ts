import { stringify } from "yaml";
import { CHART } from "../chart/helm.js";
import { formatted } from "../formatted.js";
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
  for (const [file, text] of files) files.set(file, await formatted(file, text));
  return files;
}

function rules(...scope: string[]): string {
  const origin = "# Written by `npm run generate` from scripts/monitoring/alerts.ts.\n";
  return origin + stringify(ruleFile(...scope), { lineWidth: 0 });
}
