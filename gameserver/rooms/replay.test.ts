import fc from "fast-check";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { firstDifference } from "../checks/first-difference.js";
import { Rig } from "../hosting/host.fixture.js";
import { decodeJournal, JournalEncoder } from "./journal-codec.js";
import { createTestRoom } from "../testing/index.js";
import { readCheckpoint, unpackCheckpoint } from "./checkpoint.js";
import { buildGame } from "./game-build.js";
import { openRoom, walkers } from "./game.fixture.js";
import { replayEntry } from "./replay.js";
import { Room } from "./room.js";
import { ORE, shop } from "./shop.fixture.js";

beforeEach(() => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  return () => warn.mockRestore();
});

const game = {
  ...walkers,
  commands: { buy: shop.commands.buy },
  onCommand: { buy: (state, _seat, { count }, { random }) => (state.steps += count) + random() },
  lagCompensation: { seconds: 0.2 },
  onTimer() {},
  onJob: (state, { value }) =>
    void state.outcomes.push(Object.assign(value, { seen: (value.seen ?? 0) + 1 })),
};

/** Each of the room's methods that changes it, given a player and a number. */
const CHANGES = {
  step: (room) => room.step(),
  stepEarly: (room) => room.stepEarly(),
  setClock: (room, _, n) => room.setClock((room.data.now ?? 0) + 1000 * n),
  forget: (room, player, n) => room.forget(n < 10 ? [player.id] : []),
  join: (room, player) => room.join(player),
  input: (room, player, n) =>
    room.input(player, player.inputs.received + 1, Int32Array.of(9, n % 3, n % 2, n % 2), 1, n * 65_536),
  command: (room, player, n) =>
    room.command(player, n % 3 ? { json: JSON.stringify({ name: "buy", args: ORE }) } : null),
  attach: (room, player, n) =>
    room.attach(player, n, `secret${n}`, n % 2 ? { gatewayId: "g", incarnation: "i" } : undefined),
  orphan: (room, player) => room.orphan(player, "link_lost"),
  drop: (room, player) => room.drop(player),
  leave: (room, player, n) => n < 3 && room.leave(player),
  invite: (room, player, n) =>
    room.invite([{ playerId: player.id, name: "again", team: 0, generation: n, data: "{}" }]),
  confirmEvents: (room, player, n) => room.confirmEvents(player, n),
  confirmRewind: (room, player) => room.confirmRewind(player),
  noteRoundTrip: (room, player, n) => room.noteRoundTrip(player, n),
  holdInputs: (room, player, n) => room.holdInputs(player, n),
  notePause: (room) => room.notePause(),
  skipWait: (room) => room.skipWait(),
  finishJob: (room) => room.finishJob(room.data.jobs.keys().next().value, { ok: true, value: {} }),
  rewind: (room, _, n) => room.rewind(n),
  takeOver: (room, _, n) => room.takeOver(n, n % 2 === 0),
  pinJob: (room, _, n) => room.pinJob({ key: `room:${n}`, name: "double", args: n }, n),
  pinResult: (room, _, n) => n === 0 && room.pinResult({ outcome: "finished" }),
  markResultRecorded: (room) => room.markResultRecorded(),
  force: (room, _, n) => n === 0 && room.force("A drain."),
  fail: (room, _, n) => n === 0 && room.fail(new Error("A timer threw.")),
};

test("a checkpoint and the journal after it give the very same room, and the journal is plain data", async () => {
  const build = buildGame(game);
  const kinds = [
    ...Object.keys(CHANGES),
    ...["step", "input", "join"].flatMap((kind) => Array(5).fill(kind)),
  ];
  const change = fc.tuple(
    fc.constantFrom(...kinds),
    fc.constantFrom("ann", "bob"),
    fc.integer({ min: 0, max: 30 }),
  );
  const changes = fc.array(change, { minLength: 40, maxLength: 80 });
  const journalled = new Set();
  const property = fc.asyncProperty(changes, changes, async (before, after) => {
    const { room, player } = await openRoom({ teamSize: 2 }, game);
    // A player who has been forgotten can do nothing more.
    const make = ([kind, name, n]) => player(name) && CHANGES[kind](room, player(name), n);
    before.filter(([kind]) => !["force", "fail", "pinResult"].includes(kind)).forEach(make);
    const copy = Room.resume(build, readCheckpoint(build, room.save()).data);
    const entries = room.startJournal();
    after.forEach(make);
    for (const [kind] of entries) journalled.add(kind);
    room.stopJournal(entries);
    for (const entry of decodeJournal(new JournalEncoder().encode(entries))) replayEntry(copy, entry);
    expect(unpackCheckpoint(copy.save())).toStrictEqual(unpackCheckpoint(room.save()));
  });
  await fc.assert(property, { seed: 15, numRuns: 100 });
  expect(journalled).toEqual(new Set(Object.keys(CHANGES)));
});

test("the property test above knows every method of a room", () => {
  const changeNothing =
    "constructor seatingStatus unrecordedResult capture exactState save release startJournal stopJournal forgetEffects viewVersion mayReturn";
  const privates = "releaseOnError guard journalOf closeFailed forgetConfirmedEvents fireTimers";
  const known = [...Object.keys(CHANGES), ...`${changeNothing} ${privates}`.split(" ")];
  expect(new Set(Object.getOwnPropertyNames(Room.prototype))).toEqual(new Set(known));
});

