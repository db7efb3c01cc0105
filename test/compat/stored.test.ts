import { Redis } from "ioredis";
import { Client } from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { unaccepted } from "./accepted.js";
import { runBusyFleet, type BusyFleet } from "./busy-fleet.js";
import type { Api, Replica } from "./fleet.js";
import { present, releases } from "./installation.js";
import { lostMetrics } from "./metrics.js";
import { arrivedAt, finish, playRound, signIn } from "./players.js";
import { decodeRecord, type WrittenRecord } from "./redis-log.js";
import { eventually, Sandbox } from "./sandbox.js";
import { Shape } from "./shapes.js";

const ADVICE =
  "Raise the format and convert the older one. If every reader can do without a new field, list it in accepted.ts";
/** These expire within a minute, and a busy machine may take that long to start a replica. */
const BRIEF_KINDS = ["rollout", "public-quota", "rate-window"];
/**
 * A result's time is found only through its index, as the list of results is. A sign of life is read only
 * for a running room, as in side-by-side.test.ts.
 */
const UNREAD_KINDS = ["result-time", "alive"];

function kindsOf(records: readonly WrittenRecord[]): string[] {
  return [...new Set(records.map(({ kind }) => kind))].sort();
}

function checkpointsIn(records: readonly WrittenRecord[]): Uint8Array[] {
  return records
    .filter(({ kind }) => kind === "checkpoint")
    .map((record) => (decodeRecord(record).value as { bytes: Uint8Array }).bytes);
}

