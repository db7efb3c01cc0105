import { setTimeout as pause } from "node:timers/promises";
import { Redis } from "ioredis";
import { flawsOf } from "../../../cli/load/report.js";
import { runLoad } from "../../../cli/load/run-load.js";
import type { GameContract } from "../../../protocol/game.js";
import type { Child, ControlPlaneProcess, HostProcess } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { ask, type Rig } from "../harness/rig.js";
import { bundleOf } from "../harness/toolchain.js";
import type { Usage } from "../programs/probe.js";
import { SHAPES } from "../workload.js";
import { trendOf, type MemoryTrend } from "./memory-trend.js";
import { leftovers, takeCensus, type Census, type StoreContents } from "./store-census.js";

const WAVE_PLAYERS = 3 * SHAPES.standard.seats;
const WAVE_SECONDS = 4;
const BETWEEN_DRAINS_MS = 3000;
/** Every so many drains, a new host takes rooms and then gets SIGTERM. */
const DRAINS_PER_VISITOR = 3;
const MEMORY_SAMPLES = 40;
/** Longer than a seat's grace, and than a host that has gone stays in the listing. */
const EMPTYING_MS = 45_000;

export interface SoakReport {
  readonly counts: Readonly<Record<"players" | "moves" | "drains" | "hostsStopped", number>>;
  readonly memory: Readonly<Record<string, MemoryTrend>>;
  readonly expiringKeys: Census;
  readonly failures: readonly string[];
}

/** Two replicas and two hosts that live throughout, under waves of new players and one drain after another. */
export class Soak {
  private readonly counts = { players: 0, moves: 0, drains: 0, hostsStopped: 0 };
  private readonly failures: string[] = [];
  private isOver = false;

  private constructor(
    private readonly rig: Rig,
    private readonly replicas: readonly ControlPlaneProcess[],
    private readonly hosts: readonly HostProcess[],
  ) {}

  static async start(rig: Rig): Promise<Soak> {
    const replicas = await Promise.all([rig.startControlPlane(), rig.startControlPlane()]);
    // One host on each replica, so that every move crosses replicas.
    return new Soak(rig, replicas, await Promise.all(replicas.map((replica) => rig.startHost([replica]))));
  }

  async run(minutes: number): Promise<SoakReport> {
    const redis = new Redis(await this.rig.redisUrl());
    try {
      // The fleet's one record of its builds is written a few seconds after its start.
      await eventually("the fleet has settled", async () => (await takeCensus(redis)).lasting["r:builds"]);
      const before = await takeCensus(redis);
      const [memory] = await Promise.all([this.watchMemory(minutes), this.churn(), this.drainInTurn()]);
      const { expiring } = await this.awaitEmptyStore(redis, before);
      const { counts, failures } = this;
      for (const [name, { flat }] of Object.entries(memory)) if (!flat) failures.push(`${name}: memory grew`);
      if (counts.moves === 0) failures.push("no room moved");
      return { counts, memory, expiringKeys: expiring, failures };
    } finally {
      redis.disconnect();
    }
  }

  private async churn(): Promise<void> {
    const { default: game } = (await import(bundleOf("game.ts"))) as { default: GameContract };
    for (let wave = 0; !this.isOver; wave++) {
      const { url } = this.replicas[wave % this.replicas.length]!;
      const report = await runLoad({
        url,
        game,
        playlist: "standard",
        players: WAVE_PLAYERS,
        seconds: WAVE_SECONDS,
      });
      this.counts.players += report.players;
      this.counts.moves += report.moves;
      const errors = Object.entries(report.errors).map(([code, count]) => `${code} ${count}`);
      this.failures.push(...[...flawsOf(report), ...errors].map((flaw) => `wave ${wave}: ${flaw}`));
    }
  }

  private async drainInTurn(): Promise<void> {
    const { admin } = this.replicas[0]!;
    while (!this.isOver) {
      const { id } = this.hosts[this.counts.drains % this.hosts.length]!;
      const visitor =
        this.counts.drains % DRAINS_PER_VISITOR === 0 && (await this.rig.startHost(this.replicas));
      await pause(BETWEEN_DRAINS_MS);
      await admin.drain(id);
      await eventually(`${id} is drained`, async () => (await admin.host(id))?.state === "drained");
      await admin.undrain(id);
      this.counts.drains++;
      if (!visitor) continue;
      const { code, signal } = await visitor.child.stop("SIGTERM");
      if (code !== 0) this.failures.push(`${visitor.id} ended with ${code ?? signal} after SIGTERM`);
      this.counts.hostsStopped++;
    }
  }

  private async watchMemory(minutes: number): Promise<Record<string, MemoryTrend>> {
    const named = (kind: string, processes: readonly { child: Child }[]) =>
      processes.map(({ child }, index) => ({ name: `${kind} ${index + 1}`, child, samples: [] as Usage[] }));
    const watched = [...named("replica", this.replicas), ...named("host", this.hosts)];
    const startMs = performance.now();
    for (let sample = 1; sample <= MEMORY_SAMPLES; sample++) {
      await pause(Math.max(0, startMs + (minutes * 60_000 * sample) / MEMORY_SAMPLES - performance.now()));
      for (const { child, samples } of watched)
        samples.push(await ask(child, "probe", "usageAfterCollection"));
      const heaps = watched.map(({ samples }) => (samples.at(-1)!.heapBytes / 1024 ** 2).toFixed(1));
      const { players, drains } = this.counts;
      console.error(
        `${sample}/${MEMORY_SAMPLES}: ${players} players, ${drains} drains, heaps ${heaps.join(" ")} MiB`,
      );
    }
    this.isOver = true;
    return Object.fromEntries(watched.map(({ name, samples }) => [name, trendOf(samples)]));
  }

  private async awaitEmptyStore(redis: Redis, before: StoreContents): Promise<StoreContents> {
    const deadlineMs = performance.now() + EMPTYING_MS;
    for (;;) {
      const after = await takeCensus(redis);
      const left = Object.entries(leftovers(before, after));
      if (left.length === 0 || performance.now() > deadlineMs) {
        this.failures.push(...left.map(([kind, count]) => `${count} left in Redis: ${kind}`));
        return after;
      }
      await pause(1000);
    }
  }
}
