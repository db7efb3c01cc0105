import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { createLinkDial } from "../../runtime/link/dial.js";
import { LINK_PATH } from "../../runtime/link/messages.js";
import { HOST_ACCOUNT, HOST_AUDIENCE } from "../support/kube-agones.js";
import { KubeApiServer } from "../support/kube-apiserver.js";
import { CONTROL_PLANE_ACCOUNT, KubeFleet } from "../support/kube-fleet.js";
import { startRedis } from "../support/redis.js";

let api, redis, fleet, agones;
beforeAll(async () => {
  redis = await startRedis();
  api = await KubeApiServer.start();
}, 120_000);
afterAll(() => Promise.all([api?.stop(), redis?.stop()]));
afterEach(() => fleet.stop());

async function install(kubernetes = {}, options = {}) {
  fleet = new KubeFleet(api, { kubernetes, ...options });
  agones = fleet.agones;
  await fleet.install();
}

const WAIT = { timeout: 20_000, interval: 25 };
const soon = (read) => expect.poll(read, WAIT);
const becomes = (id, listing) => soon(() => fleet.listing(id)).toMatchObject(listing);
const hostsOf = (rooms) => [...new Set(rooms.map((room) => room.hostId))];
const annotate = (id, value) =>
  agones.patch("GameServer", id, { metadata: { annotations: { "matchfleet/drain": value } } });

/** One host, `old`, with one match on it. */
async function busyHost(options = {}) {
  const old = await fleet.addServer("old", options);
  return { old, rooms: await fleet.match() };
}

async function expectMoved(rooms, reason, to = "new") {
  await soon(() => hostsOf(rooms)).toEqual([to]);
  await soon(() => agones.states()).not.toHaveProperty("old");
  await soon(() => fleet.listing("old")).toBeNull();
  await soon(() => agones.events("old")).toContain(`Normal Drained: Drain (${reason}): no room is left`);
  expect([fleet.harm, fleet.errors]).toEqual([0, []]);
}

