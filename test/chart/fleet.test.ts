import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { createProgram } from "../../cli/program.js";
import { CHART } from "../../scripts/chart/helm.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { envOf, EVERY_OPTION, render } from "./render.fixture.js";

let standard;
beforeAll(async () => {
  standard = await render();
});

/** The parts whose pods an upgrade from the defaults would replace. */
function replaced(chart) {
  const templatesOf = ({ one }) =>
    ["Fleet", "Deployment", "StatefulSet"].map((kind) => JSON.stringify(one(kind).spec.template));
  const [before, after] = [templatesOf(standard), templatesOf(chart)];
  return ["hosts", "control plane", "redis"].filter((_, at) => before[at] !== after[at]);
}

test.each([
  [{}, []],
  [{ autoscaler: { spareHosts: 4, maxHosts: 50 }, controlPlane: { replicas: 3 } }, []],
  [{ game: { disruptionBudget: "never" }, networkPolicy: { enabled: false } }, []],
  [{ game: { image: "game:2" } }, ["hosts"]],
  [{ game: { scheduling: "Packed" } }, ["hosts"]],
  [{ host: { steps: { perSnapshot: 3 } } }, ["hosts"]],
  [{ host: { standby: { maxBytes: 2 ** 29 } } }, ["hosts"]],
  [{ host: { capacity: 100 } }, ["hosts", "control plane"]],
  [{ controlPlane: { image: "matchfleet:0.2.0" } }, ["control plane"]],
  [{ playlists: { solo: { teams: 1 } } }, ["control plane"]],
  [{ guests: false, kubernetes: { minHosts: 5 }, ingress: { enabled: true } }, ["control plane"]],
  [{ existingSecret: "mine", imagePullSecrets: ["pull"] }, ["control plane", "redis"]],
])("an upgrade with %j replaces %j", async (values, parts) => {
  expect(replaced(await render(values, { flags: ["--is-upgrade"] }))).toEqual(parts);
});

test("hosts take TCP and UDP on one port, and their network policy lets both in", () => {
  const [port] = standard.one("Fleet").spec.template.spec.ports;
  expect(port).toMatchObject({ containerPort: 7777, protocol: "TCPUDP" });
  const open = standard.all("NetworkPolicy").map(({ spec }) => spec.ingress[0]);
  expect(open).toContainEqual({ ports: [{ port: 7777 }, { port: 7777, protocol: "UDP" }] });
});

test("the peer port is open to hosts alone, and not on the node", () => {
  const { host } = standard.pods;
  const [{ args, ports }] = host.spec.containers;
  expect(ports).toContainEqual({ name: "peer", containerPort: 7702, protocol: "TCP" });
  expect(standard.one("Fleet").spec.template.spec.ports).toHaveLength(1);
  expect(standard.one("NetworkPolicy", "host").spec.ingress.slice(1)).toEqual([
    { ports: [{ port: 9464 }], from: [{ namespaceSelector: {} }] },
    { ports: [{ port: 7702 }], from: [{ podSelector: { matchLabels: host.metadata.labels } }] },
  ]);
  // An image of release 0.1 would refuse a new flag or setting, but ignores a new variable.
  expect(args).toEqual(["host"]);
  expect(host.metadata.annotations["matchfleet/settings"]).not.toContain("standby");
  expect(envOf(host)).toMatchObject({
    MATCHFLEET_PEER_PORT: "7702",
    MATCHFLEET_POD_IP: { fieldRef: { fieldPath: "status.podIP" } },
    MATCHFLEET_NODE: { fieldRef: { fieldPath: "spec.nodeName" } },
  });
});

test.each([
  ["10.1.0.7", "ws://10.1.0.7:7702"],
  ["fd00::7", "ws://[fd00::7]:7702"],
  ["fd00:1:2:3:4:5:6:7", "ws://[fd00:1:2:3:4:5:6:7]:7702"],
])("a host with the IP %s has the peer URL %s", (ip, url) => {
  const { options } = createProgram().commands.find((command) => command.name() === "host");
  const flag = options.find(({ envVar }) => envVar === "MATCHFLEET_PEER_URL");
  expect(
    flag.parseArg(envOf(standard.pods.host).MATCHFLEET_PEER_URL.replace("$(MATCHFLEET_POD_IP)", ip)),
  ).toBe(url);
});

