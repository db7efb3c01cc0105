import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { alerts } from "../../scripts/monitoring/alerts.js";
import { jobOf } from "../../scripts/monitoring/promql.js";
import { EVERY_OPTION, render } from "./render.fixture.js";

const WITH_OPERATOR = { flags: ["--api-versions=monitoring.coreos.com/v1"] };
const monitored = (monitoring, values = {}) => render({ ...values, monitoring }, WITH_OPERATOR);
const rulesOf = async (rules) =>
  (await monitored({ rules: { enabled: true, ...rules } })).one("PrometheusRule").spec.groups[0].rules;

test("nothing is installed unless it is asked for", async () => {
  const { objects } = await render({}, WITH_OPERATOR);
  const components = objects.map(({ metadata }) => metadata.labels["app.kubernetes.io/component"]);
  expect(components).not.toContain("monitoring");
});

test("each dashboard reaches a ConfigMap unchanged, labelled for Grafana's sidecar", async () => {
  const annotations = { grafana_folder: "Games" };
  const maps = (await render({ monitoring: { dashboards: { enabled: true, annotations } } })).all(
    "ConfigMap",
    "monitoring",
  );
  const files = readdirSync("dashboards").filter((name) => name.endsWith(".json"));
  expect(maps.map(({ data }) => data)).toEqual(
    files.map((name) => ({ [`matchfleet-${name}`]: readFileSync(`dashboards/${name}`, "utf8") })),
  );
  for (const { metadata } of maps)
    expect(metadata).toMatchObject({ labels: { grafana_dashboard: "1" }, annotations });
});

test.each([
  [{}, ["control-plane", "host"]],
  [EVERY_OPTION, ["control-plane", "gateway", "host"]],
])("each monitor finds one kind of pod, and a port that it has: %#", async (values, components) => {
  const { all, one } = await monitored(
    { podMonitors: { enabled: true, labels: { release: "stack" } } },
    values,
  );
  const pods = [
    one("Fleet").spec.template.spec.template,
    ...[...all("Deployment"), ...all("StatefulSet")].map(({ spec }) => spec.template),
    ...all("Pod"),
  ];
  const scraped = all("PodMonitor").map(({ metadata, spec }) => {
    const wanted = Object.entries(spec.selector.matchLabels);
    const found = pods.filter((pod) => wanted.every(([key, value]) => pod.metadata.labels[key] === value));
    const [{ port, relabelings }] = spec.podMetricsEndpoints;
    expect(found).toHaveLength(1);
    expect(found[0].spec.containers[0].ports.map(({ name }) => name)).toContain(port);
    expect(metadata.labels.release).toBe("stack");
    return [found[0].metadata.labels["app.kubernetes.io/component"], relabelings[0].replacement];
  });
  expect(scraped).toEqual(components.map((component) => [component, jobOf(component)]));
});

test("no host port or Service publishes the metrics of hosts or gateways", async () => {
  const { all, one, pods } = await render(EVERY_OPTION);
  const metrics = pods.host.spec.containers[0].ports.find(({ name }) => name === "metrics");
  expect(metrics.hostPort).toBeUndefined();
  const published = [
    ...one("Fleet").spec.template.spec.ports.map(({ containerPort }) => containerPort),
    ...all("Service").flatMap(({ spec }) => spec.ports.map(({ targetPort }) => targetPort)),
  ];
  expect(published).not.toContain(metrics.containerPort);
  expect(published).not.toContain("metrics");
});

test("alerts can be left out, labelled, and pointed at a published runbook", async () => {
  const rules = await rulesOf({
    without: ["MatchfleetLongWaits"],
    alertLabels: { team: "play" },
    runbookUrl: "https://example.com/runbook",
  });
  expect(rules).toHaveLength(alerts().length - 1);
  expect(rules.map(({ alert }) => alert)).not.toContain("MatchfleetLongWaits");
  expect(rules[0]).toMatchObject({
    labels: { team: "play", severity: "critical" },
    annotations: { runbook_url: "https://example.com/runbook#matchfleetmatcheslost" },
  });
});

test("a misspelt alert, or a cluster without the operator, fails by name", async () => {
  await expect(rulesOf({ without: ["LongWaits"] })).rejects.toThrow("there is no alert LongWaits");
  for (const key of ["rules", "podMonitors"]) {
    await expect(render({ monitoring: { [key]: { enabled: true } } })).rejects.toThrow(
      `monitoring.${key}.enabled needs the Prometheus Operator`,
    );
  }
});