describe("admission", () => {
  const link = async (token) =>
    (await createLinkDial([fleet.replicas[0].internalUrl], LINK_PATH, token)(1)).close();
  const placed = { state: "Ready", address: "127.0.0.1", ports: [{ name: "game", port: 7001 }] };

  test("needs a token for hosts, bound to a pod that is a GameServer of this Fleet", async () => {
    await install();
    const { namespace } = fleet;
    const [own, plainPod, otherFleet, unplaced] = await Promise.all(
      ["own", "plain", "other", "unplaced"].map((name) => agones.addPod(name)),
    );
    await agones.addObject("own", placed);
    await agones.addObject("other", placed, "another-fleet");
    await agones.addObject("unplaced", { state: "Starting" });
    const neighbour = new KubeFleet(api);
    await neighbour.install();
    const namesake = await neighbour.agones.addPod("own").finally(() => neighbour.stop());

    await link(own);
    await expect(link(unplaced)).rejects.toThrow("503");
    const refused = {
      plainPod,
      otherFleet,
      namesake,
      forTheApi: await api.tokenFor(namespace, HOST_ACCOUNT, { pod: "own" }),
      forAnother: await api.tokenFor(namespace, HOST_ACCOUNT, { pod: "own", audience: "another" }),
      unbound: await api.tokenFor(namespace, HOST_ACCOUNT, { audience: HOST_AUDIENCE }),
      altered: `${own.slice(0, -8)}AAAAAAAA`,
      nonsense: "nonsense",
    };
    for (const [name, token] of Object.entries(refused))
      await expect(link(token), name).rejects.toThrow("401");

    fleet.replicas[0].relay.become("failing");
    for (const [name, token] of Object.entries(refused))
      await expect(link(token), name).rejects.toThrow("503");
    await link(own);
  });

  test("is under the pod's name, at the address that Agones gave", async () => {
    await install();
    const host = await fleet.addServer("one");
    await agones.patch("GameServer", "one", { status: { ports: placed.ports } });
    await fleet.planned();
    host.dropLink();
    await becomes("one", { url: "ws://127.0.0.1:7001" });

    await agones.addObject("two", placed);
    host.token = await agones.addPod("two");
    host.dropLink();
    await soon(() => fleet.replicas[0].logged).toContain("host refused");
    expect([host.core.isLinked, await fleet.listing("two")]).toEqual([false, null]);
  });

  test("waits for the pod's IP, sends journals only there, and keeps a standby on another node", async () => {
    await install({ takeoverReserve: true });
    const dialled = new Set();
    const dial = async (url) => {
      dialled.add(url);
      throw new Error("This test has no peer port.");
    };
    const peer = { url: "ws://its-own-word.invalid:7702/path", node: "its-own-word", dial };
    const places = { owner: ["a", "127.0.0.2"], near: ["a", "127.0.0.3"], far: ["b", "::1"] };
    for (const [id, [node, address]] of Object.entries(places)) {
      const host = await agones.addServer(id, { node, peer });
      await soon(() => host.links).toBeGreaterThan(1);
      expect(await fleet.listing(id)).toBeNull();
      await agones.patch("GameServer", id, { status: { addresses: [{ type: "PodIP", address }] } });
      await becomes(id, { node });
    }
    await fleet.match();
    await soon(() => [...dialled]).toEqual(["ws://[::1]:7702"]);
    expect(await agones.states()).toEqual({ owner: "Allocated", near: "Ready", far: "Allocated" });
    await becomes("owner", { unprotectedRooms: 1 });
  });

  test("the control plane's account can do no more than the controller needs", async () => {
    await install();
    const token = await api.tokenFor(fleet.namespace, CONTROL_PLANE_ACCOUNT);
    const allowedIn = async (namespace) => {
      const path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
      const { status } = await api.call("POST", path, { spec: { namespace } }, token);
      return status.resourceRules
        .flatMap(({ resources, verbs }) => resources.map((resource) => `${resource}: ${verbs.join(" ")}`))
        .filter((rule) => !rule.startsWith("selfsubject"))
        .toSorted();
    };
    const everywhere = ["nodes: list watch", "tokenreviews: create"];
    expect(await allowedIn("default")).toEqual(everywhere);
    expect(await allowedIn(fleet.namespace)).toEqual([
      "events: create",
      "fleetautoscalers: get list watch",
      "fleets: get list watch",
      "gameserverallocations: create",
      "gameservers: delete",
      "gameservers: get list watch",
      "gameserversets: get list watch",
      ...everywhere,
    ]);

    await agones.addPod("one");
    const core = `/api/v1/namespaces/${fleet.namespace}`;
    await expect(api.call("GET", `${core}/secrets`, undefined, token)).rejects.toThrow("403");
    await expect(api.call("DELETE", `${core}/pods/one`, undefined, token)).rejects.toThrow("403");
  });
});

describe("supply", () => {
  test("allocates headroom ahead of need, and never on a cordoned node", async () => {
    await install({ headroomPercent: 100 });
    const node = await agones.addNode("cordoned", { unschedulable: true });
    await fleet.planned();
    const cordoned = await fleet.addServer("cordoned", { node });
    for (const id of ["a", "b", "c"]) await fleet.addServer(id);
    await fleet.planned();
    await soon(() => agones.states()).toEqual({ a: "Allocated", b: "Ready", c: "Ready" });
    expect(cordoned.duties).toEqual(["shutdown"]);

    await fleet.match();
    await soon(() => agones.states()).toMatchObject({ a: "Allocated", b: "Allocated" });
    expect(fleet.errors).toEqual([]);
  });

  test("puts no room on a host until it is Allocated", async () => {
    await install();
    let confirm;
    agones.delay = new Promise((resolve) => (confirm = resolve));
    const host = await fleet.addServer("one");
    const match = fleet.match();
    await soon(() => fleet.admin.queues()).toEqual([{ playlist: "duel", waiting: 2 }]);
    await soon(() => host.duties).toEqual(["allocated"]);
    await fleet.planned();
    expect(await fleet.listing("one")).toMatchObject({ state: "starting", rooms: 0 });

    confirm();
    expect(hostsOf(await match)).toEqual(["one"]);
  });

  test("gives back a host that was allocated and never used, and takes it again on demand", async () => {
    await install({ giveBackAfterSeconds: 0.2 });
    await busyHost({ capacity: 2 });
    const unused = await fleet.addServer("unused");
    await becomes("unused", { state: "spare" });
    await agones.patch("GameServer", "unused", { status: { state: "Allocated" } });
    await soon(() => unused.duties).toEqual(["allocated", "pooled"]);
    await becomes("unused", { state: "spare", drain: null });
    expect(await agones.states()).toEqual({ old: "Allocated", unused: "Ready" });
    expect(await agones.events("unused")).toEqual(["Normal Drained: Drain (surplus): no room is left"]);

    await fleet.match();
    await becomes("unused", { state: "ready" });
  });

  test("packs rooms together off-peak", async () => {
    await install({ packAfterSeconds: 0.5, giveBackAfterSeconds: 600 });
    const { old, rooms } = await busyHost({ capacity: 1 });
    const roomy = await fleet.addServer("roomy", { capacity: 8 });
    rooms.push(...(await fleet.match()));
    await soon(() => agones.states()).toEqual({ old: "Ready", roomy: "Allocated" });
    await soon(() => hostsOf(rooms)).toEqual(["roomy"]);
    expect([old.duties, roomy.duties, fleet.harm]).toEqual([["allocated", "pooled"], ["allocated"], 0]);
  });
});

