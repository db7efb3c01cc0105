import { describe, expect, test, vi } from "vitest";
import { ViewCodec } from "../../protocol/codec/index.js";
import type { Game } from "../../protocol/game.js";
import type { ControlOrder } from "../../runtime/link/messages.js";
import { playersNamed, walkers, type WalkersState } from "../rooms/game.fixture.js";
import { sweep } from "../../test/support/sweeps.js";
import { Client, Rig } from "./host.fixture.js";

describe("snapshots and events", () => {
  test("a new player gets a welcome, the roster and a snapshot at once, in one write", async () => {
    const rig = await Rig.start();
    await rig.open();
    const ann = await rig.join("ann");
    expect([ann.heard.map(({ type }) => type), ann.writes]).toEqual([["welcome", "roster", "snapshot"], 1]);
    expect(ann.last("welcome")).toMatchObject({ roomId: "room", hostId: "a", epoch: 1, seat: 0, ack: 0 });
    const bob = await rig.join("bob");
    expect([ann.all("notice"), bob.all("notice")]).toMatchObject([[{ kind: "joining", name: "bob" }], []]);
  });

  test("every second step, one capture, one delta, and one write per player", async () => {
    const rig = await Rig.start();
    const { ann, bob } = await rig.duel({ teamSize: 2, players: playersNamed("ann", "bob", "cy") });
    const cy = await rig.join("cy");
    await rig.pass(100);
    const [capture, encode] = [
      vi.spyOn(ViewCodec.prototype, "capture"),
      vi.spyOn(ViewCodec.prototype, "encode"),
    ];
    const writes = ann.writes;
    for (let seq = 1; seq <= 5; seq++) ann.input(seq, { x: 1, fire: true });
    await rig.pass(100);
    expect(ann.last("snapshot")).toMatchObject({ ack: 2, depth: 3, lost: 0, whole: false });
    await rig.pass(1900);
    expect([capture.mock.calls.length, encode.mock.calls.length, ann.writes - writes]).toEqual([20, 20, 20]);
    for (const other of [bob, cy]) expect(other.last("snapshot")!.state).toEqual(ann.last("snapshot")!.state);

    for (const client of [ann, bob, cy]) client.close();
    await rig.pass(1000);
    expect(capture).toHaveBeenCalledTimes(20);
    vi.restoreAllMocks();
  });

  test.each([
    ["shared", 0],
    ["spread", 50],
  ] as const)("rooms' phases are %s", async (snapshotPhase, offsetMs) => {
    const rig = await Rig.start({ settings: { steps: { snapshotPhase } } });
    const [first, second] = [await rig.duel({ id: "one" }), await rig.duel({ id: "two" })];
    expect(Math.abs(first.ann.snapshotTimesMs.at(-1)! - second.ann.snapshotTimesMs.at(-1)!)).toBe(offsetMs);
  });

  test("events arrive in order and once across a reconnect", async () => {
    const rig = await Rig.start();
    await rig.open();
    const ann = await rig.join("ann", {}, { acks: true });
    const bob = await rig.join("bob");
    for (let seq = 1; seq <= 6; seq++) bob.input(seq, { fire: true });
    await rig.pass(200);
    ann.ack(1);
    ann.close();
    await rig.pass(200);
    const { resume, timeline } = ann.last("welcome")!;
    const back = await rig.greet({ resume, acks: true, cursor: { event: 2, timeline } });
    expect(back.all("event").map(({ seq }) => seq)).toEqual([3, 4, 5, 6]);
    const refreshed = await rig.greet({ resume, acks: true });
    expect([refreshed.last("welcome")!.event, refreshed.all("event").length]).toEqual([2, 4]);
    const plain = await rig.greet({ resume: bob.last("welcome")!.resume });
    expect([bob.all("event").length, plain.all("event").length]).toEqual([6, 0]);
  });

  test("a player who was away beyond the log's bound sees the gap in the welcome", async () => {
    const rig = await Rig.start({ settings: { rooms: { maxEventLogBytes: 1024 } } });
    const { ann, bob } = await rig.duel();
    ann.close();
    for (let seq = 1; seq <= 16; seq++) bob.input(seq, { fire: true });
    await rig.pass(1000);
    const back = await rig.join("ann");
    expect(back.last("welcome")!.event).toBe(3);
    expect([back.all("event")[0]!.seq, bob.all("event").length]).toEqual([4, 16]);
  });
});

