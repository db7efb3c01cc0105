import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { Agent, request, type RequestOptions } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Child, freePort } from "./processes-child.js";
import { findProgram } from "./programs.js";
import { eventually } from "./eventually.js";

const AGONES_KINDS = [
  ["agones.dev", "Fleet"],
  ["agones.dev", "GameServerSet"],
  ["agones.dev", "GameServer"],
  ["autoscaling.agones.dev", "FleetAutoscaler"],
  // Agones answers these and stores none. Here they are stored, for a test to read.
  ["allocation.agones.dev", "GameServerAllocation"],
] as const;

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly [field: string]: unknown;
  };
  readonly [field: string]: unknown;
}

export function collectionOf(apiVersion: string, kind: string, namespace?: string): string {
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ""}/${kind.toLowerCase()}s`;
}

export function pathOf({ apiVersion, kind, metadata }: Manifest): string {
  return `${collectionOf(apiVersion, kind, metadata.namespace)}/${metadata.name}`;
}

/** A real kube-apiserver and etcd on loopback, with RBAC and Agones' kinds, but no controller and no kubelet. */
export class KubeApiServer {
  private readonly adminToken = randomUUID();
  private readonly children: Child[] = [];
  private agent: Agent | undefined;

  private constructor(
    readonly folder: string,
    private readonly port: number,
  ) {}

  static async start(): Promise<KubeApiServer> {
    const server = new KubeApiServer(await mkdtemp(join(tmpdir(), "matchfleet-kube-")), await freePort());
    try {
      await server.launch();
      await Promise.all(AGONES_KINDS.map(([group, kind]) => server.define(group, kind)));
      return server;
    } catch (error) {
      const output = server.children.map((child) => child.output.slice(-2000)).join("\n");
      await server.stop();
      throw new Error(`The API server did not start:\n${output}`, { cause: error });
    }
  }

  /** How to reach it, and trust it. */
  get endpoint(): RequestOptions {
    return { host: "127.0.0.1", port: this.port, agent: this.agent };
  }

  /** As the cluster's administrator unless another token is given. Rejects with the status of a refusal. */
  call<Reply>(method: string, path: string, body?: object, token: string = this.adminToken): Promise<Reply> {
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
    };
    return new Promise((resolve, reject) => {
      request({ ...this.endpoint, method, path, headers }, (response) => {
        const { statusCode = 0 } = response;
        text(response)
          .then((reply) => {
            if (statusCode >= 300) throw new Error(`${statusCode} from ${method} ${path}: ${reply}`);
            resolve(reply.startsWith("{") ? JSON.parse(reply) : reply);
          })
          .catch(reject);
      })
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
  }

  create(manifest: Manifest): Promise<Manifest> {
    return this.call(
      "POST",
      collectionOf(manifest.apiVersion, manifest.kind, manifest.metadata.namespace),
      manifest,
    );
  }

  /** From the TokenRequest API. By default it is for the API server, and bound to no pod. */
  async tokenFor(
    namespace: string,
    account: string,
    to: { audience?: string; pod?: string } = {},
  ): Promise<string> {
    const spec = {
      audiences: to.audience ? [to.audience] : [],
      boundObjectRef: to.pod && { apiVersion: "v1", kind: "Pod", name: to.pod },
    };
    const path = `${collectionOf("v1", "ServiceAccount", namespace)}/${account}/token`;
    return (await this.call<{ status: { token: string } }>("POST", path, { spec })).status.token;
  }

  async stop(): Promise<void> {
    this.agent?.destroy();
    await Promise.all(this.children.map((child) => child.stop("SIGKILL")));
    await rm(this.folder, { recursive: true, force: true });
  }

  private async launch(): Promise<void> {
    const { folder } = this;
    const [etcd, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    await writeFile(join(folder, "accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
    await writeFile(join(folder, "tokens.csv"), `${this.adminToken},admin,admin,system:masters\n`);
    await this.spawn("etcd", {
      "data-dir": "etcd",
      "listen-client-urls": etcd,
      "advertise-client-urls": etcd,
      "listen-peer-urls": peers,
      "initial-advertise-peer-urls": peers,
      "initial-cluster": `default=${peers}`,
      "unsafe-no-fsync": true,
    });
    const apiserver = await this.spawn("kube-apiserver", {
      "etcd-servers": etcd,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.0.0.0/24",
      "cert-dir": ".",
      "authorization-mode": "RBAC",
      "token-auth-file": "tokens.csv",
      "service-account-issuer": `https://127.0.0.1:${this.port}`,
      "service-account-key-file": "accounts.key",
      "service-account-signing-key-file": "accounts.key",
    });
    const certificate = join(folder, "apiserver.crt");
    await apiserver.waitFor(
      "it serves",
      () => (existsSync(certificate) && /Serving securely/.test(apiserver.output)) || null,
    );
    this.agent = new Agent({ ca: readFileSync(certificate), keepAlive: true });
    await this.answers("/readyz");
  }

  private async spawn(name: "etcd" | "kube-apiserver", flags: object): Promise<Child> {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // No environment, so that nothing points either program at another cluster.
    const child = new Child(await findProgram(name), args, { cwd: this.folder, env: {} });
    this.children.push(child);
    return child;
  }

  private async define(group: string, kind: string): Promise<void> {
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await this.create({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind, plural },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    });
    await this.answers(collectionOf(`${group}/v1`, kind));
  }

  private async answers(path: string): Promise<void> {
    await eventually(`${path} answers`, () => this.call("GET", path).catch(() => false));
  }
}