describe("a deploy", () => {
  test("waits for a new host, moves a match that never ends, and the old host exits", async () => {
    await install();
    const { rooms } = await busyHost();
    await agones.deploy("v2");
    await becomes("old", { state: "ready", drain: { reason: "outdated", started: false } });
    await fleet.addServer("new");
    await expectMoved(rooms, "outdated");
    await soon(() => fleet.rollout()).toMatchObject({ currentHosts: 1, outdatedHosts: 0, shortage: null });
  });

  test("of a new build goes through a trial, which the Fleet's Events follow", async () => {
    await install({}, { rollout: { steps: [100, "pause"], stepSeconds: 1 } });
    const { rooms } = await busyHost();
    const events = () => agones.events("matchfleet", "Fleet");
    const untilPaused = () => soon(async () => (await events()).at(-1)).toMatch(/^Normal RolloutPaused/);
    await agones.deploy("v2");
    // So that the trial waits in its first stage until that has been seen.
    let allocate;
    agones.delay = new Promise((resolve) => (allocate = resolve));
    await fleet.addServer("new", { version: "v2" });
    await soon(events).toHaveLength(1);
    allocate();
    await untilPaused();
    expect([(await fleet.rollout()).version, (await fleet.listing("new")).trial]).toEqual(["v2", "unproven"]);

    await expect(fleet.admin.commandRollout("abort", "v3")).rejects.toThrow(
      "Build v2 is on trial, and not v3",
    );
    expect(await fleet.admin.commandRollout("abort", "v2")).toMatchObject({ trial: { state: "halted" } });
    await soon(() => hostsOf(rooms)).toEqual(["old"]);
    await soon(events).toHaveLength(4);
    expect(await fleet.admin.commandRollout("promote")).toEqual({ version: "v2", trial: null });
    await expectMoved(rooms, "outdated");
    expect(await events()).toEqual([
      "Normal RolloutRehearsal: Build v2: rehearsal",
      "Normal RolloutStep: Build v2: step 1 of 2, 100% of rooms",
      "Normal RolloutPaused: Build v2: paused at step 2 of 2, 100% of rooms",
      "Warning RolloutHalted: Build v2: halted. An operator aborted it.",
      "Normal RolloutPromoted: Build v2: promoted",
    ]);
  });

  test("puts no new room on an outdated host while a current one can take it", async () => {
    await install();
    await busyHost({ capacity: 100 });
    await Promise.all([fleet.match(), fleet.match()]);
    await agones.deploy("v2");
    // Too small for the drain to start, and soon the more loaded of the two.
    await fleet.addServer("new", { capacity: 2 });
    await becomes("new", { state: "ready" });
    const placed = [];
    for (let count = 0; count < 3; count++) placed.push(...hostsOf(await fleet.match()));
    expect(placed).toEqual(["new", "new", "old"]);
  });

  test("at the replica ceiling, the status and an Event say what blocks it", async () => {
    await install();
    const { rooms } = await busyHost();
    const policy = { buffer: { minReplicas: 1, maxReplicas: 1 } };
    const status = { scalingLimited: true, desiredReplicas: 1 };
    await agones.patch("FleetAutoscaler", "matchfleet", { spec: { policy }, status });
    await fleet.planned();
    await agones.deploy("v2");

    const shortage = "the Fleet is at its ceiling of 1 replica";
    const blockedBy = `no other host has capacity for 1 room: ${shortage}`;
    await becomes("old", { drain: { blockedBy } });
    expect(await fleet.rollout()).toMatchObject({ currentHosts: 0, outdatedHosts: 1, shortage });
    await fleet.match();
    await fleet.planned();
    expect(await agones.events("old")).toEqual([`Warning DrainWaiting: Drain (outdated): ${blockedBy}`]);
    expect(hostsOf(rooms)).toEqual(["old"]);
  });

  test("of an image that never becomes ready leaves old hosts serving, and its rollback leaves no drain", async () => {
    await install();
    const { old } = await busyHost({ capacity: 2 });
    const spare = await fleet.addServer("spare");
    await agones.deploy("broken");
    await agones.addObject("broken", { state: "Scheduled" });
    await soon(() => fleet.rollout()).toMatchObject({
      shortage: "new GameServers are not Ready (Scheduled)",
    });
    await fleet.match();
    expect(hostsOf(await fleet.match())).toEqual(["spare"]);

    await agones.deploy("v1");
    for (const id of ["old", "spare"]) {
      await becomes(id, { drain: null });
      await soon(async () => (await agones.events(id)).at(-1)).toMatch(/^Normal DrainCancelled/);
    }
    expect([old.duties, spare.duties, old.rooms, fleet.harm]).toEqual([["allocated"], ["allocated"], 2, 0]);
  });

  test("rolled back after the drain has started, keeps the old host and drains the new one", async () => {
    await install();
    const { rooms } = await busyHost({ movable: false });
    await agones.deploy("v2");
    await fleet.addServer("new");
    await becomes("old", { state: "draining" });
    await soon(() => agones.events("old")).toContain(
      "Warning DrainBlocked: Drain (outdated): 1 room cannot be loaded by another host and will finish in place",
    );
    rooms.push(...(await fleet.match()));
    expect(hostsOf(rooms)).toEqual(["old", "new"]);

    await agones.deploy("v1");
    await soon(() => agones.states()).toEqual({ old: "Allocated" });
    expect(await fleet.listing("old")).toMatchObject({ state: "ready", rooms: 2, drain: null });
    expect((await agones.events("old")).at(-1)).toMatch(/^Normal DrainCancelled/);
    expect(fleet.harm).toBe(0);
  });
});