describe("sessions", () => {
  test("a newer connection replaces the older, whose late messages change nothing", async () => {
    const rig = await Rig.start();
    const { ann, bob } = await rig.duel();
    const newer = await rig.join("ann", { generation: 2 });
    ann.input(1, { x: 1 });
    ann.leave();
    ann.close();
    await rig.pass(200);
    expect([ann.error, newer.last("snapshot")!.ack, bob.all("notice")]).toEqual(["replaced", 0, []]);
    expect(rig.room().players[0]).toMatchObject({ presence: "connected", generation: 2, attached: true });
    expect((await rig.join("ann", { generation: 1 })).error).toBe("token_stale");
    expect((await rig.greet({ resume: ann.last("welcome")!.resume })).error).toBe("resume_invalid");
    expect(newer.isClosed).toBe(false);
  });

  test("five seconds of silence is a disconnect, and pongs count only without acks", async () => {
    const rig = await Rig.start();
    await rig.open();
    const [ann, bob] = [await rig.join("ann", {}, { acks: true }), await rig.join("bob")];
    await rig.pass(4900);
    expect(ann.isClosed).toBe(false);
    await rig.pass(200);
    expect([ann.error, rig.room().players[0]!.presence]).toEqual(["silent", "away"]);
    await rig.pass(20_000);
    expect(bob.isClosed).toBe(false);
  });

  test("a stall of the host is nobody's silence", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    rig.clock.stall(20_000);
    await rig.pass(100);
    expect(ann.isClosed).toBe(false);
  });

  test("a client that sends but never reads is dropped in bounded time", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    ann.answersProbes = false;
    for (let second = 0; second < 12; second++) {
      ann.ack(0);
      await rig.pass(1000);
    }
    expect(ann.error).toBe("too_slow");
  });

  test("a leave is reported at once, and the socket closes on release or after a second", async () => {
    const rig = await Rig.start();
    const { ann, bob } = await rig.duel();
    ann.leave();
    bob.leave();
    await rig.pass(0);
    expect(rig.room().players[0]).toMatchObject({ presence: "gone", attached: true });
    await rig.order({ type: "release", roomId: "room", playerIds: ["ann"] });
    await rig.pass(900);
    expect([ann.isClosed, ann.error, bob.isClosed]).toEqual([true, undefined, false]);
    await rig.pass(100);
    expect(bob.isClosed).toBe(true);
  });

  test("release also removes a player who has not left", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    await rig.order({ type: "release", roomId: "room", playerIds: ["ann", "stranger"] });
    expect([ann.error, (await rig.join("ann")).error]).toEqual(["seat_gone", "seat_gone"]);
  });

  test("a hello that beats `own` waits for it, but not for ever", async () => {
    const rig = await Rig.start();
    await rig.prepare();
    const ann = await rig.join("ann");
    await rig.pass(2000);
    const bob = await rig.join("bob");
    await rig.pass(1000);
    await rig.own();
    expect([ann.error, bob.heard[0]!.type]).toEqual(["room_restoring", "welcome"]);
  });

  test("joining while the room is disposed is a clean refusal", async () => {
    const rig = await Rig.start();
    await rig.open();
    const ann = new Client(rig, "binary");
    ann.hello({ token: rig.token("ann") });
    await rig.order({ type: "close", roomId: "room", epoch: 1 });
    expect([ann.heard.length, ann.error, ann.isClosed]).toEqual([1, "room_closed", true]);
    await rig.order({ type: "recorded", roomId: "room" });
    expect((await rig.join("bob")).error).toBe("room_not_found");
  });

  test("after thousands of joins and leaves every table is back at its starting size", async () => {
    const joins = sweep({ short: 2000, long: 8000 });
    const rig = await Rig.start();
    const before = rig.host.sizes;
    const names = Array.from({ length: 20 }, (_, index) => `player${index}`);
    let welcomes = 0;
    for (let round = 0; round < joins / names.length; round++) {
      const room = `room${round}`;
      await rig.open({ id: room, teamSize: 10, players: playersNamed(...names) });
      const clients = names.map(() => new Client(rig, "binary"));
      clients.forEach((client, index) => client.hello({ token: rig.token(names[index]!, { room }) }));
      await rig.pass(0);
      for (const client of clients) client.leave();
      await rig.pass(50);
      await rig.order(
        { type: "release", roomId: room, playerIds: names },
        { type: "recorded", roomId: room },
      );
      welcomes += clients.filter((client) => client.last("welcome") && client.isClosed).length;
      rig.sent.length = 0;
    }
    await rig.pass(36_000);
    expect([welcomes, rig.host.sizes, rig.rooms.size]).toEqual([joins, before, 0]);
    expect(rig.host.status()).toMatchObject({ players: 0, load: 0 });
  });
});

