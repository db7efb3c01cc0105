import { setTimeout as pause } from "node:timers/promises";
import { Redis } from "ioredis";
import { Keyring } from "../../../control-plane/auth/keyring.js";
import { every, systemClock } from "../../../protocol/clock.js";
import { messageOf } from "../../../protocol/errors.js";
import type { Duty } from "../../../runtime/link/messages.js";
import { eventually } from "../../support/eventually.js";
import { FLEET } from "../../support/kube-agones.js";
import { KubeApiServer } from "../../support/kube-apiserver.js";
import { Processes, SIGNING_SECRET, type ControlPlaneProcess } from "../../support/processes.js";
import { startRedis } from "../../support/redis.js";
import { inParallel } from "../harness/in-parallel.js";
import { LargeCluster, NAMESPACE } from "../harness/large-cluster.js";
import { errorsOf, metricOf, rssMibOf } from "../harness/replica-gauges.js";
import { StandInHost } from "../harness/stand-in-host.js";

const NODE_REPORT_MS = 300_000;
const SPARES = 3;
/** So many hosts at the front of the line keep one room each, so that both deploys move the same rooms. */
const FRONT_HOSTS = 100;
const WAIT_MS = 60_000;

export interface FleetOptions {
  readonly hosts: number;
  readonly rooms: number;
  readonly seconds: number;
  readonly slowdown: number;
  readonly replicas: number;
}

interface Window {
  readonly readsPerSecond: number;
  /** Of all replicas. */
  readonly cpuCores: number;
  readonly moves: number;
}

interface Deploy {
  readonly rooms: number;
  readonly atRest: Window;
  readonly deploying: Window;
}

export interface FleetFigures {
  readonly nodeBytes: number;
  readonly heapLimitMib: number;
  /** By replica. The first began as the leader. */
  readonly peakRssMib: readonly number[];
  readonly nodePagesListed: number;
  /** Links that broke, and errors that the replica logged. Both should be 0. */
  readonly brokenLinks: number;
  readonly errors: number;
  readonly few: Deploy;
  readonly many: Deploy;
  /** Reads per second in a deploy: with many rooms ÷ with few. */
  readonly ratio: number;
  /** The same with no deploy, when hosts still report every room. */
  readonly ratioAtRest: number;
}

export async function measureFleet(options: FleetOptions): Promise<FleetFigures> {
  const [api, redis] = await Promise.all([KubeApiServer.start(), startRedis()]);
  const run = new Run(options, new LargeCluster(api), redis.url);
  try {
    return await run.measure();
  } catch (error) {
    throw new Error(`${messageOf(error)}\n${run.log}`);
  } finally {
    await run.stop();
    await Promise.all([api.stop(), redis.stop()]);
  }
}

class Run {
  private readonly processes = new Processes();
  private readonly signer = new Keyring(systemClock, [SIGNING_SECRET]);
  private readonly redis: Redis;
  private readonly hosts: StandInHost[] = [];
  private readonly replicas: ControlPlaneProcess[] = [];
  private stopReports = (): void => {};

  constructor(
    private readonly options: FleetOptions,
    private readonly cluster: LargeCluster,
    private readonly redisUrl: string,
  ) {
    this.redis = new Redis(redisUrl);
  }

  get log(): string {
    return this.replicas.map(({ child }) => child.output.slice(-2000)).join("\n");
  }

  async measure(): Promise<FleetFigures> {
    const { cluster, options, hosts, signer } = this;
    const { kubeconfig, limitMib } = await cluster.install();
    await cluster.agones.deploy("v1");
    this.say("Making Nodes and GameServers");
    const sizes = await inParallel(options.hosts, 8, (at) => cluster.addNode(named("node", at)));
    const tokens = await inParallel(options.hosts, 8, (at) =>
      cluster.addServer(named("host", at), "v1", "Allocated", named("node", at)),
    );
    let reports = 0;
    this.stopReports = every(systemClock, NODE_REPORT_MS / options.hosts, () => {
      cluster.reportStatus(named("node", reports++ % options.hosts)).catch(warn);
    });

    // What V8 chooses in a container with the chart's limit.
    const heapLimitMib = limitMib / 2;
    const heap = `--max-old-space-size=${heapLimitMib} --max-semi-space-size=${Math.ceil(heapLimitMib / 256)}`;
    const launch = {
      args: ["--redis", this.redisUrl, "--fleet", FLEET, "--namespace", NAMESPACE],
      env: { KUBECONFIG: kubeconfig, NODE_ENV: "production", NODE_OPTIONS: heap, MATCHFLEET_HOST_KEY: "" },
    };
    while (this.replicas.length < options.replicas)
      this.replicas.push(await this.processes.controlPlane(launch));
    this.say("Linking hosts");
    await inParallel(options.hosts, 16, (at) => this.startHost(named("host", at), "v1", tokens[at]!, true));
    const few = await this.deploy("few");

    this.say("Rolling back, and listing everything again");
    await cluster.agones.deploy("v1");
    const pages = await cluster.nodePagesListed();
    cluster.cutConnections();
    await eventually(
      "the Nodes are listed again",
      async () => (await pause(1000), (await cluster.nodePagesListed()) > pages),
      WAIT_MS,
    );
    await this.until(
      "no drain is left",
      async () => (await this.metric("matchfleet_fleet_rooms_to_move")) === 0,
    );
    const back = hosts.slice(Math.min(FRONT_HOSTS, options.hosts / 2), options.hosts);
    await inParallel(options.rooms - options.hosts, 16, async (at) => {
      back[at % back.length]!.addRoom(signer);
      await pause(50);
    });
    const many = await this.deploy("many");

    return {
      nodeBytes: sizes[0]!,
      heapLimitMib,
      peakRssMib: this.peakRssMib(),
      nodePagesListed: await cluster.nodePagesListed(),
      brokenLinks: hosts.reduce((sum, host) => sum + host.opened - 1, 0),
      errors: errorsOf(this.replicas),
      few,
      many,
      ratio: many.deploying.readsPerSecond / few.deploying.readsPerSecond,
      ratioAtRest: many.atRest.readsPerSecond / few.atRest.readsPerSecond,
    };
  }

