import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Redis } from "ioredis";
import { Keyring } from "../../../control-plane/auth/keyring.js";
import { every, systemClock } from "../../../protocol/clock.js";
import { messageOf } from "../../../protocol/errors.js";
import { eventually } from "../../support/eventually.js";
import { HOST_KEY, Processes, SIGNING_SECRET, type ControlPlaneProcess } from "../../support/processes.js";
import { startRedis } from "../../support/redis.js";
import { inParallel } from "../harness/in-parallel.js";
import { LARGE_FLEET_HEAP, errorsOf, metricOf, rssMibOf } from "../harness/replica-gauges.js";
import { MATCH_MS, SEATS, StandInHost } from "../harness/stand-in-host.js";
import { guestToken, openEventSocket } from "../harness/stand-in-players.js";
import { takeSeat } from "./seat-desks.js";

const CONFIG = fileURLToPath(new URL("../turnover.yaml", import.meta.url));
const PLAYLISTS = ["red", "blue"];
const ADOPTIONS_PER_SECOND = 600;
/** Until rooms that have ended are also closing, and the code is compiled. */
const WARM_UP_MS = 12_000;
const ARRIVALS_MS = 20;
/** What it costs to keep an event socket is measured apart, since one machine cannot hold them all. */
const SOCKET_MS = 1000;
const WAIT_MS = 60_000;

export interface TurnoverOptions {
  readonly hosts: number;
  readonly rooms: number;
  readonly seconds: number;
  readonly replicas: number;
}

export interface TurnoverFigures {
  readonly rooms: number;
  readonly seatsPerSecond: number;
  readonly resultsPerSecond: number;
  /** From a ticket's request to its seat, which includes the wait for seven other players. */
  readonly seatMs: { readonly median: number; readonly p99: number };
  /** The first began as the leader. */
  readonly replicas: readonly { cores: number; rssMib: number; peakRssMib: number }[];
  readonly redis: {
    readonly cores: number;
    readonly usedMib: number;
    readonly inMbPerSecond: number;
    readonly outMbPerSecond: number;
    readonly commandsPerSecond: number;
    readonly bytesPerResult: number;
  };
  /** The stand-ins' own, which take the same cores. */
  readonly standInCores: number;
  /** All should be 0. */
  readonly faults: Record<"brokenLinks" | "errors" | "failedPlayers" | "lostMatches" | "rewinds", number>;
}

/** A fleet in its steady state: matches end, and as many new players queue as have left. */
export async function measureTurnover(options: TurnoverOptions): Promise<TurnoverFigures> {
  // As the chart runs it.
  const redis = await startRedis({ config: ["appendonly yes"] });
  const run = new Run(options, redis.url);
  try {
    return await run.measure();
  } finally {
    await run.stop();
    await redis.stop();
  }
}

class Run {
  private readonly processes = new Processes();
  private readonly signer = new Keyring(systemClock, [SIGNING_SECRET]);
  private readonly redis: Redis;
  private readonly hosts: StandInHost[] = [];
  private readonly replicas: ControlPlaneProcess[] = [];
  private readonly seatMs: number[] = [];
  private failedPlayers = 0;
  private stopArrivals: (() => void) | undefined;

  constructor(
    private readonly options: TurnoverOptions,
    private readonly redisUrl: string,
  ) {
    this.redis = new Redis(redisUrl);
  }

  async measure(): Promise<TurnoverFigures> {
    const { options, replicas, hosts } = this;
    await this.fill();
    say("Turning over");
    for (const host of hosts) host.staggerRooms();
    this.startArrivals();
    await pause(WARM_UP_MS);

    say("Measuring");
    const before = await this.counters();
    await pause(options.seconds * 1000);
    const after = await this.counters();
    const rate = (name: string): number =>
      (after[name]! - before[name]!) / (after.seconds! - before.seconds!);
    const waits = this.seatMs.slice(before.seats, after.seats).sort((one, other) => one - other);
    const figures = {
      rooms: await metricOf(replicas, "matchfleet_fleet_rooms"),
      seatsPerSecond: rate("seats"),
      resultsPerSecond: rate("results"),
      seatMs: { median: waits[waits.length >> 1]!, p99: waits[Math.floor(0.99 * waits.length)]! },
      replicas: replicas.map((replica, at) => ({
        cores: rate(`cpu${at}`),
        rssMib: rssMibOf(replica, "now"),
        peakRssMib: rssMibOf(replica, "peak"),
      })),
      standInCores: rate("ownCpu"),
      faults: {
        brokenLinks: hosts.reduce((sum, host) => sum + host.opened - 1, 0),
        errors: errorsOf(replicas),
        failedPlayers: this.failedPlayers,
        lostMatches: await metricOf(replicas, "matchfleet_matches_lost_total"),
        rewinds: await metricOf(replicas, "matchfleet_rewinds_total"),
      },
    };
    await this.stopFleet();
    const redis = {
      cores: rate("used_cpu_sys") + rate("used_cpu_user"),
      usedMib: after.used_memory! / 2 ** 20,
      inMbPerSecond: rate("total_net_input_bytes") / 1e6,
      outMbPerSecond: rate("total_net_output_bytes") / 1e6,
      commandsPerSecond: rate("total_commands_processed"),
      bytesPerResult: await this.bytesPerResult(),
    };
    return { ...figures, redis };
  }