describe("rooms", () => {
  test("the result is reported at once, and kept until recorded", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    ann.input(1, { act: "win" });
    await rig.pass(100);
    expect(ann.last("ended")).toEqual({ type: "ended", outcome: "finished", winner: 0, data: { by: 0 } });
    expect(rig.room()).toMatchObject({ stage: "running", result: { outcome: "finished" } });
    await rig.pass(6000);
    expect([ann.isClosed, ann.all("ended").length, rig.room().stage]).toEqual([true, 1, "closed"]);
    await rig.order({ type: "recorded", roomId: "room" });
    expect(rig.sent.slice(-2)).toMatchObject([{ type: "gone" }, { type: "heartbeat", status: { rooms: 0 } }]);
  });

  test("a throw in create, in step or in the view fails that room alone", async () => {
    const game: Game = {
      ...walkers,
      create: (room, context) =>
        room.id === "unborn" ? Promise.reject(new Error("no map")) : walkers.create(room, context as never),
      modules: [
        {
          name: "spoiler",
          afterStep: (_own, state, { room }) => {
            if (room.id === "unseen") Object.assign(state as object, { steps: NaN });
          },
        },
      ],
    };
    const rig = await Rig.start({ game });
    const [healthy, doomed] = [await rig.duel(), await rig.duel({ id: "doomed" })];
    const unseen = await rig.duel({ id: "unseen" });
    await rig.prepare({ id: "unborn" });
    doomed.ann.input(1, { act: "throw" });
    await rig.pass(700);
    expect(rig.room("unborn").refusal).toEqual({
      code: "failed",
      message: "The game's create failed: no map",
    });
    for (const { bob } of [doomed, unseen])
      expect([bob.last("ended")?.outcome, bob.isClosed]).toEqual(["failed", true]);
    expect(rig.room("doomed")).toMatchObject({ stage: "closed", result: { outcome: "failed" } });
    expect(rig.room("unseen").result?.reason).toContain("state.steps");
    expect([rig.host.status().load, await rig.metric("room_failures_total"), rig.logs.length]).toEqual([
      1, 3, 3,
    ]);
    expect(healthy.ann.last("snapshot")!.tick).toBe(20);
  });

  test("a create that never ends is refused, and frees its capacity", async () => {
    const rig = await Rig.start({ game: { ...walkers, create: () => new Promise(() => {}) } });
    await rig.prepare();
    expect([rig.room().stage, rig.host.status().load]).toEqual(["preparing", 1]);
    await rig.pass(10_000);
    expect([rig.room().refusal?.code, rig.host.status().load]).toEqual(["failed", 0]);
  });

  test("a job's value, failure or timeout reaches the game", async () => {
    const outcomes: unknown[] = [];
    const runs = [
      async () => 42,
      () => Promise.reject(new Error("down")),
      () => new Promise<never>(() => {}),
    ];
    const game: Game = {
      ...walkers,
      jobs: { double: () => runs.shift()!() },
      onJob: (_state, outcome) => void outcomes.push(outcome),
    };
    const rig = await Rig.start({ game });
    const { ann } = await rig.duel();
    for (let seq = 1; seq <= 3; seq++) ann.input(seq, { act: "job", fire: true });
    await rig.pass(31_000);
    expect(outcomes).toMatchObject([
      { key: "room:1", name: "double", ok: true, value: 42 },
      { key: "room:2", ok: false, error: "down" },
      { key: "room:3", ok: false, error: "The job took longer than 30 s." },
    ]);
  });

  test("a room is admitted only while ready, not draining and fitting; rejoins always are", async () => {
    const rig = await Rig.start({ ready: false, settings: { capacity: 3 } });
    await rig.prepare({ id: "early" });
    rig.host.setReady(true);
    const { ann } = await rig.duel({ load: 2 });
    await rig.prepare({ id: "heavy", load: 2 });
    await rig.order({ type: "standing", draining: true, drained: false });
    await rig.prepare({ id: "late" });
    expect(["early", "heavy", "late"].map((id) => rig.room(id).refusal?.message)).toEqual([
      "The host is not ready.",
      "The host is full.",
      "The host is draining.",
    ]);
    ann.close();
    expect((await rig.join("ann")).heard[0]!.type).toBe("welcome");
  });

  test("the host checks again when a slow create ends", async () => {
    let finish!: (state: unknown) => void;
    const rig = await Rig.start({
      game: { ...walkers, create: () => new Promise((resolve) => (finish = resolve)) },
    });
    await rig.prepare();
    await rig.order({ type: "standing", draining: true, drained: false });
    finish({});
    await rig.pass(0);
    expect(rig.room().refusal?.code).toBe("unavailable");
  });

  test("state that cannot be saved is logged once, with its path", async () => {
    const game: Game = { ...walkers, step: (state) => void ((state as WalkersState).extra = { aim() {} }) };
    const rig = await Rig.start({ game });
    await rig.duel();
    await rig.pass(3000);
    expect(rig.logs).toEqual([expect.stringContaining("state.extra.aim is a function")]);
  });
});

