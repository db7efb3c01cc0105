import { setTimeout as pause } from "node:timers/promises";
import { Keyring } from "../../../control-plane/auth/keyring.js";
import { systemClock } from "../../../protocol/clock.js";
import { FEED_PING_MS } from "../../../protocol/feed.js";
import { Processes, SIGNING_SECRET } from "../../support/processes.js";
import { startRedis } from "../../support/redis.js";
import { inParallel } from "../harness/in-parallel.js";
import { LARGE_FLEET_HEAP, metricOf, rssMibOf } from "../harness/replica-gauges.js";
import { guestToken, openEventSocket } from "../harness/stand-in-players.js";

/** These are open in both windows, so that the figures leave out what only the first sockets cost. */
const FIRST_SOCKETS = 1000;

export interface SocketFigures {
  readonly kibEach: number;
  readonly coresPer10000AtRest: number;
  readonly cpuMsToOpen: number;
}

/** What `count` more event sockets cost one replica. */
export async function measureEventSockets(count: number): Promise<SocketFigures> {
  const [processes, redis] = [new Processes(), await startRedis()];
  const signer = new Keyring(systemClock, [SIGNING_SECRET]);
  try {
    const env = { NODE_ENV: "production", NODE_OPTIONS: LARGE_FLEET_HEAP };
    const replica = await processes.controlPlane({ args: ["--redis", redis.url], env });
    const cpuSecondsOf = async (work: () => Promise<unknown>): Promise<number> => {
      const before = await metricOf([replica], "process_cpu_seconds_total");
      await work();
      return (await metricOf([replica], "process_cpu_seconds_total")) - before;
    };
    const add = async (sockets: number): Promise<{ opening: number; resting: number; mib: number }> => {
      const open = async (): Promise<unknown> => openEventSocket(replica.url, await guestToken(signer));
      const opening = await cpuSecondsOf(() => inParallel(sockets, 16, open));
      await pause(FEED_PING_MS / 2);
      const resting = await cpuSecondsOf(() => pause(FEED_PING_MS));
      return { opening, resting, mib: rssMibOf(replica, "now") };
    };
    const [few, many] = [await add(FIRST_SOCKETS), await add(count)];
    const open = await metricOf([replica], "matchfleet_event_sockets");
    if (open !== FIRST_SOCKETS + count) throw new Error(`Only ${open} event sockets stayed open.`);
    return {
      kibEach: (1024 * (many.mib - few.mib)) / count,
      coresPer10000AtRest: (10_000 * (many.resting - few.resting)) / (FEED_PING_MS / 1000) / count,
      cpuMsToOpen: (1000 * many.opening) / count,
    };
  } finally {
    await processes.stopAll();
    await redis.stop();
  }
}