  async stop(): Promise<void> {
    await this.stopFleet();
    this.redis.disconnect();
  }

  private async stopFleet(): Promise<void> {
    this.stopArrivals?.();
    this.stopArrivals = undefined;
    await this.processes.stopAll();
    await Promise.all(this.hosts.map((host) => host.stop()));
  }

  private async fill(): Promise<void> {
    const { options, replicas, hosts } = this;
    const env = { NODE_ENV: "production", NODE_OPTIONS: LARGE_FLEET_HEAP };
    const args = ["--redis", this.redisUrl, "--config", CONFIG];
    while (replicas.length < options.replicas)
      replicas.push(await this.processes.controlPlane({ args, env }));
    say("Linking hosts");
    await inParallel(options.hosts, 16, async (at) => {
      const host = new StandInHost({
        hostId: `host-${at}`,
        version: "v1",
        isReady: true,
        token: HOST_KEY,
        controlPlaneUrl: replicas[at % replicas.length]!.internalUrl,
        slowdown: 1,
        playsOn: `node-${at}`,
        onDuty() {},
      });
      hosts.push(host);
      await eventually("a host has linked", () => host.isUp, WAIT_MS);
    });
    say("Adding rooms");
    await inParallel(options.rooms, ADOPTIONS_PER_SECOND / 10, async (at) => {
      hosts[at % hosts.length]!.addRoom(this.signer, PLAYLISTS[at % PLAYLISTS.length]);
      await pause(100);
    });
    await eventually("every room has a standby", () => hosts.every((host) => host.isProtected), WAIT_MS);
  }

  /** Players come at a steady rate, however long the earlier ones wait. */
  private startArrivals(): void {
    const [startMs, perMs] = [performance.now(), (this.options.rooms * SEATS) / MATCH_MS];
    let arrived = 0;
    this.stopArrivals = every(systemClock, ARRIVALS_MS, () => {
      while (arrived < perMs * (performance.now() - startMs)) {
        this.play(arrived++).catch((error: unknown) => {
          if (this.stopArrivals && this.failedPlayers++ === 0) say(`A player failed: ${messageOf(error)}`);
        });
      }
    });
  }

  private async play(serial: number): Promise<void> {
    const { url } = this.replicas[Math.floor(serial / PLAYLISTS.length) % this.replicas.length]!;
    const token = await guestToken(this.signer);
    const startMs = performance.now();
    await takeSeat(url, PLAYLISTS[serial % PLAYLISTS.length]!, token);
    this.seatMs.push(performance.now() - startMs);
    const socket = await openEventSocket(url, token);
    await pause(SOCKET_MS);
    socket.close();
  }

  private async counters(): Promise<Record<string, number>> {
    const { replicas } = this;
    const cpu = await Promise.all(
      replicas.map((replica) => metricOf([replica], "process_cpu_seconds_total")),
    );
    const { user, system } = process.cpuUsage();
    return {
      ...(await this.redisInfo()),
      ...Object.fromEntries(cpu.map((seconds, at) => [`cpu${at}`, seconds])),
      results: await metricOf(replicas, "matchfleet_results_total"),
      seats: this.seatMs.length,
      ownCpu: (user + system) / 1e6,
      seconds: performance.now() / 1000,
    };
  }

  private async redisInfo(): Promise<Record<string, number>> {
    const fields = (await this.redis.info()).matchAll(/^(\w+):([\d.]+)\r$/gm);
    return Object.fromEntries(Array.from(fields, ([, name, value]) => [name, Number(value)]));
  }

  /** By what deleting them frees, with their times and their index. */
  private async bytesPerResult(): Promise<number> {
    const { redis } = this;
    await redis.config("SET", "appendonly", "no");
    const results = await redis.keys("*:r:result:*");
    const listed = [...(await redis.keys("*:r:result-time:*")), ...(await redis.keys("*:i:results-by-time"))];
    const before = (await this.redisInfo()).used_memory!;
    for (const key of [...results, ...listed]) await redis.del(key);
    return (before - (await this.redisInfo()).used_memory!) / results.length;
  }
}

function say(step: string): void {
  console.error(`${Math.round(performance.now() / 1000)} s: ${step}`);
}
