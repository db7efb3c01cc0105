import { setTimeout as pause } from "node:timers/promises";
import { Matchfleet } from "../../client/index.js";
import type { Room } from "../../client/room/room.js";
import arena from "../../examples/arena/game.js";
import { ADMIN_KEY, type HostProcess } from "../support/processes.js";
import { eventually } from "../support/eventually.js";
import { RedisFleet } from "../support/redis-fleet.js";

const SIGN_INS_AT_ONCE = 20;
const WARM_UP_MS = 4000;

/** Real SDK clients in this process, with what each has seen of its room. */
class Crowd {
  readonly watches: { room: Room; longestGapMs: number; lostTicks: number }[] = [];
  private readonly steering: NodeJS.Timeout;

  constructor(private readonly fleet: RedisFleet) {
    const axis = () => Math.floor(Math.random() * 3) - 1;
    this.steering = setInterval(
      () => this.rooms.forEach((room) => room.setInput({ x: axis(), y: axis() })),
      500,
    );
  }

  get rooms(): Room[] {
    return this.watches.map(({ room }) => room);
  }

  async join(count: number, playlist = "duel"): Promise<Room[]> {
    const first = this.watches.length;
    while (this.watches.length < first + count) {
      const batch = Math.min(SIGN_INS_AT_ONCE, first + count - this.watches.length);
      await Promise.all(Array.from({ length: batch }, (_, index) => this.addPlayer(index, playlist)));
    }
    return this.rooms.slice(first);
  }

  startMeasuring(): void {
    for (const watch of this.watches) watch.longestGapMs = watch.lostTicks = 0;
  }

  /** A gap lasts until the room steps again, so a welcome's first snapshot does not end it. */
  figures() {
    const most = (of: (watch: Crowd["watches"][number]) => number) =>
      Math.round(Math.max(...this.watches.map(of)));
    return {
      players: this.watches.length,
      longestPauseMs: most(({ longestGapMs }) => longestGapMs),
      mostPlayLostMs: most(({ lostTicks }) => (lostTicks * 1000) / arena.tickRate),
      rewound: this.rooms.filter(({ stats }) => stats.rewinds > 0).length,
      matchesLost: this.rooms.filter(({ status, result }) => status === "closed" && !result).length,
    };
  }

  async leave(): Promise<void> {
    clearInterval(this.steering);
    await Promise.allSettled(this.rooms.map((room) => room.leave()));
  }

  private async addPlayer(index: number, playlist: string): Promise<void> {
    const { replicas } = this.fleet;
    const client = new Matchfleet({ url: replicas[index % replicas.length]!.url, game: arena });
    await client.signInAsGuest("chaos");
    const room = (await client.queue(playlist)) as Room;
    const watch = { room, longestGapMs: 0, lostTicks: 0 };
    let [tick, steppedAt, hostId] = [room.tick, performance.now(), room.hostId];
    room.on("snapshot", () => {
      watch.lostTicks = Math.max(watch.lostTicks, tick - room.tick);
      if (room.tick > tick && room.hostId === hostId) {
        watch.longestGapMs = Math.max(watch.longestGapMs, performance.now() - steppedAt);
        steppedAt = performance.now();
      }
      ({ tick, hostId } = room);
    });
    this.watches.push(watch);
  }
}

async function withCrowd<Result>(
  players: number,
  trial: (fleet: RedisFleet, crowd: Crowd) => Promise<Result>,
) {
  const fleet = await RedisFleet.start();
  const crowd = new Crowd(fleet);
  try {
    await crowd.join(players);
    await pause(WARM_UP_MS);
    crowd.startMeasuring();
    return await trial(fleet, crowd);
  } finally {
    await crowd.leave();
    await fleet.stop();
  }
}

function asOperator(fleet: RedisFleet, path: string): Promise<Response> {
  return fetch(fleet.replicas[0]!.url + path, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
}

async function metric(url: string, name: string): Promise<number> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return lines
    .filter((line) => line.startsWith(name))
    .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

async function resultsRecorded(fleet: RedisFleet): Promise<number> {
  const counts = await Promise.all(fleet.replicas.map(({ url }) => metric(url, "matchfleet_results_total")));
  return counts.reduce((sum, count) => sum + count);
}

async function playGoesOnWithout(crowd: Crowd, { id }: HostProcess): Promise<void> {
  await eventually("every match goes on", () =>
    crowd.rooms.every((room) => room.status === "connected" && room.hostId !== id),
  );
  const ticks = crowd.rooms.map((room) => room.tick);
  await eventually("every room steps", () => crowd.rooms.every((room, index) => room.tick > ticks[index]!));
}

export function killHost(players: number) {
  return withCrowd(players, async (fleet, crowd) => {
    fleet.hosts[0]!.child.signal("SIGKILL");
    await playGoesOnWithout(crowd, fleet.hosts[0]!);
    return crowd.figures();
  });
}

/** Wakes the host afterwards, ends every match, and counts the copies and results. */
export function pauseHost(players: number) {
  return withCrowd(players, async (fleet, crowd) => {
    const host = fleet.hosts[0]!;
    host.child.signal("SIGSTOP");
    await playGoesOnWithout(crowd, host);
    const figures = crowd.figures();

    host.child.signal("SIGCONT");
    const copiesOn = ({ metricsPort }: HostProcess) =>
      metric(`http://127.0.0.1:${metricsPort}`, "matchfleet_host_rooms ");
    await eventually("the woken host has no room", async () => (await copiesOn(host)) === 0);
    const [rooms, copies] = [new Set(crowd.rooms.map(({ id }) => id)).size, await copiesOn(fleet.hosts[1]!)];
    await crowd.leave();
    await eventually(
      "every room is gone",
      async () => (await (await asOperator(fleet, "/v1/admin/rooms")).json()).items.length === 0,
    );
    return { ...figures, rooms, copies, results: await resultsRecorded(fleet) };
  });
}

/** One match ends during the outage. Redis comes back empty, which is the harder case. */
export function stopRedis(players: number, seconds: number) {
  return withCrowd(players, async (fleet, crowd) => {
    await fleet.redis.stop();
    const ending = crowd.watches.filter(({ room }) => room.id === crowd.rooms[0]!.id);
    for (const watch of ending) crowd.watches.splice(crowd.watches.indexOf(watch), 1);
    await Promise.all(ending.map(({ room }) => room.leave()));
    const { status, headers } = await asOperator(fleet, "/v1/admin/hosts");
    await pause(seconds * 1000);

    await fleet.redis.restart();
    await eventually("the result is recorded", () => resultsRecorded(fleet));
    await crowd.join(2);
    const answer = { status, retryAfter: headers.get("retry-after") };
    return { ...crowd.figures(), ...answer, results: await resultsRecorded(fleet) };
  });
}
