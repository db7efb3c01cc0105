import { setTimeout as pause } from "node:timers/promises";
import { Redis } from "ioredis";
import type { Child } from "../../support/processes.js";
import { ask, Rig } from "../harness/rig.js";
import type { Figures } from "../harness/spread.js";
import type { CrowdOptions, Traffic } from "../programs/crowd.js";
import type { Usage } from "../programs/probe.js";
import { SHAPES, type ShapeName } from "../workload.js";
import type { Side, Stage } from "./sides.js";

const PARTS = ["host", "standby", "gateway", "controlPlane", "redis"] as const;

export interface Timing {
  readonly warmUpSeconds: number;
  readonly seconds: number;
}

export interface Play {
  readonly side: Side;
  readonly shape: ShapeName;
  /** Rounded up to whole rooms. */
  readonly players: number;
}

export interface Playing {
  readonly stage: Stage;
  readonly crowd: Child;
  readonly standby: Child | undefined;
  readonly rig: Rig;
  readonly players: number;
  readonly idle: Usage;
}

/** Starts a side afresh, fills it with players, and lets it warm up. */
export function whilePlaying<Result>(
  { side, shape, players: wanted }: Play,
  { warmUpSeconds }: Timing,
  observe: (playing: Playing) => Promise<Result>,
): Promise<Result> {
  const { seats } = SHAPES[shape];
  const players = Math.ceil(wanted / seats) * seats;
  return Rig.use(async (rig) => {
    const stage = await side(rig, shape);
    const idle = await ask<Usage>(stage.host, "probe", "usageAfterCollection");
    const options: CrowdOptions = { ...stage.habits, url: stage.url, players, shape };
    const crowd = rig.startProgram(stage.crowd, options, { NODE_EXTRA_CA_CERTS: stage.certFile });
    await ask(crowd, "crowd", "traffic");
    const standby = await stage.addStandby?.();
    // As for the host, so that the garbage of its start is not counted.
    if (standby) await ask(standby, "probe", "usageAfterCollection");
    await pause(warmUpSeconds * 1000);
    return observe({ stage, crowd, standby, rig, players, idle });
  });
}

export function measurePlay(play: Play, timing: Timing): Promise<Figures> {
  return whilePlaying(play, timing, async ({ stage, crowd, standby, rig, players, idle }) => {
    const usageOf = (child?: Child) => child && ask<Usage>(child, "probe", "usage");
    const read = async () => {
      const [traffic, host, spare, gateway, controlPlane, redis] = await Promise.all([
        ask<Traffic>(crowd, "crowd", "traffic"),
        ...[stage.host, standby, stage.gateway, stage.controlPlane].map(usageOf),
        stage.controlPlane && rig.redisUrl().then(redisUsage),
      ]);
      return {
        traffic,
        host: host as Usage,
        standby: spare as Usage | undefined,
        gateway,
        controlPlane,
        redis,
      };
    };
    // Scraped outside the window, so that the host is not charged for it.
    const readCheckpoints = async () =>
      stage.checkpointSeconds && { seconds: await stage.checkpointSeconds(), atMs: performance.now() };

    const checkpointsBefore = await readCheckpoints();
    await ask(stage.host, "probe", "clearSteps");
    const before = await read();
    await pause(timing.seconds * 1000);
    const after = await read();
    const latenessP99Ms = await ask<number>(stage.host, "probe", "latenessP99Ms");
    const checkpointsAfter = await readCheckpoints();
    const clientsChecked = await ask<number>(crowd, "crowd", "checkState");

    const microsPerPlayer = (cores: number): number => (cores * 1e6) / players;
    const rate = (name: keyof Traffic): number => perSecond(before.traffic, after.traffic, name) / players;
    const coresOf = (part: (typeof PARTS)[number]): number =>
      before[part] && after[part] ? perSecond(before[part], after[part], "cpuSeconds") : 0;
    const hostCores = coresOf("host") + coresOf("standby");
    // A standby is the same program as the host, so it was as large when idle.
    const addedRss = [after.host, after.standby].reduce(
      (sum, usage) => sum + (usage ? usage.rssBytes - idle.rssBytes : 0),
      0,
    );
    const figures: Record<string, number> = {
      players,
      cpuMicros: microsPerPlayer(hostCores),
      allCpuMicros: microsPerPlayer(PARTS.reduce((sum, part) => sum + coresOf(part), 0)),
      bytesDown: rate("bytesDown"),
      rssKib: addedRss / 1024 / players,
      rssMib: after.host.rssBytes / 1024 ** 2,
      idleRssMib: idle.rssBytes / 1024 ** 2,
      latenessP99Ms,
      inputs: rate("inputs"),
      packetsUp: rate("packetsUp"),
      snapshots: rate("snapshots"),
      clientsChecked,
    };
    for (const part of PARTS)
      if (part !== "host" && after[part]) figures[`${part}CpuMicros`] = microsPerPlayer(coresOf(part));
    if (checkpointsBefore && checkpointsAfter) {
      const seconds = (checkpointsAfter.atMs - checkpointsBefore.atMs) / 1000;
      const cores = (checkpointsAfter.seconds - checkpointsBefore.seconds) / seconds;
      figures.checkpointPercent = (100 * cores) / hostCores;
    }
    return figures;
  });
}

async function redisUsage(url: string): Promise<Pick<Usage, "atSeconds" | "cpuSeconds">> {
  const redis = new Redis(url);
  const info = await redis.info("cpu").finally(() => redis.disconnect());
  const [system, user] = Array.from(
    info.matchAll(/^used_cpu_(?:sys|user):(\S+)/gm),
    ([, seconds]) => +seconds!,
  );
  return { atSeconds: performance.now() / 1000, cpuSeconds: system! + user! };
}

export function perSecond<Name extends string>(
  before: Record<Name | "atSeconds", number>,
  after: Record<Name | "atSeconds", number>,
  name: Name,
): number {
  return (after[name] - before[name]) / (after.atSeconds - before.atSeconds);
}
