import { expect, test } from "vitest";
import { specOf, walkers } from "../rooms/game.fixture.js";
import { Rig } from "./host.fixture.js";

/** Like an engine in WebAssembly: each state must be freed once, and is not to be used after that. */
function engine(changes = {}) {
  const held = new Set();
  const counts = { made: 0, misused: 0 };
  const hold = (state) => (counts.made++, held.add(state), state);
  const game = {
    ...walkers,
    create: () => hold(walkers.create()),
    save: (state) => state,
    load: hold,
    step(state, inputs, context) {
      if (!held.has(state)) counts.misused++;
      walkers.step(state, inputs, context);
    },
    dispose(state) {
      if (!held.delete(state)) counts.misused++;
    },
  };
  return { game: { ...game, ...changes }, hold, tally: () => ({ ...counts, held: held.size }) };
}

async function frozenCheckpoint(rig) {
  await rig.duel();
  await rig.order({ type: "move", roomId: "room", epoch: 1, moveId: "move", url: "ws://b" });
  await rig.pass(500);
  return rig.room().checkpoint;
}

test("a state is disposed of when its room has moved away, was rehearsed, or is dropped unowned", async () => {
  const { game, tally } = engine();
  const rig = await Rig.start({ game });
  const checkpoint = await frozenCheckpoint(rig);
  expect(tally()).toEqual({ made: 1, misused: 0, held: 1 });
  await rig.order({ type: "redirect", roomId: "room", epoch: 2, url: "ws://b", tokens: [] });
  await rig.order({ type: "prepare", arrivalId: "back", spec: specOf(), checkpoint, rehearse: true });
  expect(tally()).toEqual({ made: 3, misused: 0, held: 1 });
  await rig.order({ type: "drop", roomId: "room", arrivalId: "back", reason: "restoring" });
  expect(tally()).toEqual({ made: 3, misused: 0, held: 0 });
});

test.each(["win", "throw"])("a state is disposed of when its room has closed after a %s", async (act) => {
  const { game, tally } = engine();
  const rig = await Rig.start({ game });
  const { ann } = await rig.duel({ rules: { lingerSeconds: 0 } });
  ann.input(1, { act });
  await rig.pass(200);
  await rig.order({ type: "recorded", roomId: "room" });
  await rig.pass(200);
  expect(tally()).toEqual({ made: 1, misused: 0, held: 0 });
});

test("a state is disposed of when its host halts", async () => {
  const { game, tally } = engine();
  const rig = await Rig.start({ game });
  await rig.duel();
  await rig.host.halt();
  expect(tally()).toEqual({ made: 1, misused: 0, held: 0 });
});

test("a state is disposed of when its room fails to start, to load or to rehearse", async () => {
  const checkpoint = await frozenCheckpoint(await Rig.start());
  const boom = () => JSON.parse("{");
  for (const [changes, order] of [
    [{ addSeat: boom }, { spec: specOf({ teamSize: 2 }) }],
    [{ modules: [{ name: "new", create: boom }] }, { checkpoint }],
    [{ step: boom }, { checkpoint, rehearse: true }],
  ]) {
    const { game, tally } = engine(changes);
    const rig = await Rig.start({ game });
    await rig.order({ type: "prepare", arrivalId: "arrival", spec: specOf(), ...order });
    expect([rig.room().stage, tally()]).toEqual(["refused", { made: 1, misused: 0, held: 0 }]);
  }
});

test("a state is disposed of when create gives it too late", async () => {
  let finish;
  const { game, hold, tally } = engine({ create: () => new Promise((resolve) => (finish = resolve)) });
  const rig = await Rig.start({ game });
  await rig.prepare();
  await rig.pass(10_000);
  finish(hold(walkers.create()));
  await rig.pass(0);
  expect(tally()).toEqual({ made: 1, misused: 0, held: 0 });
});

test("an error in dispose is logged, and harms nothing", async () => {
  const rig = await Rig.start({ game: { ...walkers, dispose: () => JSON.parse("{") } });
  await rig.open();
  await rig.order({ type: "drop", roomId: "room", arrivalId: "arrival", reason: "closed" });
  expect(rig.logs.map((line) => JSON.parse(line))).toMatchObject([
    { roomId: "room", msg: expect.stringContaining("dispose failed") },
  ]);
  expect(rig.rooms.size).toBe(0);
});
