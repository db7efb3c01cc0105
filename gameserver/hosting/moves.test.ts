import { describe, expect, test } from "vitest";
import type { Game } from "../../protocol/game.js";
import { walkers, type WalkersState } from "../rooms/game.fixture.js";
import { Rig, type Client, type RigOptions } from "./host.fixture.js";

const moveOrder = (roomId = "room") =>
  ({ type: "move", roomId, epoch: 1, moveId: "move", url: "ws://b" }) as const;

async function twoHosts(options: RigOptions = {}) {
  const source = await Rig.start(options);
  const target = await Rig.start({ ...options, id: "b", clock: source.clock });
  const players = await source.duel();
  const freeze = async () => {
    await source.order(moveOrder());
    await source.pass(200);
  };
  const commit = async (rewound = false) => {
    await target.prepare({}, { checkpoint: source.room().checkpoint, rewound });
    await target.own("room", 2);
    const tokens = ["ann", "bob"].map((name): [string, string] => [name, target.token(name, { epoch: 2 })]);
    await source.order({ type: "redirect", roomId: "room", epoch: 2, url: "ws://b", tokens });
  };
  const follow = (client: Client) => target.greet({ token: client.last("redirect")!.token });
  return { source, target, ...players, freeze, commit, follow };
}

describe("a move", () => {
  test("keeps both hosts from resting between reads, for a second", async () => {
    const { source, target, freeze, commit } = await twoHosts();
    const mayRest = () => [source, target].map(({ host }) => host.msToRest > 0);
    expect(mayRest()).toEqual([true, true]);
    await freeze();
    await commit();
    expect(mayRest()).toEqual([false, false]);
    await target.pass(1010);
    expect(mayRest()).toEqual([true, true]);
  });

  test("the room continues on the target, unnoticed, and the source is left empty", async () => {
    const { source, target, ann, bob, freeze, commit, follow } = await twoHosts();
    for (let seq = 1; seq <= 8; seq++) ann.input(seq, { x: 1, fire: true });
    await freeze();
    const last = ann.last("snapshot")!;
    expect([source.room().stage, ann.last("moving")?.url, last.ack]).toEqual(["frozen", "ws://b", 4]);
    await commit();
    const [ann2, bob2] = [await follow(ann), await follow(bob)];
    expect(ann2.last("welcome")).toMatchObject({
      ...ann.last("welcome"),
      hostId: "b",
      epoch: 2,
      tick: last.tick,
      ack: 8,
      event: 4,
    });
    expect(ann2.last("snapshot")).toEqual({ ...last, whole: true });
    await target.pass(200);
    expect(ann2.last("snapshot")).toMatchObject({ tick: last.tick + 4, ack: 8, lost: 0 });
    expect([...bob.all("event"), ...bob2.all("event")].map(({ seq }) => seq)).toEqual([
      1, 2, 3, 4, 5, 6, 7, 8,
    ]);
    expect([...ann2.all("notice"), ...bob2.all("notice")]).toEqual([]);
    expect(source.sent.at(-1)).toMatchObject({ type: "heartbeat", status: { rooms: 0, handoffs: 0 } });
    expect((await target.join("bob", { epoch: 1 })).error).toBe("token_stale");
  });

  test("the target waits briefly for a straggler, who is dropped only at the silence limit", async () => {
    const { target, ann, freeze, commit, follow } = await twoHosts();
    await freeze();
    await commit();
    const ann2 = await follow(ann);
    await target.pass(200);
    expect(ann2.all("snapshot")).toHaveLength(1);
    await target.pass(4600);
    expect([ann2.all("snapshot").length > 40, ann2.all("notice")]).toEqual([true, []]);
    await target.pass(400);
    expect(ann2.all("notice")).toMatchObject([{ kind: "disconnected", name: "bob" }]);
  });

  test.each([
    ["JSON", "json", {}, true],
    ["promising acks, with no inputs", "binary", { acks: true }, true],
    ["whose inputs the room has", "binary", { acks: true, lastSeq: 1 }, true],
    ["with an input to resend", "binary", { acks: true, lastSeq: 2 }, false],
  ] as const)(
    "the target holds only for inputs on their way: a client %s",
    async (_, format, hello, steps) => {
      const { target, ann, bob, freeze, commit, follow } = await twoHosts();
      ann.input(1, { x: 1 });
      await freeze();
      await commit();
      await follow(bob);
      const ann2 = await target.greet({ token: ann.last("redirect")!.token, ...hello }, format);
      await target.pass(100);
      expect(ann2.all("snapshot").length > 1).toBe(steps);
      ann2.input(2, { x: 1 });
      await target.pass(100);
      expect(ann2.last("snapshot")).toMatchObject({ ack: 2 });
    },
  );

  test("a frozen room asks for an abort, stays frozen, and applies what it missed on resume", async () => {
    const { source, ann, bob, freeze } = await twoHosts();
    await freeze();
    const { checkpoint } = source.room();
    const { tick } = ann.last("snapshot")!;
    ann.answersProbes = false;
    ann.input(1, { x: 1 });
    bob.close();
    await source.pass(20_000);
    expect(source.room()).toMatchObject({ stage: "frozen", departure: { abort: "timeout" }, checkpoint });
    expect([ann.isClosed, source.room().players[1]!.presence]).toEqual([false, "connected"]);
    await source.order({ type: "resume", roomId: "room", moveId: "move" }, moveOrder());
    await source.pass(1000);
    expect(ann.last("snapshot")).toMatchObject({ tick: tick + 20, ack: 1, lost: 0 });
    expect([source.room().departure, source.room().players[1]!.presence]).toEqual([undefined, "away"]);
  });

  test("a hello for a frozen room waits, and is sent away if the room leaves", async () => {
    const { source, ann, freeze, commit } = await twoHosts();
    await freeze();
    const waiting = await source.greet({ resume: ann.last("welcome")!.resume });
    expect(waiting.heard).toEqual([]);
    await commit();
    expect(waiting.error).toBe("room_not_found");
  });

  test("a leave during the freeze is reported, so that the fleet can release the seat on the target", async () => {
    const { source, ann, freeze } = await twoHosts();
    await freeze();
    ann.leave();
    await source.pass(0);
    expect(source.room().players[0]).toMatchObject({ presence: "gone", attached: true });
  });

  test("a job in flight runs again under the same key, and counts once", async () => {
    const runs: { key: string; signal: AbortSignal; finish: (value: number) => void }[] = [];
    const values: unknown[] = [];
    const game: Game = {
      ...walkers,
      jobs: { double: (_args, run) => new Promise((finish) => runs.push({ ...run, finish })) },
      onJob: (_state, outcome) => void values.push(outcome.ok && outcome.value),
    };
    const { target, ann, freeze, commit } = await twoHosts({ game });
    ann.input(1, { act: "job", fire: true });
    await freeze();
    await commit();
    expect(runs.map(({ key, signal }) => [key, signal.aborted])).toEqual([
      ["room:1", true],
      ["room:1", false],
    ]);
    runs.forEach((run, index) => run.finish(index));
    await target.pass(0);
    expect(values).toEqual([1]);
  });

  test("a lingering room moves with its unrecorded result", async () => {
    const { target, ann, freeze, commit } = await twoHosts();
    ann.input(1, { act: "win" });
    await freeze();
    await commit();
    expect(target.room().result).toMatchObject({ outcome: "finished", winner: 0 });
    await target.order({ type: "recorded", roomId: "room" });
    await target.pass(7000);
    expect(target.rooms.size).toBe(0);
  });

  test("a restore changes the timeline, waits longer, and says so in each welcome", async () => {
    const { target, ann, freeze, commit, follow } = await twoHosts();
    await freeze();
    await commit(true);
    const ann2 = await follow(ann);
    await target.pass(900);
    expect(ann2.last("welcome")).toMatchObject({ rewound: true, timeline: 2 });
    expect(ann2.all("snapshot")).toHaveLength(1);
    const { resume } = ann2.last("welcome")!;
    const rewoundFor = async (timeline: number) =>
      (await target.greet({ resume, cursor: { event: 0, timeline } })).last("welcome")!.rewound;
    expect([await rewoundFor(0), await rewoundFor(2)]).toEqual([true, false]);
  });

  test("another state version is refused as incompatible", async () => {
    const { source, freeze } = await twoHosts();
    await freeze();
    const target = await Rig.start({ game: { ...walkers, stateVersion: 2 } });
    await target.prepare({}, { checkpoint: source.room().checkpoint });
    expect(target.room().refusal?.code).toBe("incompatible");
  });

  test.each<Partial<Game>>([
    { movable: false },
    { step: (state) => void ((state as WalkersState).extra = () => 1) },
  ])("a room that cannot move plays on, until it is closed as forced: %#", async (change) => {
    const { source, ann, freeze } = await twoHosts({ game: { ...walkers, ...change } });
    await freeze();
    await source.pass(700);
    expect(source.room()).toMatchObject({ stage: "running", departure: { abort: "unsavable" } });
    expect(ann.last("snapshot")!.tick).toBe(20);
    await source.order({ type: "close", roomId: "room", epoch: 1 });
    expect([ann.last("ended")!.outcome, source.room().result!.outcome]).toEqual(["forced", "forced"]);
  });

  test.each(["goodbye", "a lost link"])(
    "nothing freezes after %s, until there is a new link",
    async (cause) => {
      const { source, ann } = await twoHosts();
      await source.order(moveOrder());
      source.isReachable = false;
      if (cause === "goodbye") await source.order({ type: "goodbye" });
      else source.cutLink();
      await source.pass(900);
      expect(ann.last("snapshot")!.tick).toBe(20);
      source.cutLink();
      source.isReachable = true;
      await source.pass(1500);
      expect(source.room().stage).toBe("frozen");
    },
  );

  test.each([
    ["at an even rate", 60, 3],
    ["eight at a time if the fleet is slow", 400, 8],
  ])(
    "a hundred rooms leave %s, each warned first and frozen right after a snapshot",
    async (_how, moveMs, atOnce) => {
      const source = await Rig.start();
      const watchers = new Map<string, Client>();
      for (let index = 0; index < 100; index++) {
        await source.open({ id: `room${index}` });
        watchers.set(`room${index}`, await source.join("ann", { room: `room${index}` }));
      }
      const seen = new Set<string>();
      let mostFrozen = 0;
      const freezes: unknown[] = [];
      source.onStatus = ({ stage, spec }) => {
        // The periodic report repeats the status of a room that is still frozen.
        if (stage !== "frozen" || seen.has(spec.id)) return;
        seen.add(spec.id);
        const watcher = watchers.get(spec.id)!;
        freezes.push([
          watcher.all("moving").length,
          source.clock.elapsed() - watcher.snapshotTimesMs.at(-1)!,
        ]);
        mostFrozen = Math.max(
          mostFrozen,
          [...source.rooms.values()].filter((room) => room.checkpoint).length,
        );
        source.clock.after(moveMs, () =>
          source.tell({ type: "redirect", roomId: spec.id, epoch: 2, url: "ws://b", tokens: [] }),
        );
      };
      await source.order(...[...watchers.keys()].map(moveOrder));
      await source.pass(Math.max(5000, 20 * moveMs));
      expect([mostFrozen, source.rooms.size]).toEqual([atOnce, 0]);
      expect(freezes).toEqual(Array.from({ length: 100 }, () => [1, 0]));
    },
  );

  test("rooms wait unfrozen for a target that loads only one at a time", async () => {
    const source = await Rig.start();
    const roomIds = Array.from({ length: 20 }, (_, index) => `room${index}`);
    for (const id of roomIds) await source.open({ id });
    const pausesMs = new Map<string, number>();
    let busyUntilMs = 0;
    source.onStatus = ({ stage, spec }) => {
      if (stage !== "frozen" || pausesMs.has(spec.id)) return;
      busyUntilMs = Math.max(busyUntilMs, source.clock.elapsed()) + 200;
      pausesMs.set(spec.id, busyUntilMs - source.clock.elapsed());
      source.clock.after(pausesMs.get(spec.id)!, () =>
        source.tell({ type: "redirect", roomId: spec.id, epoch: 2, url: "ws://b", tokens: [] }),
      );
    };
    await source.order(...roomIds.map(moveOrder));
    await source.pass(6000);
    expect(source.rooms.size).toBe(0);
    expect(Math.max(...pausesMs.values())).toBeLessThanOrEqual(3 * 200);
  });
});