test("a new version of the chart replaces nothing", async () => {
  const chart = scratchFolder();
  cpSync(CHART, chart, { recursive: true });
  const file = join(chart, "Chart.yaml");
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/ersion: \d.*/g, "ersion: 9.9.9"));
  const next = await render({}, { chart });
  expect(next.one("Fleet").metadata.labels["helm.sh/chart"]).toBe("matchfleet-9.9.9");
  expect(replaced(next)).toEqual([]);
  expect(next.one("StatefulSet").spec).toEqual(standard.one("StatefulSet").spec);
});

test("hosts are spread over nodes, and nothing spreads them when they are to be packed", async () => {
  const placementOf = ({ one, pods }) => [
    one("Fleet").spec.scheduling,
    pods.host.spec.topologySpreadConstraints?.[0].topologyKey,
  ];
  expect(placementOf(standard)).toEqual(["Distributed", "kubernetes.io/hostname"]);
  expect(placementOf(await render(EVERY_OPTION))).toEqual(["Packed", undefined]);
});

test("only the autoscaler sets the Fleet's size", () => {
  const fleet = standard.one("Fleet");
  expect(fleet.spec).not.toHaveProperty("replicas");
  expect(standard.one("FleetAutoscaler").spec.fleetName).toBe(fleet.metadata.name);
});

test("the game's container has a token for the control plane, and none for the cluster", () => {
  const { containers, volumes } = standard.pods.host.spec;
  const volumeAt = (path) => {
    const mount = containers[0].volumeMounts.find(({ mountPath }) => mountPath === path);
    return volumes.find(({ name }) => name === mount.name);
  };
  expect(volumeAt("/var/run/secrets/kubernetes.io/serviceaccount")).toHaveProperty("emptyDir");
  expect(envOf(standard.pods.host).MATCHFLEET_HOST_TOKEN_FILE).toBe("/etc/matchfleet/token");
  expect(volumeAt("/etc/matchfleet").projected.sources[0].serviceAccountToken).toMatchObject({
    path: "token",
    audience: "matchfleet-host",
  });
  expect(JSON.stringify(standard.pods.host)).not.toMatch(/secret(KeyRef|Name)/);
});

test("a host outlasts a minute without Agones, and gets its whole shutdown time", async () => {
  const { one, pods } = await render(EVERY_OPTION);
  const { health, counters } = one("Fleet").spec.template.spec;
  expect(health.periodSeconds * (health.failureThreshold - 1)).toBeGreaterThan(60);
  expect(pods.host.spec.terminationGracePeriodSeconds).toBe(46);
  expect(counters).toEqual({
    load: { count: 0, capacity: 10_000 },
    rooms: { count: 0, capacity: 10_000 },
    players: { count: 0, capacity: 2_560_000 },
  });
});

test("the template is written as Agones writes it back, so that server-side apply meets no conflict", async () => {
  const { spec } = (await render(EVERY_OPTION)).pods.host;
  expect(spec.containers[0].resources).toEqual({
    requests: { cpu: "700m", memory: "2Gi", "ephemeral-storage": "100Mi" },
    limits: { cpu: "2", memory: "3Gi" },
  });
  expect(spec.containers[0].env[0]).toEqual({ name: "EMPTY" });
  expect(spec.tolerations).toEqual([{ key: "game", operator: "Exists" }]);
});

test.each([
  ["game:1.10", "1.10"],
  ["example.com:5000/studio/game:v2", "v2"],
  [EVERY_OPTION.game.image, "0123456789ab"],
])("the build of %s is called %s", async (image, version) => {
  expect(envOf((await render({ game: { image } })).pods.host).MATCHFLEET_BUILD_VERSION).toBe(version);
});

test("hosts get a disruption budget of their own unless it is turned off", async () => {
  expect(standard.one("Fleet").spec.template.spec.eviction).toEqual({ safe: "Never" });
  expect(standard.one("PodDisruptionBudget", "host").spec).toEqual({
    maxUnavailable: "0%",
    selector: { matchLabels: { ...standard.pods.host.metadata.labels, "agones.dev/safe-to-evict": "false" } },
  });
  const { all } = await render({ game: { disruptionBudget: "never" } });
  expect(all("PodDisruptionBudget", "host")).toEqual([]);
});
