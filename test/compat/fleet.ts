import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, inject } from "vitest";
import type { Installation } from "./installation.js";
import { eventually, freePort, type Child, type Sandbox } from "./sandbox.js";

export const GAME = fileURLToPath(new URL("game.ts", import.meta.url));
export const ADMIN_KEY = "the-operator-key";
const KEYS = {
  MATCHFLEET_ADMIN_KEY: ADMIN_KEY,
  MATCHFLEET_SIGNING_SECRET: "a-signing-secret-that-only-this-suite-uses",
};
const HOST_KEY = ["--host-key", "the-key-of-the-hosts"];
const GATEWAY_KEY = ["--gateway-key", "the-key-of-the-gateways"];

interface Call {
  readonly token?: string;
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A control plane as a plain HTTP client sees it. Calls are the operator's unless they give a token. */
export class Api {
  constructor(readonly url: string) {}

  send(route: string, { token = ADMIN_KEY, body, headers }: Call = {}): Promise<Response> {
    const [method, path] = route.split(" ");
    return fetch(this.url + path, {
      method,
      body: JSON.stringify(body),
      headers: {
        authorization: `Bearer ${token}`,
        ...(body && { "content-type": "application/json" }),
        ...headers,
      },
    });
  }

  /** Rejects on a refusal. */
  async call<Answer = Record<string, unknown>>(route: string, call?: Call): Promise<Answer> {
    const response = await this.send(route, call);
    const text = await response.text();
    if (!response.ok) throw new Error(`${route} answered ${response.status}: ${text}`);
    return text && JSON.parse(text);
  }

  hostBecomes(id: string, state: string): Promise<void> {
    return eventually(async () =>
      expect(await this.call(`GET /v1/admin/hosts/${id}`)).toMatchObject({ id, state }),
    );
  }
}

export interface Replica {
  readonly child: Child;
  readonly api: Api;
  readonly internalUrl: string;
}

export interface Server {
  readonly child: Child;
  readonly id: string;
  /** Serves its metrics and probes. */
  readonly probeUrl: string;
}

/** A Redis on loopback, and the commands of any installations around it. */
export class Fleet {
  private readonly children: Child[] = [];

  private constructor(
    readonly sandbox: Sandbox,
    readonly redisPort: number,
  ) {}

  static async start(sandbox: Sandbox, config: object): Promise<Fleet> {
    const port = await freePort();
    const redis = sandbox.spawn(inject("programs").redis, [
      "--port",
      `${port}`,
      "--bind",
      "127.0.0.1",
      "--save",
      "",
    ]);
    await redis.printed(/ready to accept connections/i);
    sandbox.write("matchfleet.yaml", JSON.stringify(config));
    sandbox.write("game.ts", readFileSync(GAME, "utf8"));
    return new Fleet(sandbox, port);
  }

  /** Every line that a process has logged as an error. */
  get errors(): string[] {
    return this.children.flatMap(({ stdout }) => stdout.match(/^\{"level":[56]0,.*/gm) ?? []);
  }

  /** Of a flag that `flags` repeats, the later holds. */
  async replica(installation: Installation, flags: readonly string[] = []): Promise<Replica> {
    const addresses = [
      "--port",
      "0",
      "--internal-port",
      "0",
      "--redis",
      `redis://127.0.0.1:${this.redisPort}`,
    ];
    const args = [
      "control-plane",
      "--guests",
      ...addresses,
      ...(flags.includes("--fleet") ? [] : HOST_KEY),
      ...flags,
    ];
    const { child, url, internalUrl } = await this.run<{ url: string; internalUrl: string }>(
      installation,
      args,
    );
    const api = new Api(url);
    await eventually(() => api.call("GET /readyz"));
    return { child, api, internalUrl };
  }

  async host(
    installation: Installation,
    id: string,
    replica: Replica,
    flags: readonly string[] = [],
  ): Promise<Server> {
    const host = await this.server(
      installation,
      ["host", this.sandbox.folder, ...HOST_KEY, ...flags],
      id,
      replica,
    );
    await replica.api.hostBecomes(id, "ready");
    return host;
  }

  async gateway(installation: Installation, port: number, replica: Replica): Promise<Server> {
    const args = ["gateway", "--port", `${port}`, ...GATEWAY_KEY];
    const gateway = await this.server(installation, args, `gateway-${port}`, replica);
    await eventually(async () => expect((await fetch(`${gateway.probeUrl}/readyz`)).status).toBe(200));
    return gateway;
  }

  private async server(
    installation: Installation,
    args: string[],
    id: string,
    replica: Replica,
  ): Promise<Server> {
    const flags = ["--id", id, "--control-plane", replica.internalUrl, "--metrics-port", "0"];
    const { child, metricsPort } = await this.run<{ metricsPort: number }>(installation, [...args, ...flags]);
    return { child, id, probeUrl: `http://127.0.0.1:${metricsPort}` };
  }

  private async run<Started>(
    installation: Installation,
    args: string[],
  ): Promise<Started & { child: Child }> {
    const config = ["--config", join(this.sandbox.folder, "matchfleet.yaml")];
    const child = this.sandbox.spawn(
      process.execPath,
      [installation.bin("matchfleet"), ...args, ...config],
      KEYS,
    );
    this.children.push(child);
    const [line] = await child.printed(/^.*"event":"started".*\n/m);
    return { ...JSON.parse(line), child };
  }
}

/** The flags that make a replica send its players to the gateway on this port. */
export function throughGateway(port: number): string[] {
  return ["--gateway-url", `ws://127.0.0.1:${port}`, ...GATEWAY_KEY];
}