const WEAPONS = { sword: { damage: 3 } };
let outside = 0;
const doing = (change) => ({
  ...walkers,
  create: async () => ({ ...(await walkers.create()), weapon: WEAPONS.sword }),
  step: (state) => void change(state, state.walkers.get(0)),
});

describe.each([
  ["Math.random", (_, walker) => (walker.luck = Math.random()), "state.walkers.get(0).luck was"],
  ["Date.now", (state) => (state.extra = { at: Date.now() }), "state.extra.at was"],
  ["a variable outside the state", (state) => (state.extra = ++outside), "state.extra was"],
  [
    "a comparison by identity",
    (state) => (state.extra = state.weapon === WEAPONS.sword),
    "state.extra was true, and then false",
  ],
  [
    "an error in the copy",
    (state) => state.weapon === WEAPONS.sword || JSON.parse("{"),
    "The game's step failed",
  ],
])("%s is reported", (_, change, text) => {
  const warning = expect.stringMatching(
    new RegExp(`not deterministic.* to \\d+: ${text.replaceAll(/[()]/g, "\\$&")}`),
  );

  test("by a test room, once", async () => {
    const room = await createTestRoom(doing(change), { players: ["ann"] });
    room.join("ann");
    for (let step = 0; step < 3; step++) room.step();
    expect(room.warnings).toEqual([warning]);
  });

  test("by a host that replays, once, and the room goes on", async () => {
    let reads = 0;
    const now = vi.spyOn(Date, "now").mockImplementation(() => ++reads);
    const rig = await Rig.start({ game: doing(change), settings: { rooms: { replayPercent: 10 } } });
    await rig.duel();
    await rig.pass(2000);
    now.mockRestore();
    expect(rig.logs.map((line) => JSON.parse(line))).toMatchObject([{ roomId: "room", msg: warning }]);
    expect(rig.room().stage).toBe("running");
  });
});

test("a deterministic game gets no warning from a host, which disposes of its copies and starts none of their jobs", async () => {
  const counts = { load: 0, dispose: 0, job: 0 };
  const counting = {
    ...walkers,
    jobs: { double: async () => ++counts.job },
    save: (state) => state,
    load: (state) => (counts.load++, state),
    dispose() {
      counts.dispose++;
    },
  };
  const rig = await Rig.start({ game: counting, settings: { rooms: { replayPercent: 10 } } });
  const { ann, bob } = await rig.duel({ teamSize: 2 });
  await rig.pass(200);
  ann.input(1, { act: "job", fire: true });
  bob.close();
  await rig.pass(1800);
  expect([rig.logs, counts]).toEqual([[], { load: 5, dispose: 5, job: 1 }]);
});

test("a test may set the state, and count its hooks' calls, and is warned when it has ended", async () => {
  const step = vi.fn((state) => void (state.extra = state.steps === 7 ? Math.random() : null));
  const room = await createTestRoom({ ...walkers, step }, { players: ["ann"] });
  room.join("ann");
  room.step(2);
  room.state.steps = 5;
  room.step(2);
  await room.runJobs();
  expect([step.mock.calls.length, room.warnings]).toEqual([4, []]);
  room.state.steps = 7;
  room.step();
  await new Promise((resolve) => setImmediate(resolve));
  expect(console.warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("from tick 4 to 5"));
});

test("a test room warns of a state that cannot be saved, without a move", async () => {
  const room = await createTestRoom(
    doing((state) => (state.extra = new WeakMap())),
    { players: ["ann"] },
  );
  room.join("ann");
  room.step();
  expect(room.warnings).toEqual([
    expect.stringContaining("cannot move: state.extra is an instance of WeakMap"),
  ]);
});

const ring = (value) => {
  const node = { value };
  return Object.assign(node, { next: node });
};

test.each([
  [{ a: ring(1) }, { a: ring(1) }, undefined],
  [{ a: NaN, b: new Date(1) }, { a: NaN, b: new Date(1) }, undefined],
  [{ a: ring(1) }, { a: ring(2) }, "a.value was 1, and then 2."],
  [{ a: [1, 2], b: 1 }, { a: [1], b: 2 }, "a[1] was 2, and then undefined."],
  [
    {
      a: new Map([
        [1, 0],
        [2, 0],
      ]),
    },
    {
      a: new Map([
        [2, 0],
        [1, 0],
      ]),
    },
    "a.keys()[0] was 1, and then 2.",
  ],
  [{ a: new Set(["x"]) }, { a: new Set(["y"]) }, 'a[0] was "x", and then "y".'],
  [{ a: new Date(1) }, { a: new Date(2) }, "a.getTime() was 1, and then 2."],
  [{ a: Uint8Array.of(1) }, { a: Uint8Array.of(2) }, expect.stringMatching(/^a's hash was/)],
])("the first difference is named (%#)", (was, is, text) => {
  expect(firstDifference(was, is)).toEqual(text);
});
