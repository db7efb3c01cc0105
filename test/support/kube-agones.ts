import type { Duty } from "../../runtime/link/messages.js";
import type { Logger } from "../../runtime/logger.js";
import { collectionOf, pathOf, type KubeApiServer, type Manifest } from "./kube-apiserver.js";
import { KubeHost, type KubeHostOptions } from "./kube-host.js";

export const FLEET = "matchfleet";
export const HOST_ACCOUNT = "matchfleet-host";
export const HOST_AUDIENCE = "matchfleet-host";

export interface ServerOptions {
  readonly peer?: KubeHostOptions["peer"];
  readonly node?: string;
  readonly capacity?: number;
  readonly movable?: boolean;
  /** Hosts that share the default are one build, and need no trial. */
  readonly version?: string;
}

interface PostedEvent {
  readonly type: string;
  readonly reason: string;
  readonly message: string;
  readonly metadata: { readonly resourceVersion: string };
}

/** Plays Agones and the kubelets in one namespace: it makes the objects, and changes them as hosts would ask. */
export class AgonesStandIn {
  /** Duties are carried out only once this has settled. */
  delay: Promise<unknown> = Promise.resolve();
  private readonly hosts: KubeHost[] = [];
  private readonly images = new Set<string>();
  private readonly work = new Map<string, Promise<void>>();
  private image = "";
  private isStopped = false;

  constructor(
    private readonly api: KubeApiServer,
    private readonly namespace: string,
    private readonly controlPlaneUrls: () => readonly string[],
    private readonly logger: Logger,
  ) {}

  /** Changes the Fleet's template. As in Agones, an image that was deployed before gets its old set back. */
  async deploy(image: string): Promise<void> {
    const template = { spec: { template: { spec: { containers: [{ name: "game", image }] } } } };
    const { spec } = await this.patch<{ spec: object }>("Fleet", FLEET, { spec: { template } });
    this.image = image;
    if (this.images.has(image)) return;
    this.images.add(image);
    await this.api.create({ ...this.named("GameServerSet", image, { "agones.dev/fleet": FLEET }), spec });
  }

  /** Changes the Fleet and nothing that matters. Returns its new generation. */
  async touchFleet(): Promise<number> {
    const change = { spec: { touchedAt: performance.now() } };
    return (await this.patch<{ metadata: { generation: number } }>("Fleet", FLEET, change)).metadata
      .generation;
  }

  /** Returns the token that the pod would find in its volume. */
  async addPod(name: string): Promise<string> {
    const { namespace } = this;
    const spec = { serviceAccountName: HOST_ACCOUNT, containers: [{ name: "game", image: "game" }] };
    await this.api.create({ apiVersion: "v1", kind: "Pod", metadata: { name, namespace }, spec });
    return this.api.tokenFor(namespace, HOST_ACCOUNT, { audience: HOST_AUDIENCE, pod: name });
  }

  /** A GameServer of the present template, with nothing running in it. */
  async addObject(name: string, status: object, fleet = FLEET): Promise<void> {
    const labels = { "agones.dev/fleet": fleet, "agones.dev/gameserverset": this.image };
    await this.api.create({ ...this.named("GameServer", name, labels), status });
  }

  /** A Ready GameServer with its pod and a running host. */
  async addServer(id: string, options: ServerOptions = {}): Promise<KubeHost> {
    const { node = "", capacity = 4, movable = true, version = "test" } = options;
    const host: KubeHost = new KubeHost({
      id,
      token: await this.addPod(id),
      capacity,
      movable,
      version,
      peer: options.peer,
      controlPlaneUrls: this.controlPlaneUrls,
      logger: this.logger,
      onDuty: (duty) => {
        const before = this.work.get(id) ?? Promise.resolve();
        const done = before.then(() => this.delay).then(() => this.obey(host, duty));
        this.work.set(
          id,
          done.catch((err: unknown) => this.logger.error({ err }, "a duty failed")),
        );
      },
    });
    this.hosts.push(host);
    const ports = [{ name: "game", port: await host.listen() }];
    await this.addObject(id, { state: "Ready", address: "127.0.0.1", nodeName: node, ports });
    return host;
  }

  /** Returns its name, which is this namespace's own since nodes are shared. */
  async addNode(suffix: string, spec: object = {}): Promise<string> {
    const name = `${this.namespace}-${suffix}`;
    await this.api.create({ apiVersion: "v1", kind: "Node", metadata: { name }, spec });
    // The API server taints a new node as not ready, until its kubelet reports.
    await this.patchNode(name, { taints: null });
    return name;
  }

  async patchNode(name: string, spec: object): Promise<void> {
    await this.api.call("PATCH", `${collectionOf("v1", "Node")}/${name}`, { spec });
  }

  patch<Reply>(kind: string, name: string, change: object): Promise<Reply> {
    return this.api.call("PATCH", pathOf(this.named(kind, name)), change);
  }

  async remove(name: string): Promise<void> {
    await this.api.call("DELETE", pathOf(this.named("GameServer", name)));
  }

  /** The state of each GameServer, by name. */
  async states(): Promise<Record<string, string>> {
    const path = collectionOf("agones.dev/v1", "GameServer", this.namespace);
    const { items } = await this.api.call<{ items: (Manifest & { status: { state: string } })[] }>(
      "GET",
      path,
    );
    return Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status.state]));
  }

  /** What each GameServerAllocation has asked for. */
  async allocations(): Promise<unknown[]> {
    const path = collectionOf("allocation.agones.dev/v1", "GameServerAllocation", this.namespace);
    return (await this.api.call<{ items: Manifest[] }>("GET", path)).items.map(({ spec }) => spec);
  }

  /** Oldest first, as `Type Reason: message`. */
  async events(name: string, kind = "GameServer"): Promise<string[]> {
    const selector = `involvedObject.name=${name},involvedObject.kind=${kind}`;
    const path = `${collectionOf("v1", "Event", this.namespace)}?fieldSelector=${selector}`;
    const { items } = await this.api.call<{ items: PostedEvent[] }>("GET", path);
    return items
      .toSorted((one, other) => Number(one.metadata.resourceVersion) - Number(other.metadata.resourceVersion))
      .map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.hosts.map((host) => host.kill()));
  }

  private async obey(host: KubeHost, duty: Duty): Promise<void> {
    if (this.isStopped) return;
    if (duty === "shutdown") {
      await host.core.shutdown();
      await this.remove(host.id).catch(
        (error: Error) => error.message.startsWith("404") || Promise.reject(error),
      );
      return;
    }
    if (duty === "pooled") host.core.setReady(false);
    await this.patch("GameServer", host.id, { status: { state: duty === "pooled" ? "Ready" : "Allocated" } });
    if (duty === "allocated") host.core.setReady(true);
  }

  private named(kind: string, name: string, labels?: object): Manifest {
    const apiVersion = kind === "FleetAutoscaler" ? "autoscaling.agones.dev/v1" : "agones.dev/v1";
    return { apiVersion, kind, metadata: { name, namespace: this.namespace, labels } };
  }
}
