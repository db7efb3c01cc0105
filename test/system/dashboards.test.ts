import { beforeAll, expect, onTestFinished, test } from "vitest";
import { alerts } from "../../scripts/monitoring/alerts.js";
import { findPrometheus } from "../monitoring/install-prometheus.js";
import { blankPanels, QUERIES, read } from "../monitoring/panels.js";
import { Prometheus } from "../monitoring/prometheus.js";
import { ADMIN_KEY, freePort, GATEWAY_KEY } from "../support/processes.js";
import { caller } from "../support/rest.js";
import { RedisFleet } from "../support/redis-fleet.js";

const ROOMS = 10;
const WAIT = { timeout: 30_000, interval: 250 };
/** Declared only by processes that run on Kubernetes. */
const KUBERNETES_METRICS = ["matchfleet_host_agones_calls_total", "matchfleet_kubernetes_cache_age_seconds"];

beforeAll(() => void findPrometheus("prometheus"), 600_000);

/** Two replicas, a gateway that every player goes through, and three hosts. */
async function watchedFleet() {
  const fleet = await RedisFleet.start({ replicas: 0, hosts: 0 });
  onTestFinished(() => fleet.stop());
  const port = await freePort();
  const flags = ["--gateway-key", GATEWAY_KEY, "--gateway-url", `ws://127.0.0.1:${port}`];
  await Promise.all([0, 1].map(() => fleet.addReplica(flags)));
  const [gateway] = await Promise.all([
    fleet.processes.gateway(fleet.replicas[0].internalUrl, ["--port", String(port)]),
    ...[0, 1, 2].map((turn) => fleet.addHost(turn)),
  ]);
  const prometheus = await Prometheus.start([
    ...fleet.replicas.map(({ url }, at) => ({
      component: "control-plane",
      name: `replica-${at}`,
      port: new URL(url).port,
    })),
    ...fleet.hosts.map(({ id, metricsPort }) => ({ component: "host", name: id, port: metricsPort })),
    { component: "gateway", name: "gateway", port: gateway.metricsPort },
  ]);
  return { fleet, prometheus };
}

test("after a drain, a takeover and a rewind under load, every panel has data and the figures are right", async () => {
  const { fleet, prometheus } = await watchedFleet();
  const figure = async (title) => {
    const [series] = await read(
      prometheus,
      QUERIES.find(({ panel }) => panel === title),
    );
    return series?.values.at(-1);
  };
  const firing = async () =>
    (await prometheus.query('ALERTS{alertstate="firing"}')).map(({ labels }) => labels.alertname);
  const { admin } = fleet.replicas[0];
  const [drained, killed, survivor] = fleet.hosts;

  await fleet.load(2 * ROOMS);
  await expect.poll(() => figure("fleet: Players in rooms"), WAIT).toBe(2 * ROOMS);
  // A rate needs a rise between two scrapes, and those players may all have come within one.
  await caller(fleet.replicas[0].url)("POST", "/v1/guests", { body: { name: "Late" } });
  const moved = (await admin.host(drained.id)).rooms;
  await admin.drain(drained.id);
  await fleet.hostBecomes(drained, ({ state }) => state === "drained");
  await expect.poll(() => figure("deploys: Rooms moved"), WAIT).toBe(moved);
  expect(await firing()).toEqual([]);

  await fleet.hostBecomes(killed, ({ unprotectedRooms }) => unprotectedRooms === 0);
  const takenOver = (await admin.host(killed.id)).rooms;
  await killed.child.stop("SIGKILL");
  await expect.poll(() => figure("deploys: Matches taken over"), WAIT).toBe(takenOver);
  await expect.poll(() => figure("deploys: Unprotected rooms"), WAIT).toBe(ROOMS);
  await expect.poll(firing, WAIT).toEqual(["MatchfleetMatchesTakenOver"]);
  const listed = await caller(fleet.replicas[0].url)("GET", "/v1/admin/rooms", { token: ADMIN_KEY });
  expect(listed.body.items.filter(({ history }) => history.takeovers === 1)).toHaveLength(takenOver);
  const pause = QUERIES.filter(({ panel }) => panel === "deploys: Takeover pause");
  await expect.poll(() => blankPanels(prometheus, pause), WAIT).toEqual([]);
  expect(Math.min(moved, takenOver)).toBeGreaterThan(0);

  // A drained host is no standby, so the last one's rooms go back to their checkpoints.
  await survivor.child.stop("SIGKILL");
  await admin.undrain(drained.id);
  await expect.poll(() => figure("deploys: Matches rewound"), WAIT).toBe(ROOMS);
  await expect.poll(firing, WAIT).toContain("MatchfleetMatchesRewound");
  expect(await figure("deploys: Matches lost")).toBe(0);
  expect(await figure("matchmaking: Gave up")).toBe(0);
  expect(await figure("deploys: Move pause, p99")).toBeGreaterThan(0);

  const local = QUERIES.filter(({ needsKubernetes }) => !needsKubernetes);
  await expect.poll(() => blankPanels(prometheus, local), WAIT).toEqual([]);
  for (const query of QUERIES) expect(await read(prometheus, query, "another"), query.panel).toEqual([]);

  // An alert on a misspelt metric would never fire.
  const declared = [...(await prometheus.metricNames()), ...KUBERNETES_METRICS];
  const used = alerts().flatMap(({ expr }) => expr.match(/matchfleet_\w+/g) ?? []);
  expect(used.filter((name) => !declared.includes(name.replace(/_(bucket|count)$/, "")))).toEqual([]);

  const response = await fetch(`${drained.url.replace("ws:", "http:")}/metrics`);
  expect([response.ok, await response.text()]).toEqual([
    false,
    expect.not.stringContaining("matchfleet_host"),
  ]);
}, 300_000);
