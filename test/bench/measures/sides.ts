import { freePort, logEntries, type Child } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { PROBED, type Rig } from "../harness/rig.js";
import type { Program } from "../harness/toolchain.js";
import type { ShapeName } from "../workload.js";

const GATEWAY_KEY_FLAG = ["--gateway-key", "gateway-key-for-the-benchmark"];

/** A server that is ready for players, and how to play on it. */
export interface Stage {
  readonly url: string;
  readonly crowd: Program;
  readonly inputsPerPacket?: number;
  readonly overUdp?: boolean;
  readonly host: Child;
  readonly gateway?: Child;
  readonly checkpointSeconds?: () => Promise<number>;
}

export type Side = (rig: Rig, shape: ShapeName) => Promise<Stage>;

function loneServer(server: Program, crowd: Program): Side {
  return async (rig, shape) => {
    const port = await freePort();
    return { url: `http://127.0.0.1:${port}`, crowd, host: await rig.startServer(server, { port, shape }) };
  };
}

export const colyseus = loneServer("colyseus-server.mjs", "colyseus-crowd.mjs");
export const floor = loneServer("floor-server.ts", "floor-crowd.ts");

interface Variant {
  readonly crowd?: Program;
  readonly inputsPerPacket?: number;
  readonly overUdp?: boolean;
  readonly behindGateway?: boolean;
}

export function matchfleet({ crowd, inputsPerPacket, overUdp, behindGateway }: Variant = {}): Side {
  return async (rig) => {
    const port = behindGateway ? await freePort() : undefined;
    const controlPlane = await rig.startControlPlane(
      port ? ["--gateway-url", `ws://127.0.0.1:${port}`, ...GATEWAY_KEY_FLAG] : [],
    );
    const [host, gateway] = await Promise.all([
      rig.startHost([controlPlane]),
      port ? startGateway(rig, controlPlane.internalUrl, port) : undefined,
    ]);
    return {
      url: controlPlane.url,
      crowd: crowd ?? "matchfleet-crowd.ts",
      inputsPerPacket,
      overUdp,
      host: host.child,
      gateway,
      checkpointSeconds: () => readMetric(host.metricsPort, "matchfleet_host_checkpoint_seconds_total"),
    };
  };
}

async function startGateway(rig: Rig, controlPlaneUrl: string, port: number): Promise<Child> {
  const flags = ["--control-plane", controlPlaneUrl, "--port", String(port), "--metrics-port", "0"];
  const child = rig.processes.spawn({
    args: ["gateway", ...flags, ...GATEWAY_KEY_FLAG, "--config", rig.configFile],
    env: PROBED,
  });
  const started = await child.waitFor("it started", () =>
    logEntries(child).find(({ event }) => event === "started"),
  );
  const readiness = `http://127.0.0.1:${Number(started.metricsPort)}/readyz`;
  await eventually("the gateway is ready", async () => (await fetch(readiness)).ok);
  return child;
}

export async function readMetric(port: number, name: string): Promise<number> {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const value = new RegExp(`^${name} (\\S+)$`, "m").exec(text)?.[1];
  if (value === undefined) throw new Error(`The host has no metric ${name}.`);
  return Number(value);
}
