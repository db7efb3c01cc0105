import { afterAll, describe, expect, test, vi } from "vitest";
import { frameMode, t, type Game, type RoomContext } from "../../protocol/index.js";
import { MAX_DATA_DEPTH } from "../checks/copy-json.js";
import { MAX_WARNINGS } from "../checks/mistakes.js";
import { createTestRoom } from "../testing/index.js";
import { buildGame } from "./game-build.js";
import { walkers } from "./game.fixture.js";

const consoleWarn = vi.spyOn(console, "warn").mockImplementation(() => {});
afterAll(() => consoleWarn.mockRestore());

/** Ann and a bot, after `steps` steps of walkers with these changes. */
async function played(changes: object, steps = 3) {
  const room = await createTestRoom({ ...walkers, ...changes } as Game, { players: ["ann"] });
  room.join("ann");
  room.step(steps);
  return room;
}
const stepping = (act: (context: RoomContext) => unknown) => ({
  step: (_state: unknown, _inputs: unknown, context: RoomContext) => void act(context),
});
const emitting = (data: unknown) => stepping(({ emit }) => emit("note", data as never));
const ending = (verdict: unknown) => stepping(({ end }) => end(verdict as never));
const nested = (depth: number) => Array.from({ length: depth }).reduce((inner) => [inner], 0);
const cycle: Record<string, unknown> = {};
cycle.self = cycle;

class Point {
  x = 1;
}

describe("data that travels as JSON", () => {
  test.each<[unknown, string]>([
    [Infinity, " is Infinity, which arrives as null"],
    [NaN, " is NaN, which arrives as null"],
    [new Map([[1, 2]]), " is an instance of Map, which arrives as a plain object"],
    [new Set([1]), " is an instance of Set"],
    [Uint8Array.of(1, 2), " is an instance of Uint8Array"],
    [new Date(0), " is an instance of Date, which arrives as its toJSON()"],
    [new Point(), " is an instance of Point"],
    [new Error("lost"), " is an instance of Error"],
    [[1, undefined], "[1] is undefined"],
    [Array.from({ length: 1 }).fill(0).concat(Array(1)), "[1] is undefined"],
    [{ "a b": () => 1 }, '["a b"] is a function'],
    [{ [Symbol("tag")]: 1 }, " has a symbol key"],
  ])("%o is named by its path, once, and the room plays on", async (value, complaint) => {
    const data = { list: [{ value }] };
    const room = await played({
      jobs: { echo: async () => data },
      ...stepping(({ emit, startJob, end, tick }) => {
        emit("note", data as never);
        startJob("echo", data as never);
        if (tick === 3) end({ winner: 1, data: data as never });
      }),
    });
    await room.runJobs();
    const named = (what: string, root: string) =>
      expect.stringContaining(`${what} does not fit JSON: ${root}.list[0].value${complaint}`);
    expect(room.warnings).toEqual([
      named('The event "note"', "data"),
      named('The argument of the job "echo"', "args"),
      named("The verdict's data", "data"),
      named('The value of the job "echo"', "value"),
    ]);
    const asJson = JSON.parse(JSON.stringify(data));
    expect(room.events[0]!.data).toEqual(asJson);
    expect(room.result).toEqual({ outcome: "finished", winner: 1, data: asJson });
    expect(room.state).toHaveProperty("outcomes.0", {
      key: "test:1",
      name: "echo",
      args: asJson,
      ok: true,
      value: asJson,
    });
  });

  test("what reads the same on arrival gives no warning", async () => {
    const shared = { x: -0 };
    const bare = Object.create(null);
    for (const data of [undefined, null, "\ud800", { absent: undefined, bare }, [shared, shared]]) {
      expect((await played(emitting(data))).warnings).toEqual([]);
    }
  });

  test.each([
    [{ id: [NaN, 1n] }, "data.id[1] is a bigint"],
    [cycle, "data.self refers to an object that contains it"],
  ])("an event that cannot be encoded fails the room by its path", async (data, message) => {
    await expect(played(emitting(data))).rejects.toThrow(`"note" cannot be sent as JSON: ${message}.`);
  });

  test("a room's warnings are bounded, but never crowd out a verdict's", async () => {
    expect((await played(emitting(Array(500).fill(NaN)))).warnings).toHaveLength(1);
    const noisy = stepping(({ emit, end, tick }) => {
      emit(`note${tick}`, NaN);
      if (tick === 50) end(1 as never);
    });
    const { warnings } = await played(noisy, 50);
    expect(warnings).toHaveLength(MAX_WARNINGS + 1);
    expect(warnings.at(-1)).toContain("end() takes");
  });
});

