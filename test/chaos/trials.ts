import { mkdirSync, writeFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Matchfleet } from "../../client/index.js";
import { udp } from "../../client/udp/index.js";
import arena from "../../examples/arena/game.js";
import { listen } from "../../runtime/listen.js";
import { Crowd, figuresOf, readingOf, type Reading, type Watch } from "../support/crowd.js";
import { eventually } from "../support/eventually.js";
import { startPostgres } from "../support/postgres.js";
import { ADMIN_KEY, freePort, logEntries, type HostProcess } from "../support/processes.js";
import { RedisFleet } from "../support/redis-fleet.js";

const WARM_UP_MS = 4000;
/** Long enough for a standby to have a journal of full length. */
const CALM_MS = 2000;
const HOSTS = 4;
/** A match with less time left is replaced, or it could end by itself during a strike. */
const LAST_SECONDS = 30;
const LOG_FOLDER = "test-output/chaos";

export const PATHS = ["direct", "gateway", "udp"] as const;
export type Path = (typeof PATHS)[number];

interface Stage {
  readonly players: number;
  readonly hosts?: number;
  readonly path?: Path;
  readonly warmUpMs?: number;
  readonly replicaFlags?: readonly string[];
}

async function withCrowd<Result>(
  { players, hosts, path, warmUpMs = WARM_UP_MS, replicaFlags }: Stage,
  trial: (fleet: RedisFleet, crowd: Crowd) => Promise<Result>,
): Promise<Result> {
  const fleet = await RedisFleet.start({ hosts, hasGateway: path === "gateway", replicaFlags });
  const crowd = new Crowd(
    fleet.replicas.map(({ url }) => url),
    path === "udp" ? udp() : undefined,
  );
  try {
    await crowd.join(players);
    await pause(warmUpMs);
    crowd.startMeasuring();
    return await trial(fleet, crowd);
  } finally {
    saveLogs(fleet);
    await crowd.stop();
    await fleet.stop();
  }
}

