import { expect, test } from "vitest";
import {
  describeCluster,
  DRAIN_ANNOTATION,
  outdatedSets,
  podHostnameOf,
  SET_LABEL,
  urlOf,
} from "./cluster.js";

const templated = (name, template) => ({ metadata: { name, generation: 3 }, spec: { template } });
const byName = (...objects) => new Map(objects.map((object) => [object.metadata.name, object]));

function describeOne({ metadata, status, node, scaler, ...objects }) {
  const server = {
    metadata: { name: "one", labels: { [SET_LABEL]: "new" }, ...metadata },
    status: { state: "Allocated", nodeName: "node", ...status },
  };
  const all = {
    fleet: templated("fleet", { image: "v2" }),
    sets: byName(templated("old", { image: "v1" }), templated("new", { image: "v2" })),
    servers: byName(server),
    autoscalers: byName({ metadata: { name: "scaler" }, spec: { fleetName: "fleet" }, ...scaler }),
    nodes: byName({ metadata: { name: "node" }, spec: node }),
  };
  return describeCluster({ ...all, ...objects }, ["spot"]);
}

const inSet = (name) => ({ metadata: { labels: { [SET_LABEL]: name } } });
const annotated = (value) => ({ metadata: { annotations: { [DRAIN_ANNOTATION]: value } } });

test.each([
  ["of the present template", {}, {}],
  ["of another template", inSet("old"), { outdated: true }],
  ["after a rollback", { ...inSet("old"), fleet: templated("fleet", { image: "v1" }) }, {}],
  ["before Agones has made the new set", { fleet: templated("fleet", { image: "v3" }) }, { outdated: true }],
  ["whose set is not cached yet", inSet("newer"), {}],
  ["whose Fleet is gone", { ...inSet("old"), fleet: undefined }, {}],
  [
    "with no state yet",
    { status: { state: undefined, nodeName: undefined } },
    { state: "Creating", node: "" },
  ],
  ["annotated", annotated(" True"), { trigger: "annotation" }],
  ["annotated false", annotated("false"), {}],
  ["on a cordoned node", { node: { unschedulable: true } }, { trigger: "cordon" }],
  [
    "on a node under notice",
    { node: { unschedulable: true, taints: [{ key: "spot" }] } },
    { trigger: "taint" },
  ],
  ["on a node with another taint", { node: { taints: [{ key: "games-only" }] } }, {}],
  [
    "being deleted from a cordoned node",
    { metadata: { deletionTimestamp: "now" }, node: { unschedulable: true } },
    { state: "Shutdown", trigger: "deleted" },
  ],
  ["on a dead node", { node: { taints: [{ key: "node.kubernetes.io/unreachable" }] } }, { stranded: true }],
  ["unhealthy", { status: { state: "Unhealthy" } }, { state: "Unhealthy", trigger: "deleted" }],
])("describes a server %s", (_name, objects, expected) => {
  const plain = { state: "Allocated", node: "node", outdated: false, stranded: false, trigger: null };
  expect(describeOne(objects).servers.get("one")).toEqual({ ...plain, ...expected });
});

test.each([
  ["held at its maximum", "fleet", { scalingLimited: true, desiredReplicas: 9 }, 9],
  ["held at its minimum", "fleet", { scalingLimited: true, desiredReplicas: 2 }, null],
  ["content with its maximum", "fleet", { scalingLimited: false, desiredReplicas: 9 }, null],
  ["that has yet to run", "fleet", undefined, null],
  ["of another Fleet", "other", { scalingLimited: true, desiredReplicas: 9 }, null],
])("the ceiling, with an autoscaler %s", (_name, fleetName, status, ceiling) => {
  const spec = { fleetName, policy: { buffer: { minReplicas: 2, maxReplicas: 9 } } };
  expect(describeOne({ scaler: { spec, status } })).toMatchObject({ generation: 3, ceiling });
});

test.each([
  [{ limits: { cpu: 0.5, memory: "1024Mi" } }, { limits: { cpu: "500m", memory: "1Gi" } }, true],
  [{ requests: { cpu: 1, memory: "1e9" } }, { requests: { cpu: "1", memory: "1G" } }, true],
  [
    { env: [{ name: "A", value: "" }], args: [], tty: false },
    { env: [{ name: "A" }], resources: {}, metadata: { creationTimestamp: null } },
    true,
  ],
  [{ limits: { memory: "1G" } }, { limits: { memory: "1Gi" } }, false],
  [{ env: [{ name: "A", value: "1000m" }] }, { env: [{ name: "A", value: "1" }] }, false],
  [{ args: ["a", "b"] }, { args: ["b", "a"] }, false],
])("a Fleet with %j and a set with %j are the same: %s", (written, rewritten, isSame) => {
  const outdated = outdatedSets(templated("fleet", written), [templated("set", rewritten)]);
  expect(outdated).toEqual(isSame ? [] : ["set"]);
});

test("a zero that means something makes the other set outdated", () => {
  const sets = [templated("old", {}), templated("new", { runAsUser: 0 })];
  expect(outdatedSets(templated("fleet", { runAsUser: 0 }), sets)).toEqual(["old"]);
});

test.each([
  ["10.0.0.1", "game", "ws://{address}:{port}", "ws://10.0.0.1:7001"],
  ["fd00::1", "game-tcp", "ws://{address}:{port}", "ws://[fd00::1]:7001"],
  ["10.0.0.1", "game", "wss://{node}.example.com/{name}", "wss://node.example.com/one"],
  ["10.0.0.1", "game-udp", "ws://{address}:{port}", undefined],
  ["", "game", "ws://{address}:{port}", undefined],
])("the URL of %s with a port %s, as %s", (address, name, template, url) => {
  const status = { address, nodeName: "node", ports: [{ name, port: 7001 }] };
  expect(urlOf({ metadata: { name: "one" }, status }, template)).toBe(url);
});

test.each([
  [["10.1.0.7"], "10.1.0.7"],
  [["fd00::7"], "[fd00::7]"],
  [["fd00::7", "10.1.0.7"], "10.1.0.7"],
  [[], undefined],
])("a pod with the IPs %j is reached at %s", (ips, hostname) => {
  const addresses = [
    { type: "InternalIP", address: "10.0.0.1" },
    ...ips.map((address) => ({ type: "PodIP", address })),
  ];
  expect(podHostnameOf({ metadata: { name: "one" }, status: { addresses } })).toBe(hostname);
});

test.each([
  [
    { bufferSize: 2, maxReplicas: 9 },
    { size: 2, maxReplicas: 9 },
  ],
  [
    { bufferSize: "20%", maxReplicas: 9 },
    { size: 1, maxReplicas: 9 },
  ],
  [undefined, { size: 1, maxReplicas: Infinity }],
])("the buffer of an autoscaler with %j", (buffer, expected) => {
  expect(describeOne({ scaler: { spec: { fleetName: "fleet", policy: { buffer } } } }).buffer).toEqual(
    expected,
  );
});