describe("a verdict", () => {
  test.each<[unknown, string]>([
    ["x".repeat(16 * 1024 - 1), "takes 16385 bytes as JSON; the limit is 16384"],
    [{ id: 1n }, "data.id is a bigint"],
    [cycle, "data.self refers to an object that contains it"],
    [nested(MAX_DATA_DEPTH + 1), `is over ${MAX_DATA_DEPTH} levels deep`],
    [nested(8000), `is over ${MAX_DATA_DEPTH} levels deep`],
    [{ scores: { constructor: 1, toJSON: 2 } }, "data.scores has the keys constructor and toJSON"],
  ])("stands without data that cannot be carried (%#)", async (data, cause) => {
    const room = await played(ending({ winner: 1, data }));
    expect(room.result).toEqual({ outcome: "finished", winner: 1, data: null });
    expect(room.warnings).toEqual([
      expect.stringContaining(`${cause}. The verdict stands without its data.`),
    ]);
  });

  test("keeps data at the limits", async () => {
    for (const data of ["x".repeat(16 * 1024 - 2), nested(MAX_DATA_DEPTH)]) {
      const room = await played(ending({ winner: 1, data }));
      expect([room.result?.data, room.warnings]).toEqual([data, []]);
    }
  });

  test.each<[unknown, string]>([
    [1, "end() takes { winner, data }, not 1, so the match is a draw."],
    [0, "not 0, so the match is a draw."],
    ["red", 'not "red"'],
    [{ winer: 1 }, 'The verdict has the key "winer", which is ignored. Did you mean "winner"?'],
    [{ scores: [] }, 'the key "scores", which is ignored. It takes winner and data.'],
    [{ data: { name: "\ud83d" } }, "data.name has half a character"],
    [{ data: JSON.parse('{"__proto__": 1}') }, "data has the key __proto__"],
  ])("%j is named", async (verdict, message) => {
    const room = await played(ending(verdict));
    expect(room.result).toMatchObject({ outcome: "finished", winner: null });
    expect(room.warnings).toEqual([expect.stringContaining(message)]);
  });
});

describe("what a hook returns", () => {
  const copy = (state: object) => ({ ...state, more: 1 });

  test.each<[string, object]>([
    ["step", { step: copy }],
    ["step", { step: () => ({ steps: 1 }) }],
    ["step", { step: copy, jobs: undefined, frames: frameMode({ rulesVersion: 1 }) }],
    ["addSeat", { addSeat: copy, step() {} }],
    ["removeSeat", { removeSeat: copy }],
    ["onJob", { onJob: copy, ...stepping(({ startJob }) => startJob("double", 1)) }],
    ["tally.afterStep", { modules: [{ name: "tally", create: () => ({ n: 0 }), afterStep: copy }] }],
    ["tally.afterStep", { modules: [{ name: "tally", create: () => 0, afterStep: (n) => n + 1 }] }],
    ["tally.onJoin", { modules: [{ name: "tally", onJoin: (_, state) => copy(state) }] }],
  ])("a new state from %s is named", async (hook, changes) => {
    const options = { players: ["ann", "bob"], rules: { onLeave: "remove" as const } };
    const room = await createTestRoom({ ...walkers, ...changes } as Game, options);
    room.join("ann");
    room.join("bob");
    room.step();
    room.leave("bob");
    room.step();
    await room.runJobs();
    expect(room.warnings).toEqual([expect.stringContaining(`game's ${hook} returned a new state`)]);
  });

  test.each<(state) => unknown>([
    (state) => state.steps++,
    (state) => state,
    (state) => state.walkers.set(9, { x: 0 }),
    (state) => (state.extra = { ...state, extra: null }),
    (state) => (state.outcomes[0] = { steps: 1 }),
    (state) => Object.assign(state.walkers.get(0), { x: 1 }),
  ])("%s is harmless", async (step) => {
    expect((await played({ step })).warnings).toEqual([]);
  });

  test("a bot's misspelt input is named", async () => {
    const { warnings } = await played({ bot: () => ({ fier: true, reasoning: "none" }) });
    expect(warnings).toEqual([`The bot's input has the key "fier", which is ignored. Did you mean "fire"?`]);
  });
});