describe.for(releases)("what release $name stored", (release) => {
  const sandboxes = [new Sandbox(), new Sandbox()] as const;
  let released: BusyFleet;
  let releasedWrites: WrittenRecord[];
  let presentWrites: WrittenRecord[];
  let presentMetrics: string;
  let unpack: (bytes: Uint8Array) => { origin: { parked: boolean } };

  beforeAll(async () => {
    unpack = await release.privateFunction("unpackPlainData");
    const [old, today] = await Promise.all([
      runBusyFleet(sandboxes[0], release),
      runBusyFleet(sandboxes[1], present),
    ]);
    [released, releasedWrites, presentWrites, presentMetrics] = [
      old,
      [...old.log.writes],
      [...today.log.writes],
      today.metrics,
    ];
    await sandboxes[1].close();
  });
  afterAll(() => Promise.all(sandboxes.map((sandbox) => sandbox.close())));

  test("includes every kind of record that the release defines", () => {
    const defined = release.search(/new Table\(\{\s*name: "([^"]+)"/g).map(({ found }) => found);
    expect(defined).toHaveLength(release.search(/(new Table\(\{)/g).length);
    expect(kindsOf(releasedWrites)).toEqual(defined.sort());
  });

  test("has the shapes and indexes that are written today under the same format", () => {
    const changes = kindsOf(releasedWrites).flatMap((kind) => {
      const [before = [], after = []] = [releasedWrites, presentWrites].map((writes) =>
        writes.filter((write) => write.kind === kind).map(decodeRecord),
      );
      if (after.length === 0) return `the ${kind} record is no longer written`;
      if (after[0]!.format > before[0]!.format) return [];
      const [indexes = [], kept = []] = [before, after].map((records) =>
        records.flatMap((record) => record.indexes),
      );
      const [shape, now] = [before, after].map((records) => Shape.of(records.map(({ value }) => value)));
      return [
        ...shape!.changesIn(now!, `the record ${kind}`),
        ...indexes
          .filter((index) => !kept.includes(index))
          .map((index) => `the record ${kind} has left the index ${index}`),
      ];
    });
    expect(unaccepted(changes), ADVICE).toEqual([]);
  });

  test("includes both a periodic checkpoint and a parked one", () => {
    const parked = checkpointsIn(releasedWrites).map((bytes) => unpack(bytes.subarray(1)).origin.parked);
    expect(new Set(parked)).toEqual(new Set([false, true]));
  });

  test("has checkpoints of the shape that is written today under the same format", () => {
    const [before, after] = [checkpointsIn(releasedWrites), checkpointsIn(presentWrites)];
    // The game's own state has cycles, and the game checks it.
    const shapeOf = (checkpoints: Uint8Array[]): Shape =>
      Shape.of(checkpoints.map((bytes) => ({ ...unpack(bytes.subarray(1)), state: null })));
    const isFormatRaised = after[0]![0]! > before[0]![0]!;
    const changes = isFormatRaised ? [] : shapeOf(before).changesIn(shapeOf(after), "checkpoint");
    expect(unaccepted(changes), ADVICE).toEqual([]);
  });

  // Here, because only a busy fleet shows its metrics' labels.
  test("came with metrics that are all still served", () => {
    expect(released.metrics).toMatch(/matchfleet_gateway_[^]*matchfleet_host_/);
    expect(unaccepted(lostMetrics(released.metrics, presentMetrics))).toEqual([]);
  });

  describe("opens under a present replica", () => {
    const answers = new Map<string, unknown>();
    let replica: Replica;
    let api: Api;
    let readsBefore: number;
    let writesBefore: Set<WrittenRecord>;

    beforeAll(async () => {
      const { fleet, log, rated, queued, lobby, parked, crashed } = released;
      const players = [
        rated.winner,
        queued.player,
        lobby.leader,
        released.kicked,
        ...parked.players,
        ...crashed.players,
      ];
      const routes = [
        "/v1/admin/rooms",
        "/v1/admin/queues",
        `/v1/admin/hosts/${released.drainedHost.id}`,
        "/v1/backend/results",
        `/v1/backend/rooms/${rated.roomId}/result`,
        `/v1/backend/tickets/${queued.ticket.id}`,
        ...[parked, crashed].map(({ rooms }) => `/v1/backend/rooms/${rooms[0]!.id}`),
        ...players.map(({ playerId }) => `/v1/backend/players/${playerId}`),
      ];
      for (const route of routes) answers.set(route, await released.replica.api.call(`GET ${route}`));
      await released.replica.child.stop("SIGTERM");

      const redis = new Redis(fleet.redisPort, "127.0.0.1");
      const brief = new Map(
        log.writes
          .filter(({ kind }) => BRIEF_KINDS.includes(kind))
          .map(({ kind, id, bytes }) => [`matchfleet:r:${kind}:${id}`, bytes]),
      );
      const writes = log.writes.length;
      for (const [key, bytes] of brief) await redis.set(key, bytes);
      await redis.quit();
      await eventually(() => expect(log.writes.length).toBeGreaterThanOrEqual(writes + brief.size));
      [readsBefore, writesBefore] = [log.reads.length, new Set(log.writes)];

      replica = await fleet.replica(present, released.replicaFlags);
      api = replica.api;
      await api.hostBecomes(released.drainedHost.id, "drained");
    });

    test("rooms, hosts, drains, players, tickets, ratings and results read as they did", async () => {
      const timeless = (answer: unknown): object =>
        JSON.parse(
          JSON.stringify(answer, (name, value) =>
            /^(waitedSeconds|(graceS|s)econdsLeft|pace)$/.test(name) ? undefined : value,
          ),
        );
      for (const [route, answer] of answers)
        expect.soft(await api.call(`GET ${route}`), route).toMatchObject(timeless(answer));
      expect(await api.call("GET /v1/admin/rollout")).toMatchObject(released.rollout);
    });

    test("a guest's token, a kept answer and a spent allowance hold", async () => {
      const repeat = await released.queued.askAgain();
      expect(repeat.headers.get("idempotent-replayed")).toBe("true");
      expect(await repeat.json()).toEqual(released.queued.ticket);
      await expect(released.guesser.client.joinLobby("ZZZZZ")).rejects.toMatchObject({
        code: "rate_limited",
      });
    });

    test("a lobby keeps its members, and its code lets another in", async () => {
      const { leader, view } = released.lobby;
      expect(await api.call("GET /v1/me/lobby", { token: leader.token })).toMatchObject(view);
      const { token } = await signIn(present, api);
      expect(await api.call("POST /v1/lobbies/join", { token, body: { code: view.code } })).toMatchObject({
        id: view.id,
      });
    });

    test("a parked room and a crashed one go on from their checkpoints on a present host", async () => {
      const { fleet, parked, crashed, kicked } = released;
      const host = await fleet.host(present, "upgraded", replica);
      for (const { rooms, presses } of [parked, crashed]) {
        await arrivedAt(host.id, rooms);
        expect(await playRound(rooms)).toBe(presses + rooms.length);
      }
      const { id } = parked.rooms[0]!;
      expect((await kicked.client.listRooms()).items).toMatchObject([
        { id, title: "All welcome", attributes: { map: "dunes" }, players: 2 },
      ]);
      await expect(kicked.client.joinRoom(id)).rejects.toMatchObject({ code: "forbidden" });
      await (await kicked.client.createRoom("open")).leave();
      for (const { players, rooms, presses } of [parked, crashed]) {
        expect(await finish(players[0]!, rooms)).toMatchObject({ data: { presses: presses + rooms.length } });
      }
    });

    test("a waiting ticket is matched, and a rating goes on from where it was", async () => {
      const { queued, rated } = released;
      const entering = rated.winner.client.queue("ranked", { attributes: { map: "ice" } });
      await eventually(() =>
        api.call(`POST /v1/tickets/${queued.ticket.id}/accept`, { token: queued.player.token }),
      );
      const rooms = [await entering, (await queued.player.client.rejoin())!];
      await playRound(rooms);
      const { playerId } = rated.winner;
      const earlier = (await rated.winner.client.result(rated.roomId)).ratings!.find(
        (change) => change.playerId === playerId,
      )!;
      expect((await finish(rated.winner, rooms)).ratings).toContainEqual(
        expect.objectContaining({ playerId, before: earlier.after }),
      );
    });

    test("a result that the webhook had refused is delivered", async () => {
      const { webhook, rated } = released;
      expect(webhook.refused[0]).toMatchObject({ data: { roomId: rated.roomId } });
      webhook.isOpen = true;
      await eventually(() =>
        expect(webhook.accepted).toContainEqual(
          expect.objectContaining({ data: expect.objectContaining({ roomId: rated.roomId }) }),
        ),
      );
      expect(webhook.accepted.find((body) => JSON.stringify(body).includes(rated.roomId))).toMatchObject(
        webhook.refused[0] as object,
      );
    });

    test("by now the records have been read as the release wrote them, with no error", () => {
      const read = kindsOf(released.log.reads.slice(readsBefore).filter((write) => writesBefore.has(write)));
      expect(
        kindsOf(releasedWrites).filter((kind) => !UNREAD_KINDS.includes(kind) && !read.includes(kind)),
      ).toEqual([]);
      expect(released.fleet.errors).toEqual([]);
    });

    test("results and ratings are carried over to an archive, though a replica is killed in the middle", async () => {
      const { fleet, rated, replicaFlags } = released;
      const postgres = await startPostgres();
      onTestFinished(() => postgres.stop());
      const url = await postgres.newDatabase();
      const routes = ["/v1/backend/results", `/v1/backend/players/${rated.winner.playerId}`];
      const readFrom = (from: Api) =>
        Promise.all(routes.map((route) => from.call<{ ratings?: [] }>(`GET ${route}`)));
      const [results, { ratings }] = await readFrom(api);
      const start = (flags = ["--postgres", url]) =>
        fleet.replica(present, [...replicaFlags, "--port", "0", "--internal-port", "0", ...flags]);
      const deputy = await start([]);
      const doomed = await start();

      // Two others have all the loops. Once they stop, it carries the ratings, and then waits for this lock.
      const client = new Client(url);
      await client.connect();
      await eventually(() => client.query("select from result_players"));
      await client.query("begin; lock table result_players");
      await Promise.all([replica, deputy].map(({ child }) => child.stop("SIGTERM")));
      await eventually(async () =>
        expect((await client.query("select from pg_locks where not granted")).rowCount).toBe(1),
      );
      await doomed.child.stop("SIGKILL");
      await client.end();

      const next = await start();
      await eventually(async () => expect((await readFrom(next.api))[0]).toEqual(results));
      const redis = new Redis(fleet.redisPort, "127.0.0.1");
      await redis.flushall().finally(() => redis.disconnect());
      expect(await readFrom(next.api)).toMatchObject([results, { ratings }]);
      expect(ratings).toMatchObject([{ matches: 2 }]);
    });
  });
});
