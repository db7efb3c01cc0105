import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { keptOfNode } from "../../control-plane/kubernetes/kept-fields.js";
import { KubeApi, loadKubeConfig, PAGE_SIZE } from "../../control-plane/kubernetes/kube-api.js";
import { WatchedList } from "../../control-plane/kubernetes/watched-list.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { KubeApiServer } from "../support/kube-apiserver.js";
import { KubeRelay } from "../support/kube-relay.js";

const NODES = PAGE_SIZE + 1;
const WAIT = { timeout: 20_000 };
let api, relay, list, clock, changes, warn;

const patch = (name, change) => api.call("PATCH", `/api/v1/nodes/${name}`, change);
const calls = (word) => relay.calls.filter((call) => call.includes(word)).length;

async function watchNodes(account = "reader") {
  const kube = new KubeApi(loadKubeConfig(await relay.writeKubeconfig("lists", account)), "lists");
  const context = { clock, logger: { warn }, settings: { kubernetes: { relistSeconds: 6 } } };
  list = new WatchedList(context, "Node", kube.nodes(), keptOfNode, () => changes++);
}

beforeAll(async () => {
  api = await KubeApiServer.start();
  const [group, metadata] = ["rbac.authorization.k8s.io", { name: "reader" }];
  await api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: "lists" } });
  for (const name of ["reader", "stranger"])
    await api.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace: "lists" } });
  const rules = [{ apiGroups: [""], resources: ["nodes"], verbs: ["list", "watch"] }];
  await api.create({ apiVersion: `${group}/v1`, kind: "ClusterRole", metadata, rules });
  await api.create({
    apiVersion: `${group}/v1`,
    kind: "ClusterRoleBinding",
    metadata,
    roleRef: { apiGroup: group, kind: "ClusterRole", name: "reader" },
    subjects: [{ kind: "ServiceAccount", name: "reader", namespace: "lists" }],
  });
  for (let at = 0; at < NODES; at++)
    await api.create({ apiVersion: "v1", kind: "Node", metadata: { name: `n${at}`, labels: { zone: "a" } } });
}, 120_000);
afterAll(() => api?.stop());
beforeEach(() => {
  [relay, clock, changes, warn] = [new KubeRelay(api), new VirtualClock(), 0, vi.fn()];
});
afterEach(() => {
  list.stop();
  relay.close();
});

test("lists in pages, keeps few fields, and tells only of changes to those", async () => {
  await watchNodes();
  await vi.waitUntil(() => list.isFresh, WAIT);
  expect([list.items.size, calls("limit="), changes]).toEqual([NODES, 2, 1]);
  expect(list.items.get("n0")).toEqual({
    metadata: { name: "n0" },
    spec: { taints: [{ key: "node.kubernetes.io/not-ready" }] },
  });

  await patch("n0", { metadata: { labels: { zone: "b" } } });
  await patch("n1", { spec: { unschedulable: true } });
  await vi.waitUntil(() => list.items.get("n1").spec.unschedulable, WAIT);
  expect(changes).toBe(2);
});

test("a watch that speaks is resumed with no new listing, and a silent one is replaced", async () => {
  await watchNodes();
  await vi.waitUntil(() => calls("watch=") === 1, WAIT);
  await clock.advance(5000);
  await patch("n2", { metadata: { labels: { zone: "b" } } });
  await vi.waitUntil(() => list.ageMs === 0, WAIT);
  await vi.waitUntil(() => clock.advance(1).then(() => calls("watch=") === 2), WAIT);
  await clock.advance(5000);
  await patch("n2", { spec: { unschedulable: true } });
  await vi.waitUntil(() => list.items.get("n2").spec.unschedulable, WAIT);
  expect(calls("limit=")).toBe(2);

  relay.freezesWatches = true;
  await api.call("DELETE", "/api/v1/nodes/n3");
  // The clock must not end the watch before the event has reached the relay.
  await vi.waitUntil(() => relay.withheld.includes('"DELETED"'), WAIT);
  expect(list.items.has("n3")).toBe(true);
  await clock.advance(6000);
  await vi.waitUntil(() => !list.items.has("n3"), WAIT);
});

test("a refusal is logged with its cause", async () => {
  await watchNodes("stranger");
  await vi.waitUntil(() => warn.mock.calls.length > 0, WAIT);
  expect(warn.mock.calls[0][0].cause).toMatch(/^Status 403: nodes is forbidden/);
  expect(list.isFresh).toBe(false);
});