test("a text or list that is cut, and a float that is clamped, are each named once", async () => {
  const extra = { names: ["ann", "robert", "cy"], far: -1e39 };
  const room = await played({
    view: { extra: t.object({ names: t.list(t.text(3), 2), far: t.float() }) },
    create: async () => ({ ...(await walkers.create()), extra }),
  });
  room.view();
  expect(room.view()).toEqual({ extra: { names: ["ann", "rob"], far: -3.4028234663852886e38 } });
  expect(room.warnings).toEqual([
    "Players get the start of a list in the view: state.extra.names has 3 items; the limit is 2.",
    "Players get the start of a text in the view: state.extra.names[1] has 6 characters; the limit is 3.",
    "Players get the nearest bound in the view: state.extra.far must be a number that fits a 32-bit float, not -1e+39.",
  ]);
});

describe("a definition", () => {
  class Referee {
    name = "referee";
    onjoin() {}
  }
  const frames = frameMode({ rulesVersion: 1, hashEvry: 1 } as never);
  const x = t.fixed(0, 1, 0.1, { snapabove: 1 } as never);

  test.each<[object, RegExp]>([
    [{ visibleToTeams: {} }, /^The game has the key "visibleToTeams", .* Did you mean "visibleToTeam"\?$/],
    [{ visibletoseat: {} }, /"visibleToSeat"/],
    [{ moveable: false }, /"movable"/],
    [{ onJoin() {} }, /"onJoin", which is ignored. It belongs to a module/],
    [{ modules: [{ name: "a", allowRejion() {} }] }, /^modules\[0\] .* "allowRejoin"/],
    [{ modules: [new Referee()] }, /"onjoin", .* "onJoin"/],
    [{ modules: [{ name: "a", step() {} }] }, /belongs to the game/],
    [{ jobs: undefined, frames }, /^frames .* "hashEvery"/],
    [{ view: { walkers: t.collection({ x }) } }, /^view.walkers.x .* "snapAbove"/],
    [{ view: { extra: t.optional(t.list(t.object({ x }), 2)) } }, /^view.extra\[\].x .* "snapAbove"/],
    [{ view: { steps: t.float({ perod: 1 } as never) } }, /^view.steps .* "period"/],
  ])("with %j runs, and the key is named", async (changes, message) => {
    const { warnings } = await played(changes);
    expect(warnings).toEqual([expect.stringMatching(message)]);
    expect(consoleWarn).toHaveBeenLastCalledWith(`walkers: ${warnings[0]}`);
  });

  test("may hold data of its own", () => {
    expect(buildGame({ ...walkers, map: [], WIDTH: 9, stop() {} } as Game).warnings).toEqual([]);
  });

  test("that lacks a hook is told of the key that was meant for it", () => {
    const { addSeat, ...others } = walkers;
    expect(() => buildGame({ ...others, addseat: addSeat } as never)).toThrow(/addSeat must .*\n.*"addseat"/);
  });
});