  async stop(): Promise<void> {
    this.stopReports();
    await this.processes.stopAll();
    await Promise.all(this.hosts.map((host) => host.stop()));
    this.redis.disconnect();
    this.cluster.close();
  }

  /** The first deploy has its build's trial, which is over before the window opens. */
  private async deploy(name: string): Promise<Deploy> {
    const { cluster, hosts } = this;
    const rooms = hosts.reduce((sum, host) => sum + host.roomCount, 0);
    await this.until(
      "all rooms are stored",
      async () => (await this.metric("matchfleet_fleet_rooms")) === rooms,
    );
    this.say(`Resting with ${rooms} rooms`);
    await pause(3000);
    const atRest = await this.window();

    this.say("Deploying");
    await cluster.agones.deploy("v2");
    await inParallel(SPARES, SPARES, async (at) => {
      const id = named(`new-${name}`, at);
      await this.startHost(id, "v2", await cluster.addServer(id, "v2", "Ready", named("node", at)), false);
    });
    const waiting = this.options.hosts - Math.min(FRONT_HOSTS, this.options.hosts / 2);
    await this.until(
      "hosts wait",
      async () => (await this.metric("matchfleet_fleet_blocked_drains")) >= waiting,
    );
    if (name === "few") await this.replicas[0]!.admin.commandRollout("promote");
    const moved = this.moves();
    await this.until("rooms move", () => this.moves() > moved);
    await pause(3000);
    return { rooms, atRest, deploying: await this.window() };
  }

  private async startHost(hostId: string, version: string, token: string, isReady: boolean): Promise<void> {
    const { agones } = this.cluster;
    const obey = async (duty: Duty): Promise<void> => {
      if (duty === "shutdown") return host.stop().then(() => agones.remove(hostId));
      if (host.isReady === (duty === "allocated")) return;
      await agones.patch("GameServer", hostId, { status: { state: host.isReady ? "Ready" : "Allocated" } });
      host.isReady = duty === "allocated";
    };
    const controlPlaneUrl = this.replicas[this.hosts.length % this.replicas.length]!.internalUrl;
    const host = new StandInHost({
      hostId,
      version,
      token,
      isReady,
      controlPlaneUrl,
      slowdown: this.options.slowdown,
      onDuty: (duty) => void obey(duty).catch(warn),
    });
    this.hosts.push(host);
    if (isReady) host.addRoom(this.signer);
    await eventually(`${hostId} has linked`, () => host.isUp, WAIT_MS);
  }

  /** A read is a key that Redis has looked up, for a command or inside a script. */
  private async window(): Promise<Window> {
    const sample = async (): Promise<number[]> => {
      const cpuSeconds = await this.metric("process_cpu_seconds_total");
      const [, hits, misses] = /keyspace_hits:(\d+)\s+keyspace_misses:(\d+)/.exec(
        await this.redis.info("stats"),
      )!;
      return [performance.now() / 1000, Number(hits) + Number(misses), cpuSeconds, this.moves()];
    };
    const before = await sample();
    await pause(this.options.seconds * 1000);
    const [seconds = 0, reads = 0, cpuSeconds = 0, moves = 0] = (await sample()).map(
      (each, at) => each - before[at]!,
    );
    return { readsPerSecond: reads / seconds, cpuCores: cpuSeconds / seconds, moves };
  }

  private moves(): number {
    return this.hosts.reduce((sum, host) => sum + host.arrivals, 0);
  }

  private peakRssMib(): number[] {
    return this.replicas.map((replica) => Math.round(rssMibOf(replica, "peak")));
  }

  private metric(name: string): Promise<number> {
    return metricOf(this.replicas, name);
  }

  private async until(what: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
    await eventually(what, () => pause(500).then(isSo), WAIT_MS);
  }

  private say(step: string): void {
    const peak = this.replicas.length > 0 ? `; peaks so far: ${this.peakRssMib().join(", ")} MiB` : "";
    console.error(`${Math.round(performance.now() / 1000)} s: ${step}${peak}`);
  }
}

function named(kind: string, at: number): string {
  return `${kind}-${String(at).padStart(5, "0")}`;
}

function warn(error: unknown): void {
  console.error(`warning: ${String(error)}`);
}
