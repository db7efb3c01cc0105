import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { template } from "../../scripts/chart/helm.js";
import { alerts } from "../../scripts/monitoring/alerts.js";
import { RULE_FILE } from "../../scripts/monitoring/files.js";
import { CASES, HEALTHY, UP } from "../monitoring/alert-cases.fixture.js";
import { findPrometheus } from "../monitoring/install-prometheus.js";
import { scratchFolder } from "../support/scratch-folder.js";

let promtool;
beforeAll(() => void (promtool = findPrometheus("promtool")), 600_000);

function seriesOf(input, namespace) {
  return Object.entries(input).map(([series, values]) => {
    const [, name, labels = ""] = /^(\w+)(?:{(.*)})?$/.exec(series);
    return {
      series: `${name === "up" ? name : `matchfleet_${name}`}{namespace="${namespace}",${labels}}`,
      values,
    };
  });
}

/** Each case has a namespace of its own, so one run also shows that namespaces do not affect each other. */
const FLEETS = Object.entries(CASES).flatMap(([alert, cases]) =>
  Object.entries(cases).flatMap(([verdict, inputs]) =>
    inputs.map((input, at) => {
      const namespace = `${alert}-${verdict}-${at}`;
      const series = seriesOf({ ...HEALTHY, ...input }, namespace);
      return { series, firing: verdict === "fires" ? [[alert, namespace]] : [] };
    }),
  ),
);
const EVERY_SERIES = FLEETS.flatMap(({ series }) => series);

/** `firing` holds an alert's name and its namespace, for every alert that must fire. */
function expectFiring(rules, series, firing) {
  const samples = firing.map(([alert, namespace]) => ({
    labels: `{alertname="Matchfleet${alert}"${namespace ? `,namespace="${namespace}"` : ""}}`,
    value: 1,
  }));
  const expr = 'group by (alertname, namespace) (ALERTS{alertstate="firing"})';
  const tests = [
    {
      interval: "1m",
      input_series: series,
      promql_expr_test: [{ expr, eval_time: "40m", exp_samples: samples }],
    },
  ];
  const cwd = scratchFolder({
    "rules.yaml": rules,
    "tests.yaml": JSON.stringify({ rule_files: ["rules.yaml"], evaluation_interval: "1m", tests }),
  });
  for (const command of ["check rules rules.yaml", "test rules tests.yaml"]) {
    const { status, stdout, stderr } = spawnSync(promtool, command.split(" "), { cwd, encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
  }
}

test("each alert fires for its fault, and not for a near miss", () => {
  expect(Object.keys(CASES)).toEqual(alerts().map(({ name }) => name));
  expectFiring(
    readFileSync(RULE_FILE, "utf8"),
    EVERY_SERIES,
    FLEETS.flatMap(({ firing }) => firing),
  );
});

test("a control plane whose targets vanish is down", () => {
  expectFiring(readFileSync(RULE_FILE, "utf8"), seriesOf({ [UP]: "1x35 stale" }, "games"), [
    ["ControlPlaneDown"],
  ]);
});

test("the chart's rules watch the release's namespace and no other", async () => {
  const flags = ["--api-versions=monitoring.coreos.com/v1", "--show-only=templates/monitoring/rules.yaml"];
  const manifest = await template(
    { monitoring: { rules: { enabled: true } } },
    { namespace: "games", flags },
  );
  const series = [...EVERY_SERIES, ...seriesOf(CASES.MatchesLost.fires[0], "games")];
  expectFiring(JSON.stringify(parse(manifest).spec), series, [
    ["MatchesLost", "games"],
    ["ControlPlaneDown", "games"],
  ]);
});
