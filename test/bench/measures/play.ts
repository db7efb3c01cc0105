import { setTimeout as pause } from "node:timers/promises";
import type { Child } from "../../support/processes.js";
import { ask, Rig } from "../harness/rig.js";
import type { Figures } from "../harness/spread.js";
import type { CrowdOptions, Traffic } from "../programs/crowd.js";
import type { Usage } from "../programs/probe.js";
import { SHAPES, type ShapeName } from "../workload.js";
import type { Side, Stage } from "./sides.js";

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
    const { url, inputsPerPacket = 1, overUdp = false } = stage;
    const crowd = rig.startProgram(stage.crowd, {
      url,
      players,
      shape,
      inputsPerPacket,
      overUdp,
    } satisfies CrowdOptions);
    await ask(crowd, "crowd", "traffic");
    await pause(warmUpSeconds * 1000);
    return observe({ stage, crowd, players, idle });
  });
}

export function measurePlay(play: Play, timing: Timing): Promise<Figures> {
  return whilePlaying(play, timing, async ({ stage, crowd, players, idle }) => {
    const read = async () => {
      const [host, gateway, traffic] = await Promise.all([
        ask<Usage>(stage.host, "probe", "usage"),
        stage.gateway && ask<Usage>(stage.gateway, "probe", "usage"),
        ask<Traffic>(crowd, "crowd", "traffic"),
      ]);
      return { host, gateway, traffic };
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
    const hostCores = perSecond(before.host, after.host, "cpuSeconds");
    const figures: Record<string, number> = {
      players,
      cpuMicros: microsPerPlayer(hostCores),
      bytesDown: rate("bytesDown"),
      rssKib: (after.host.rssBytes - idle.rssBytes) / 1024 / players,
      rssMib: after.host.rssBytes / 1024 ** 2,
      idleRssMib: idle.rssBytes / 1024 ** 2,
      latenessP99Ms,
      inputs: rate("inputs"),
      packetsUp: rate("packetsUp"),
      snapshots: rate("snapshots"),
      clientsChecked,
    };
    if (before.gateway && after.gateway) {
      const gatewayCores = perSecond(before.gateway, after.gateway, "cpuSeconds");
      figures.gatewayCpuMicros = microsPerPlayer(gatewayCores);
      figures.sumCpuMicros = microsPerPlayer(hostCores + gatewayCores);
    }
    if (checkpointsBefore && checkpointsAfter) {
      const seconds = (checkpointsAfter.atMs - checkpointsBefore.atMs) / 1000;
      const cores = (checkpointsAfter.seconds - checkpointsBefore.seconds) / seconds;
      figures.checkpointPercent = (100 * cores) / hostCores;
    }
    return figures;
  });
}

export function perSecond<Name extends string>(
  before: Record<Name | "atSeconds", number>,
  after: Record<Name | "atSeconds", number>,
  name: Name,
): number {
  return (after[name] - before[name]) / (after.atSeconds - before.atSeconds);
}