describe("a misspelt visibility key", () => {
  /** Whose walkers Ann, on team 0, and a spectator are shown, after a move. */
  async function shownBy(changes: object) {
    const room = await played(changes);
    room.move();
    const [ann, spectator] = [room.view("ann"), room.view()].map(
      ({ walkers }) => (walkers as Map<number, unknown>).size,
    );
    return { ann, spectator, warnings: room.warnings };
  }
  const byTeam = { walkers: (_state, id, team) => id === team };
  const bySeat = { walkers: (_state, id, seat) => id === seat.id };

  test.each([
    ["visibleToTeams", byTeam, "visibleToTeam"],
    ["visibeToTeam", byTeam, "visibleToTeam"],
    ["visible_to_team", byTeam, "visibleToTeam"],
    ["visibleForTeam", byTeam, "visibleToTeam"],
    ["visibletoseat", bySeat, "visibleToSeat"],
  ])("%s hides what was meant to be hidden", async (key, rules, meant) => {
    const warnings = [`The game has the key "${key}", which is taken for "${meant}". Rename it.`];
    expect(await shownBy({ [key]: rules })).toEqual({ ann: 1, spectator: 0, warnings });
  });

  test.each(["visibleTo", "visible", "visibility", "visibleToPlayer"])(
    "%s, which could mean either, hides the whole collection",
    async (key) => {
      const warnings = [expect.stringContaining(`"${key}", so nobody is shown walkers`)];
      expect(await shownBy({ [key]: byTeam })).toEqual({ ann: 0, spectator: 0, warnings });
    },
  );

  test("whose rule throws hides, and fails no room", async () => {
    const rules = { walkers: (state) => state.missing.field };
    expect(await shownBy({ visibleToTeams: rules })).toMatchObject({ ann: 0, spectator: 0 });
  });

  test("never overrides a rule under the right key", async () => {
    const changes = { visibility: byTeam, visibleToTeam: byTeam };
    expect(await shownBy(changes)).toEqual({ ann: 1, spectator: 0, warnings: [] });
  });
});

test("a number that the view clamps is named by its path, once for each field", async () => {
  const room = await played({
    view: { score: t.int(0, 9), edge: t.fixed(0, 1, 0.1), dots: t.collection({ x: t.int(0, 9) }) },
    create: () => ({
      score: 10,
      edge: 1.04,
      dots: new Map([
        [4, { x: -Infinity }],
        [5, { x: 12 }],
      ]),
    }),
    addSeat() {},
    step() {},
    bot: undefined,
  });
  expect([room.view().score, room.view().edge]).toEqual([9, 1]);
  expect(room.warnings).toEqual([
    expect.stringContaining("state.score must be a whole number from 0 to 9, not 10."),
    expect.stringContaining("state.dots[4].x must be a whole number from 0 to 9, not -Infinity."),
  ]);
});

describe("a state", () => {
  const holding = (extra: unknown) => ({
    create: () => ({ steps: 0, walkers: new Map(), extra }),
  });
  const tagged = <Value extends object>(value: Value) => Object.assign(value, { width: 2 });
  const buffer = new ArrayBuffer(8);

  test.each<[unknown, string]>([
    [new Proxy({}, {}), "state.extra is a Proxy"],
    [tagged(new Uint8Array(4)), "state.extra is a typed array with added properties"],
    [Reflect.construct(ArrayBuffer, [1, { maxByteLength: 8 }]), "state.extra is a resizable ArrayBuffer"],
  ])("that a checkpoint would change still moves, and is named (%#)", async (extra, message) => {
    const room = await played(holding(extra));
    room.move();
    expect(room.warnings).toEqual([expect.stringContaining(message)]);
  });

  const inFrames = (extra: unknown) =>
    played({ ...holding(extra), jobs: undefined, frames: frameMode({ rulesVersion: 1 }) });

  test.each<[unknown, string]>([
    [Array(3), "state.extra has holes"],
    [tagged([1]), "state.extra has properties beside its items"],
    [tagged(new Map()), "state.extra has properties beside its items"],
    [tagged(new Uint8Array(4)), "state.extra has properties beside its items"],
    [[new Uint8Array(buffer), new Int32Array(buffer, 4)], "state.extra.1 shares memory"],
    [Object.defineProperty({}, "area", { get: () => 1 }), "state.extra has the getter area"],
    [{ [Symbol("tag")]: 1 }, "state.extra has the hidden key Symbol(tag)"],
    [new Proxy({}, {}), "state.extra is a Proxy"],
  ])("that frame mode would change is named (%#)", async (extra, message) => {
    expect((await inFrames(extra)).warnings[0]).toContain(message);
  });

  test("that frame mode sends exactly gives no warning", async () => {
    const halves = [new Uint8Array(buffer, 0, 4), new Int32Array(buffer, 4)];
    expect((await inFrames([NaN, undefined, new Set([1]), halves])).warnings).toEqual([]);
  });
});
