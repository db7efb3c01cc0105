import { setTimeout as pause } from "node:timers/promises";
import { Redis } from "ioredis";
import { buildRelease } from "../../compat/build-release.js";
import { present, releases } from "../../compat/installation.js";
import type { HostProcess } from "../../support/processes.js";
import { ask, Rig } from "../harness/rig.js";
import type { Figures } from "../harness/spread.js";
import type { CrowdOptions } from "../programs/crowd.js";
import type { Usage } from "../programs/probe.js";
import { SHAPES, type ShapeName } from "../workload.js";
import { perSecond, type Timing } from "./play.js";
import { readMetric } from "./sides.js";

/** The store's slow copies come every 30 s, so a shorter run could miss them all. */
const STORE_PERIOD_SECONDS = 30;

export interface StandbyFleet {
  readonly players: number;
  readonly hosts: number;
  /** `release` is the last released build, which has no standbys. */
  readonly standbys: "remote" | "local" | "none" | "release";
  readonly hasLargeRoom?: boolean;
}

/** Plays the standard rooms on several hosts, and measures those hosts together, and Redis. */
export function measureStandbys(
  { players: wanted, hosts: count, standbys, hasLargeRoom }: StandbyFleet,
  timing: Timing,
): Promise<Figures> {
  const players = Math.ceil(wanted / SHAPES.standard.seats) * SHAPES.standard.seats;
  const release = standbys === "release" ? releases.at(-1)! : undefined;
  if (release) buildRelease(release, present.root);
  const options = {
    installation: release?.root,
    settings: standbys === "none" ? { fleet: { standbys: 0 } } : {},
  };
  return Rig.use(async (rig) => {
    const controlPlane = await rig.startControlPlane();
    const hosts: HostProcess[] = [];
    for (let index = 0; index < count; index++)
      hosts.push(
        await rig.startHost([controlPlane], standbys === "remote" ? ["--node", `node-${index}`] : []),
      );
    const play = (shape: ShapeName, size: number): Promise<unknown> => {
      const crowd: CrowdOptions = {
        url: controlPlane.url,
        players: size,
        shape,
      };
      return ask(rig.startProgram("matchfleet-crowd.ts", crowd), "crowd", "traffic");
    };
    if (hasLargeRoom) await play("large", SHAPES.large.seats);
    await play("standard", players);
    await pause(timing.warmUpSeconds * 1000);

    const redis = new Redis(await rig.redisUrl());
    const each = <Result>(command: string): Promise<Result[]> =>
      Promise.all(hosts.map(({ child }) => ask<Result>(child, "probe", command)));
    const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
    const hostMetric = async (name: string): Promise<number> =>
      release
        ? 0
        : sum(
            await Promise.all(
              hosts.map(({ metricsPort }) => readMetric(metricsPort, `matchfleet_host_${name}`)),
            ),
          );
    try {
      const journalBefore = await hostMetric("journal_bytes_total");
      await each("clearSteps");
      const [usageBefore, storeBefore] = [await each<Usage>("usage"), await storeUsage(redis)];
      await pause(Math.ceil(timing.seconds / STORE_PERIOD_SECONDS) * STORE_PERIOD_SECONDS * 1000);
      const [usageAfter, storeAfter] = [await each<Usage>("usage"), await storeUsage(redis)];
      const cores = sum(usageAfter.map((after, at) => perSecond(usageBefore[at]!, after, "cpuSeconds")));
      const seconds = storeAfter.atSeconds - storeBefore.atSeconds;
      return {
        players,
        cpuMicros: (cores * 1e6) / players,
        latenessP99Ms: Math.max(...(await each<number>("latenessP99Ms"))),
        redisBytes: perSecond(storeBefore, storeAfter, "bytes"),
        redisCommands: perSecond(storeBefore, storeAfter, "commands"),
        redisCalls: perSecond(storeBefore, storeAfter, "calls"),
        journalBytes: ((await hostMetric("journal_bytes_total")) - journalBefore) / seconds,
        standbyBytes: await hostMetric("standby_bytes"),
        unprotectedRooms: await hostMetric("unprotected_rooms"),
      };
    } finally {
      redis.disconnect();
    }
  }, options);
}

/** `commands` are those that replicas send. `calls` also counts what their scripts do inside Redis. */
async function storeUsage(
  redis: Redis,
): Promise<Record<"atSeconds" | "bytes" | "commands" | "calls", number>> {
  const info = await redis.info("everything");
  const read = (pattern: string): number => Number(new RegExp(`^${pattern}(\\d+)`, "m").exec(info)?.[1] ?? 0);
  const sent = ["evalsha", "eval", "mget", "zrange", "zrangebyscore", "info", "ping"].map((name) =>
    read(`cmdstat_${name}:calls=`),
  );
  return {
    atSeconds: performance.now() / 1000,
    bytes: read("total_net_input_bytes:"),
    commands: sent.reduce((total, calls) => total + calls),
    calls: read("total_commands_processed:"),
  };
}
