import type { CertificatePaths } from "../../../gateway/certificate-files.js";
import { freePort, logEntries, type Child } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { writeCertificate } from "../../support/front.js";
import { PROBED, type Rig } from "../harness/rig.js";
import type { Program } from "../harness/toolchain.js";
import type { Habits } from "../programs/crowd.js";
import type { ShapeName } from "../workload.js";

const GATEWAY_KEY_FLAG = ["--gateway-key", "gateway-key-for-the-benchmark"];
const PROTECT_MS = 60_000;

/** A server that is ready for players, and how to play on it. */
export interface Stage {
  readonly url: string;
  readonly crowd: Program;
  readonly habits: Habits;
  /** The certificate that the crowd is to trust. */
  readonly certFile?: string;
  readonly host: Child;
  readonly gateway?: Child;
  readonly controlPlane?: Child;
  /** Called once the players are in, so that all rooms are on `host`. Returns when they are protected. */
  readonly addStandby?: () => Promise<Child>;
  readonly checkpointSeconds?: () => Promise<number>;
}

export type Side = (rig: Rig, shape: ShapeName) => Promise<Stage>;

interface Variant extends Habits {
  readonly crowd?: Program;
  readonly overTls?: boolean;
  /** Matchfleet's TLS ends at a gateway. */
  readonly behindGateway?: boolean;
}

function loneServer(server: Program, crowd: Program, habits: Variant = {}): Side {
  return async (rig, shape) => {
    const port = await freePort();
    const tls = habits.overTls ? writeCertificate(rig.folder, "bench") : undefined;
    const host = await rig.startServer(server, { port, shape, tls });
    return {
      url: `${tls ? "https" : "http"}://127.0.0.1:${port}`,
      crowd,
      habits,
      certFile: tls?.certFile,
      host,
    };
  };
}

export const colyseus = (variant?: Variant): Side =>
  loneServer("colyseus-server.mjs", "colyseus-crowd.mjs", variant);
export const floor = loneServer("floor-server.ts", "floor-crowd.ts");

export function matchfleet({ crowd, behindGateway, overTls, ...habits }: Variant = {}): Side {
  return async (rig) => {
    const port = behindGateway ? await freePort() : undefined;
    const tls = overTls ? writeCertificate(rig.folder, "bench") : undefined;
    const controlPlane = await rig.startControlPlane(
      port ? ["--gateway-url", `${tls ? "wss" : "ws"}://127.0.0.1:${port}`, ...GATEWAY_KEY_FLAG] : [],
    );
    const [host, gateway] = await Promise.all([
      rig.startHost([controlPlane], ["--node", "one"]),
      port ? startGateway(rig, controlPlane.internalUrl, port, tls) : undefined,
    ]);
    const metric = (name: string): Promise<number> => readMetric(host.metricsPort, `matchfleet_host_${name}`);
    return {
      url: controlPlane.url,
      crowd: crowd ?? "matchfleet-crowd.ts",
      habits,
      certFile: tls?.certFile,
      host: host.child,
      gateway,
      controlPlane: controlPlane.child,
      async addStandby() {
        const standby = await rig.startHost([controlPlane], ["--node", "two"]);
        await eventually(
          "all rooms are protected",
          async () => (await metric("unprotected_rooms")) === 0,
          PROTECT_MS,
        );
        return standby.child;
      },
      checkpointSeconds: () => metric("checkpoint_seconds_total"),
    };
  };
}

async function startGateway(
  rig: Rig,
  controlPlaneUrl: string,
  port: number,
  tls?: CertificatePaths,
): Promise<Child> {
  const flags = ["--control-plane", controlPlaneUrl, "--port", String(port), "--metrics-port", "0"];
  if (tls) flags.push("--tls-cert", tls.certFile, "--tls-key", tls.keyFile);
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
