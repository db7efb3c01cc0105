import { describe, expect, test } from "vitest";
import { Client, Rig, type RigOptions } from "../hosting/host.fixture.js";
import { specOf } from "../rooms/game.fixture.js";

const start = (settings: RigOptions["settings"] = {}) => Rig.start({ settings: { workers: 2, ...settings } });
const loads = (rig) => rig.workers.threads.map(({ worker }) => worker.shard.totals().load);
const stages = (rig) => Array.from(rig.rooms.values(), ({ stage }) => stage);
const prepare = (id, load = 1) => ({ type: "prepare", arrivalId: "arrival", spec: specOf({ id, load }) });
const drop = (roomId) => ({ type: "drop", roomId, arrivalId: "arrival", reason: "closed" });
const move = (roomId) => ({ type: "move", roomId, epoch: 1, moveId: "move", url: "ws://b" });

/** Room "one" on the first worker, and "two" on the second. */
async function twoDuels(settings?) {
  const rig = await start(settings);
  return { rig, one: await rig.duel({ id: "one" }), two: await rig.duel({ id: "two" }) };
}

test("players and the control plane hear the same from two workers as from none", async () => {
  const play = async (workers) => {
    const { rig, one, two } = await twoDuels({ workers });
    const players = [one.ann, one.bob, two.ann, two.bob];
    for (let seq = 1; seq <= 12; seq++) {
      for (const [index, player] of players.entries()) {
        const act = seq === 12 && index % 3 === 0 ? "win" : "job";
        player.input(seq, { x: ((seq * index) % 3) - 1, fire: seq % 4 === index, act });
      }
      await rig.pass(50);
    }
    await rig.pass(100);
    const heard = players.map((player) => player.heard.map((message) => ({ ...message, resume: null })));
    return { heard, rooms: [...rig.rooms.values()], bytes: await rig.metric('bytes_total{direction="in"}') };
  };
  const alone = await play(1);
  expect(alone.rooms.map(({ result }) => result?.winner)).toEqual([0, 1]);
  expect(await play(2)).toEqual(alone);
});

describe("rooms", () => {
  test("go to the worker with the least load, and share the host's capacity, even in a burst", async () => {
    const rig = await start({ capacity: 7 });
    await rig.order(prepare("a", 3), prepare("b"), prepare("c"), prepare("big", 3), prepare("d", 2));
    expect([loads(rig), rig.host.status().load]).toEqual([[3, 4], 7]);
    expect(rig.room("big").refusal).toEqual({ code: "unavailable", message: "The host is full." });

    await rig.order({ ...prepare("a", 3), arrivalId: "again" });
    expect(rig.room("a")).toMatchObject({ stage: "prepared", arrivalId: "again" });
  });

  test("are never on two workers, though dropped and prepared again before the worker answers", async () => {
    const rig = await start();
    await rig.order(prepare("a"), prepare("b"), prepare("c", 5));
    rig.tell(drop("a"));
    for (let turn = 0; turn < 10; turn++) {
      await Promise.resolve();
      rig.tell(prepare("a"));
    }
    await rig.pass(0);
    expect([loads(rig), rig.host.status().rooms]).toEqual([[6, 1], 3]);
  });

  test("freeze no more than `maxFrozen` at a time, counted over all workers", async () => {
    const rig = await start({ moves: { maxFrozen: 1 } });
    for (const id of ["a", "b", "c"]) await rig.open({ id });
    await rig.order(move("a"), move("b"), move("c"));
    for (let left = 3; left > 0; left--) {
      await rig.pass(500);
      const frozen = [...rig.rooms.values()].filter(({ stage }) => stage === "frozen");
      expect(frozen).toHaveLength(1);
      await rig.order(drop(frozen[0].spec.id));
    }
  });

  test("neither freeze without a link nor come to a draining host", async () => {
    const { rig } = await twoDuels();
    rig.isReachable = false;
    await rig.order({ type: "standing", draining: true, drained: false }, prepare("late"), move("two"));
    rig.cutLink();
    await rig.pass(500);
    expect(rig.host.roomStatuses().map(({ stage }) => stage)).toEqual(["running", "refused", "running"]);
  });

  test("leave nothing behind, and hear of a release that came ahead of them", async () => {
    const rig = await start();
    await rig.pass(100);
    const before = rig.host.sizes;
    await rig.order({ type: "release", roomId: "two", playerIds: ["bob"] });
    const [, two] = [await rig.duel({ id: "one" }), await rig.duel({ id: "two" })];
    expect([two.ann.error, two.bob.error]).toEqual([undefined, "seat_gone"]);
    await rig.order(drop("one"), drop("two"));
    await rig.pass(100);
    expect(rig.host.sizes).toEqual({ ...before, usedTokens: 4 });
  });
});