/** Each trial's under the time at which it ended, so that a rare fault's log outlasts the next run. */
function saveLogs({ replicas, hosts }: RedisFleet): void {
  mkdirSync(LOG_FOLDER, { recursive: true });
  const entries = [...replicas, ...hosts].flatMap(({ child }) => logEntries(child));
  entries.sort((one, other) => Number(one.time) - Number(other.time));
  const file = join(LOG_FOLDER, `${new Date().toISOString().replaceAll(":", "-")}.log`);
  writeFileSync(file, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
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

function hostMetric({ metricsPort }: HostProcess, name: string): Promise<number> {
  return metric(`http://127.0.0.1:${metricsPort}`, `matchfleet_host_${name} `);
}

async function resultsRecorded(fleet: RedisFleet): Promise<number> {
  const counts = await Promise.all(fleet.replicas.map(({ url }) => metric(url, "matchfleet_results_total")));
  return counts.reduce((sum, count) => sum + count);
}

async function allProtected(hosts: readonly HostProcess[]): Promise<void> {
  for (const host of hosts)
    await eventually(
      `${host.id} has standbys`,
      async () => (await hostMetric(host, "unprotected_rooms")) === 0,
    );
}

async function playGoesOnWithout(watches: readonly Watch[], { id }: HostProcess): Promise<void> {
  const rooms = watches.map(({ room }) => room);
  await eventually("every match goes on", () =>
    rooms.every((room) => room.status === "connected" && room.hostId !== id),
  );
  const ticks = rooms.map((room) => room.tick);
  await eventually("every room steps", () => rooms.every((room, index) => room.tick > ticks[index]!));
}

/**
 * Strikes the busiest of four hosts, again and again. Each time a new host takes its place, and its players start new
 * matches, since a room that loses host after host is taken for the cause. The figures are of the players struck.
 */
export function crashHosts(signal: "SIGKILL" | "SIGSTOP", kills: number, stage: Stage) {
  return withCrowd({ ...stage, hosts: HOSTS }, async (fleet, crowd) => {
    const living = [...fleet.hosts];
    const readings: Reading[] = [];
    const on = ({ id }: HostProcess): Watch[] => crowd.watches.filter(({ room }) => room.hostId === id);
    for (let kill = 1; kill <= kills; kill++) {
      await allProtected(living);
      // At any moment of the hosts' heartbeats and checkpoints.
      await pause(CALM_MS + 1000 * Math.random());
      const host = living.sort((one, other) => on(other).length - on(one).length).shift()!;
      const struck = on(host);
      crowd.startMeasuring();
      host.child.signal(signal);
      await playGoesOnWithout(struck, host);
      // Lost inputs show in later snapshots.
      await pause(500);
      readings.push(...struck.map(readingOf));
      await host.child.stop("SIGKILL");
      if (kill === kills) break;
      living.push(await fleet.addHost());
      const isEnding = ({ room }: Watch): boolean => room.view.secondsLeft < LAST_SECONDS;
      const ending = new Set(crowd.watches.filter(isEnding).map(({ room }) => room.id));
      const done = crowd.watches.filter((watch) => struck.includes(watch) || ending.has(watch.room.id));
      await crowd.leave(done);
      await crowd.join(done.length);
    }
    return { kills, ...figuresOf(readings) };
  });
}

/** Wakes the host afterwards, ends every match, and counts the copies and results. */
export function pauseHost(players: number) {
  return withCrowd({ players }, async (fleet, crowd) => {
    const host = fleet.hosts[0]!;
    await allProtected(fleet.hosts);
    host.child.signal("SIGSTOP");
    await playGoesOnWithout(crowd.watches, host);

    host.child.signal("SIGCONT");
    await eventually("the woken host has no room", async () => (await hostMetric(host, "rooms")) === 0);
    const figures = crowd.figures();
    const [rooms, copies] = [
      new Set(crowd.rooms.map(({ id }) => id)).size,
      await hostMetric(fleet.hosts[1]!, "rooms"),
    ];
    await crowd.leave();
    await eventually(
      "every room is gone",
      async () => (await (await asOperator(fleet, "/v1/admin/rooms")).json()).items.length === 0,
    );
    return { ...figures, rooms, copies, results: await resultsRecorded(fleet) };
  });
}

/** One host has all the rooms, and their standby is frozen or cut off. `calm` is the same length of play just before. */
export function loseStandby(how: "frozen" | "cut off", players: number) {
  return withCrowd({ players, hosts: 1 }, async (fleet, crowd) => {
    const peerPort = await freePort();
    const sockets: Socket[] = [];
    let isCut = false;
    const wire = createServer({ noDelay: true }, (near) => {
      const far = connect({ port: peerPort, host: "127.0.0.1", noDelay: true });
      for (const [from, to] of [
        [near, far],
        [far, near],
      ] as const)
        sockets.push(from.on("error", () => {}).on("data", (bytes) => isCut || to.write(bytes)));
    });
    const peerUrl = `ws://127.0.0.1:${await listen(wire, 0, "127.0.0.1")}`;
    try {
      const owner = fleet.hosts[0]!;
      const standby = await fleet.addHost(1, ["--peer-port", String(peerPort), "--peer-url", peerUrl]);
      await allProtected([owner]);
      const measure = async (): Promise<ReturnType<Crowd["figures"]>> => {
        crowd.startMeasuring();
        await pause(2 * CALM_MS);
        return crowd.figures();
      };
      const { longestPauseMs, longestCallMs } = await measure();
      if (how === "frozen") standby.child.signal("SIGSTOP");
      else isCut = true;
      const figures = await measure();
      const moved = crowd.rooms.filter(({ hostId }) => hostId !== owner.id).length;
      return { ...figures, moved, calm: { longestPauseMs, longestCallMs } };
    } finally {
      wire.close();
      for (const socket of sockets) socket.destroy();
    }
  });
}

/** One match ends during the outage. Redis comes back empty, which is the harder case. */
export function stopRedis(players: number, seconds: number) {
  return withCrowd({ players }, async (fleet, crowd) => {
    await fleet.redis.stop();
    await crowd.leave(crowd.watches.filter(({ room }) => room.id === crowd.rooms[0]!.id));
    const { status, headers } = await asOperator(fleet, "/v1/admin/hosts");
    await pause(seconds * 1000);

    await fleet.redis.restart();
    await eventually("the result is recorded", () => resultsRecorded(fleet));
    await crowd.join(2);
    const answer = { status, retryAfter: headers.get("retry-after") };
    return { ...crowd.figures(), ...answer, results: await resultsRecorded(fleet) };
  });
}

/** Two more players play one rated match after another, all through the outage. */
export async function stopPostgres(players: number, seconds: number) {
  const postgres = await startPostgres();
  const replicaFlags = ["--postgres", await postgres.newDatabase()];
  return withCrowd({ players, replicaFlags }, async (fleet, crowd) => {
    const rivals = fleet.replicas.map(({ url }) => new Matchfleet({ url, game: arena }));
    for (const rival of rivals) await rival.signInAsGuest("rival");
    await postgres.halt();
    let played = 0;
    for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs; played++) {
      const [winner, loser] = await Promise.all(rivals.map((rival) => rival.queue("rated")));
      await pause(CALM_MS);
      await loser!.leave();
      await eventually("the match ends", () => winner!.result);
      await winner!.leave();
    }
    await postgres.start();
    const inHistory = async (): Promise<number> => (await rivals[0]!.matches({ limit: 100 })).items.length;
    await eventually("the results are archived", async () => (await inHistory()) >= played);
    await pause(CALM_MS);
    return {
      ...crowd.figures(),
      played,
      inHistory: await inHistory(),
      rated: (await rivals[1]!.ratings())[0]!.matches,
    };
  }).finally(() => postgres.stop());
}