describe("a drain", () => {
  test("follows the annotation, and its removal", async () => {
    await install();
    const { rooms } = await busyHost();
    await annotate("old", "true");
    const waiting = /^Warning DrainWaiting: Drain \(annotation\): no other host .* the Fleet to grow$/;
    await soon(() => agones.events("old")).toEqual([expect.stringMatching(waiting)]);
    await annotate("old", null);
    await becomes("old", { drain: null });
    await soon(() => agones.events("old")).toHaveLength(2);
    expect((await agones.events("old"))[1]).toMatch(/^Normal DrainCancelled/);

    await fleet.addServer("new");
    await annotate("old", "true");
    await expectMoved(rooms, "annotation");
  });

  test.each([
    ["cordon", { unschedulable: true }],
    ["taint", { taints: [{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }] }],
  ])("on a %s empties the node of busy and idle hosts", async (reason, change) => {
    await install();
    const node = await agones.addNode("leaving");
    const { rooms } = await busyHost({ node });
    const idle = await fleet.addServer("idle", { node });
    await fleet.addServer("new", { node: await agones.addNode("staying") });
    await agones.patchNode(node, change);
    await expectMoved(rooms, reason);
    await soon(() => agones.states()).toEqual({ new: "Allocated" });
    expect(idle.duties).toEqual(["shutdown"]);
  });

  test("starts at once on deletion, even with nowhere to go", async () => {
    await install();
    const { rooms } = await busyHost();
    await agones.patch("GameServer", "old", { metadata: { finalizers: ["agones.dev/controller"] } });
    await agones.remove("old");
    await becomes("old", { state: "draining", drain: { reason: "deleted" } });
    await fleet.addServer("new");
    await soon(() => fleet.listing("old")).toBeNull();
    await agones.patch("GameServer", "old", { metadata: { finalizers: null } });
    await expectMoved(rooms, "deleted");
  });

  test("by the operator ends with the host shut down", async () => {
    await install();
    const { rooms } = await busyHost();
    await fleet.addServer("new");
    await fleet.admin.drain("old");
    await expectMoved(rooms, "operator");
  });
});