describe("the link", () => {
  test("play and resumes go on without it, and the next hello tells all", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    rig.isReachable = false;
    rig.cutLink();
    await rig.pass(20_000);
    const back = await rig.greet({ resume: ann.last("welcome")!.resume });
    expect(back.last("snapshot")!.tick).toBe(402);
    const gapsMs = rig.dialTimesMs.slice(1).map((time, index) => time - rig.dialTimesMs[index]!);
    expect(Math.max(...gapsMs)).toBeLessThanOrEqual(1000);
    rig.isReachable = true;
    await rig.pass(1000);
    expect(rig.sent.findLast(({ type }) => type === "hello")).toMatchObject({
      attempt: rig.dialTimesMs.length,
      status: { ready: true, players: 2 },
      rooms: [{ stage: "running", epoch: 1, grant: "grant" }],
    });
  });

  test("a silent link is replaced", async () => {
    const rig = await Rig.start();
    rig.answersHeartbeats = false;
    await rig.pass(5100);
    expect(rig.dialTimesMs).toHaveLength(2);
  });

  test("repeated, misdirected and unknown orders change nothing", async () => {
    const rig = await Rig.start();
    const { ann } = await rig.duel();
    const sent = rig.sent.length;
    await rig.open();
    await rig.order(
      { type: "teleport", roomId: "room" } as unknown as ControlOrder,
      { type: "drop", roomId: "room", arrivalId: "other", reason: "closed" },
      { type: "close", roomId: "room", epoch: 9 },
      { type: "move", roomId: "room", epoch: 9, moveId: "m", url: "ws://b" },
      { type: "redirect", roomId: "room", epoch: 1, url: "ws://b", tokens: [] },
      { type: "recorded", roomId: "room" },
    );
    expect([rig.sent.length, ann.isClosed, rig.logs]).toEqual([sent, false, []]);
  });

  test("a turn's changes to a room make one status, and observers hear of them", async () => {
    const rig = await Rig.start();
    const { ann, bob } = await rig.duel();
    const observer = vi.fn();
    rig.host.observe(observer);
    const sent = rig.sent.length;
    ann.close();
    bob.close();
    await rig.pass(0);
    expect([rig.sent.length - sent, observer.mock.calls.length]).toEqual([1, 1]);
    expect(rig.room().players[1]).toMatchObject({ presence: "away", graceMsLeft: 30_000, attached: false });
  });
});