describe("the authenticator", () => {
  test("counts hellos that wait in any worker against `maxUnseated`, and times them out", async () => {
    const rig = await start({ sockets: { maxUnseated: 2, roomWaitSeconds: 0.5 } });
    await rig.order(prepare("a"), prepare("b"));
    const early = [];
    for (const room of ["a", "b", "a"]) early.push(await rig.join("ann", { room }));
    await rig.own("b");
    await rig.pass(500);
    expect(early.map((player) => player.error ?? player.heard[0].type)).toEqual([
      "too_many_connections",
      "welcome",
      "room_restoring",
    ]);
    expect((await rig.join("ann", { room: "other" })).error).toBe("room_not_found");
  });

  test("remembers a token though its room comes back on another worker", async () => {
    const rig = await start();
    await rig.open();
    const token = rig.token("ann");
    await rig.greet({ token });
    await rig.order(drop("room"));
    await rig.open({ id: "other", load: 2 });
    await rig.open();
    expect([loads(rig), (await rig.greet({ token })).error]).toEqual([[2, 1], "token_reused"]);
  });

  test("passes on a leave that came with the hello", async () => {
    const rig = await start();
    await rig.open();
    const ann = new Client(rig, "binary");
    ann.hello({ token: rig.token("ann") });
    ann.leave();
    await rig.pass(0);
    expect(rig.room().players[0].presence).toBe("gone");
  });
});

test("a turn's packets cross in one frame, and the rate limit holds while a worker is busy", async () => {
  const { rig, one } = await twoDuels();
  const [thread] = rig.workers.threads;
  const { frames } = thread;
  thread.stall();
  for (let count = 0; count < 600; count++) one.ann.ack(0);
  await rig.pass(0);
  expect([one.ann.error, thread.frames - frames]).toEqual(["rate_limited", 1]);
  thread.wake();
  await rig.pass(100);
  expect(one.bob.last("notice")).toMatchObject({ kind: "disconnected", name: "ann" });
});

describe("stopping", () => {
  const shutdown = { deadlineSeconds: 1 };

  test("parks the rooms of every worker", async () => {
    const { rig } = await twoDuels({ shutdown });
    void rig.host.shutdown();
    await rig.pass(850);
    expect(Array.from(rig.rooms.values(), ({ parking }) => parking)).toEqual([true, true]);
  });

  test("at the deadline, waits a second at most for a stalled worker, and tells every player", async () => {
    const { rig, one, two } = await twoDuels({ shutdown });
    rig.workers.threads[0].stall();
    const stopped = rig.host.shutdown();
    await rig.pass(3000);
    await stopped;
    expect([one.ann.error, two.ann.error]).toEqual(["room_restoring", "room_restoring"]);
    expect(stages(rig)).toEqual(["running", "frozen"]);
  });
});

describe("a worker", () => {
  test("that dies has its rooms reported gone, and the host moves the rest", async () => {
    const { rig, one, two } = await twoDuels();
    const bytes = await rig.metric('bytes_total{direction="out"}');
    rig.workers.threads[0].exit("it ran out of memory");
    await rig.order(move("two"));
    await rig.pass(200);
    expect([one.ann.error, one.bob.isClosed, two.ann.error]).toEqual(["room_restoring", true, undefined]);
    expect([[...rig.rooms.keys()], stages(rig)]).toEqual([["two"], ["frozen"]]);
    expect(rig.host.status()).toMatchObject({ terminating: true, rooms: 1, players: 2 });
    expect(await rig.metric('bytes_total{direction="out"}')).toBeGreaterThan(bytes);
    expect(rig.logs.join()).toContain("it ran out of memory");
  });

  test("that throws keeps its rooms until they have moved", async () => {
    const { rig, one } = await twoDuels();
    rig.workers.threads[0].worker.fault(Object.assign(new Error("boom"), { cause: () => {} }));
    await rig.order(move("one"));
    await rig.pass(200);
    expect([rig.host.status().terminating, rig.room("one").stage]).toEqual([true, "frozen"]);
    expect([one.ann.error, JSON.parse(rig.logs[0]).err.message]).toEqual([undefined, "boom"]);
  });

  test("that stalls gets no new room, fails the health check, and is ended after ten seconds", async () => {
    const rig = await start();
    await rig.open({ id: "one" });
    await rig.open({ id: "two", load: 5 });
    rig.clock.stall(60_000);
    await rig.pass(100);
    expect(rig.host.msSinceLastStep).toBeLessThan(1000);

    rig.workers.threads[0].stall();
    await rig.pass(6000);
    await rig.open({ id: "three" });
    expect([rig.host.msSinceLastStep > 5000, loads(rig)]).toEqual([true, [1, 6]]);
    await rig.pass(4100);
    expect([rig.host.status().terminating, [...rig.rooms.keys()]]).toEqual([true, ["two", "three"]]);
  });
});