describe("shutdown", () => {
  function stop(rig: Rig) {
    const progress = { isDone: false };
    void rig.host.shutdown().then(() => (progress.isDone = true));
    return progress;
  }

  test("an idle host tells the control plane and is done at once", async () => {
    const rig = await Rig.start();
    const progress = stop(rig);
    await rig.pass(0);
    expect(progress.isDone).toBe(true);
    expect(rig.sent.at(-1)).toMatchObject({ type: "heartbeat", status: { terminating: true } });
  });

  test("it takes no new room, and is done when the last has moved", async () => {
    const { source, freeze, commit } = await twoHosts();
    const progress = stop(source);
    await source.prepare({ id: "late" });
    await freeze();
    expect([source.room("late").stage, progress.isDone]).toEqual(["refused", false]);
    await commit();
    expect(progress.isDone).toBe(true);
  });

  test("a room with nowhere to go plays for 20 s, is parked, and resumes elsewhere", async () => {
    const { source, target, ann } = await twoHosts();
    const progress = stop(source);
    await source.pass(19_900);
    expect(source.room().stage).toBe("running");
    await source.pass(100);
    const { parking, checkpoint } = source.room();
    await source.order({ type: "drop", roomId: "room", arrivalId: "arrival", reason: "restoring" });
    expect([parking, ann.error, progress.isDone]).toEqual([true, "room_restoring", true]);
    await target.prepare({}, { checkpoint });
    await target.own("room", 2);
    await target.pass(900);
    const back = await target.join("ann", { epoch: 2 });
    expect(back.last("welcome")).toMatchObject({ tick: ann.last("snapshot")!.tick, rewound: false });
  });

  test("an unmovable room is closed as forced, and its result is waited for", async () => {
    const { source } = await twoHosts({ game: { ...walkers, movable: false } });
    const progress = stop(source);
    await source.pass(21_000);
    expect([source.room().result?.outcome, progress.isDone]).toEqual(["forced", false]);
    await source.order({ type: "recorded", roomId: "room" });
    expect(progress.isDone).toBe(true);
  });

  test.each([
    [
      "is told to look for a room that has a checkpoint, which may yet be restored",
      true,
      undefined,
      "room_restoring",
    ],
    ["is told of the end of a room that has none", false, "forced", undefined],
  ])("with no control plane, a player plays to the deadline and %s", async (_, isSavable, outcome, error) => {
    const save = (state) => (isSavable ? state : () => {});
    const { source, ann } = await twoHosts({ game: { ...walkers, save, load: (saved) => saved } });
    source.isReachable = false;
    source.cutLink();
    const progress = stop(source);
    await source.pass(24_900);
    expect([ann.last("snapshot")!.tick, progress.isDone]).toEqual([500, false]);
    await source.pass(100);
    expect([ann.last("ended")?.outcome, ann.error, progress.isDone]).toEqual([outcome, error, true]);
  });
});