describe("under faults", () => {
  test("only one of two replicas acts, and the other takes over", async () => {
    await install({}, { redisUrl: redis.url });
    const [first, second] = [fleet.replicas[0], await fleet.addReplica()];
    const acts = ({ logged, relay }) => ({
      duties: logged.filter((message) => message === "host given a duty").length,
      events: relay.calls.filter((call) => /^POST .*events/.test(call)).length,
    });
    const { rooms } = await busyHost();
    await annotate("old", "true");
    await soon(() => agones.events("old")).toHaveLength(1);
    await fleet.planned();
    expect([first, second].map(acts)).toEqual([
      { duties: 1, events: 1 },
      { duties: 0, events: 0 },
    ]);

    await fleet.stopReplica(first);
    await fleet.addServer("new");
    await expectMoved(rooms, "annotation");
    expect(acts(second).duties).toBe(2);
  });

  test("the GameServers of a dead node are deleted, unless their hosts are still heard", async () => {
    await install();
    const node = await agones.addNode("dead");
    const { rooms } = await busyHost({ node });
    await agones.addObject("spare", { state: "Ready", nodeName: node });
    await agones.addObject("starting", { state: "Scheduled", nodeName: await agones.addNode("alive") });
    await agones.patchNode(node, {
      taints: [{ key: "node.kubernetes.io/unreachable", effect: "NoSchedule" }],
    });
    await soon(() => agones.states()).toEqual({ old: "Allocated", starting: "Scheduled" });
    expect([hostsOf(rooms), fleet.harm, fleet.errors]).toEqual([["old"], 0, []]);
  });

  test("Agones is asked to allocate a silent spare once the fleet is short", async () => {
    await install();
    await busyHost({ capacity: 2 });
    await (await fleet.addServer("spare")).kill();
    await fleet.planned();
    expect(await agones.allocations()).toEqual([]);

    await fleet.match();
    const selectors = [{ matchLabels: { "agones.dev/gameserverset": "v1" } }];
    await soon(() => agones.allocations()).toContainEqual({ selectors });
    expect([await agones.states(), fleet.errors]).toEqual([{ old: "Allocated", spare: "Ready" }, []]);
  });

  test("a relist corrects a frozen watch, and the cache's age is a metric", async () => {
    await install({ relistSeconds: 2, minHosts: 3 });
    const [exited, forced] = [await fleet.addServer("exited"), await fleet.addServer("forced")];
    await soon(() => agones.states()).toEqual({ exited: "Allocated", forced: "Allocated" });
    const age = () => fleet.metric('matchfleet_kubernetes_cache_age_seconds{kind="GameServer"}');
    fleet.replicas[0].relay.freezesWatches = true;
    await exited.kill();
    await Promise.all([agones.remove("exited"), agones.remove("forced")]);

    await soon(() => fleet.rollout()).toMatchObject({ currentHosts: 0 });
    expect(fleet.replicas[0].relay.withheld).toContain('"DELETED"');
    await soon(() => fleet.listing("exited")).toBeNull();
    await soon(() => forced.core.standing.draining).toBe(true);
    await soon(age).toBeGreaterThan(1);
    await soon(age).toBeLessThan(1);
  });

  test("while the API fails or hangs, matches are placed and hosts link again, even with a new token", async () => {
    await install({ relistSeconds: 1 });
    const { old, rooms } = await busyHost();
    const { relay } = fleet.replicas[0];
    for (const mode of ["failing", "silent"]) {
      const { links } = old;
      old.token = await api.tokenFor(fleet.namespace, HOST_ACCOUNT, { audience: HOST_AUDIENCE, pod: "old" });
      relay.become(mode);
      old.dropLink();
      await vi.waitUntil(() => old.links > links && old.core.isLinked, WAIT);
    }
    await soon(() => fleet.metric('matchfleet_kubernetes_cache_age_seconds{kind="Node"}')).toBeGreaterThan(3);
    rooms.push(...(await fleet.match()));
    expect([hostsOf(rooms), old.duties, fleet.harm]).toEqual([["old"], ["allocated"], 0]);

    relay.become("up");
    await fleet.addServer("new");
    await annotate("old", "true");
    await expectMoved(rooms, "annotation");
  });
});
