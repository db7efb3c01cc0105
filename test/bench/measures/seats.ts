import { Redis } from "ioredis";
import { eventually } from "../../support/eventually.js";
import { inParallel } from "../harness/in-parallel.js";
import { ask, Rig } from "../harness/rig.js";
import type { Figures } from "../harness/spread.js";
import type { Usage } from "../programs/probe.js";
import { IDLE_ROOM } from "../workload.js";
import type { Timing } from "./play.js";
import type { Desk, OpenDesk } from "./seat-desks.js";

const IN_FLIGHT = 32;
const ROOMS_PER_BATCH = 32;
const SEATS_PER_BATCH = ROOMS_PER_BATCH * IDLE_ROOM.seats;
/** The clock stops at the last request: after it, one straggler would be timed with nothing else in flight. */
const SEATS_TIMED = SEATS_PER_BATCH - IN_FLIGHT;

export function measureSeats(open: OpenDesk, runningRooms: number, timing: Timing): Promise<Figures> {
  return Rig.use(async (rig) => {
    const desk = await open(rig, runningRooms);
    const redis = new Redis(await rig.redisUrl());
    try {
      await seatFor(timing.warmUpSeconds, desk, redis, runningRooms);
      return await seatFor(timing.seconds, desk, redis, runningRooms);
    } finally {
      redis.disconnect();
    }
  });
}

/** Times batches. Between them their rooms are closed, so that a faster side does not face more rooms. */
async function seatFor(seconds: number, desk: Desk, redis: Redis, runningRooms: number): Promise<Figures> {
  const cpuSeconds = async (): Promise<number> =>
    (await ask<Usage>(desk.server, "probe", "usage")).cpuSeconds + (await redisCpuSeconds(redis));
  const total = { batches: 0, seconds: 0, cpuSeconds: 0 };
  const deadlineMs = performance.now() + seconds * 1000;
  do {
    const batch = await desk.prepare(SEATS_PER_BATCH);
    const cpuBefore = await cpuSeconds();
    const startMs = performance.now();
    await inParallel(SEATS_PER_BATCH, IN_FLIGHT, (index) => {
      if (index === SEATS_PER_BATCH - 1) total.seconds += (performance.now() - startMs) / 1000;
      return batch.seat(index);
    });
    total.cpuSeconds += (await cpuSeconds()) - cpuBefore;
    total.batches++;
    await batch.clear();
    await eventually(`${runningRooms} rooms are running`, async () => (await desk.rooms()) === runningRooms);
  } while (performance.now() < deadlineMs);
  return {
    seatsPerSecond: (total.batches * SEATS_TIMED) / total.seconds,
    cpuMsPerRoom: (1000 * total.cpuSeconds) / (total.batches * ROOMS_PER_BATCH),
    seatsTimed: total.batches * SEATS_TIMED,
  };
}

async function redisCpuSeconds(redis: Redis): Promise<number> {
  const times = (await redis.info("cpu")).matchAll(/^used_cpu_(?:sys|user):(\S+)/gm);
  return Array.from(times, ([, seconds]) => Number(seconds)).reduce((sum, seconds) => sum + seconds);
}
