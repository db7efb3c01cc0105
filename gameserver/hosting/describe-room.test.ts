import { expect, test } from "vitest";
import { walkers } from "../rooms/game.fixture.js";
import { Rig } from "./host.fixture.js";

const question = { type: "describe", roomId: "room", requestId: "q", path: "", offset: 0 } as const;
const answers = (rig) => rig.sent.flatMap(({ description }) => description ?? []);

async function ask(rig, more = {}) {
  await rig.order({ ...question, ...more });
  const { json, ...rest } = answers(rig).at(-1);
  return { ...rest, value: json && JSON.parse(json) };
}

test.for([1, 2])("with %i workers, a host shows a room's seats, state and modules", async (workers) => {
  const game = { ...walkers, modules: [{ name: "laps", create: () => ({ best: Infinity }) }] };
  const rig = await Rig.start({ game, settings: { workers } });
  const ann = {
    playerId: "ann",
    name: "ann",
    team: 0,
    role: "tank",
    data: '{"hat":1}',
    claims: '{"vip":true}',
  };
  await rig.duel({ players: [ann, { playerId: "bob", name: "bob", team: 1 }] });
  const { tick, phase, value } = await ask(rig);
  expect(phase).toBe("playing");
  expect(value.state).toMatchObject({ steps: tick, walkers: { $type: "Map", size: 2 } });
  expect(value.seats.entries[0][1]).toMatchObject({ role: "tank", data: { hat: 1 }, claims: { vip: true } });
  expect(value.modules).toEqual({ laps: { best: { $type: "number", text: "Infinity" } } });
  expect(await ask(rig, { path: "/state/nowhere" })).toMatchObject({ code: "not_found" });
  expect(await ask(rig, { roomId: "other" })).toMatchObject({ code: "unavailable" });
});

test("a room that is frozen in a move shows what `save` returns, and its export stays as it was", async () => {
  const rig = await Rig.start({
    game: { ...walkers, save: ({ steps }) => ({ saved: steps }), load: () => ({}) },
  });
  await rig.duel();
  await rig.order({ type: "move", roomId: "room", epoch: 1, moveId: "move", url: "ws://b" });
  await rig.pass(500);
  const frozen = structuredClone(rig.host.roomStatuses());
  expect(frozen).toMatchObject([{ stage: "frozen" }]);
  const { tick, value } = await ask(rig, { path: "/state" });
  expect(value).toEqual({ saved: tick });
  expect(structuredClone(rig.host.roomStatuses())).toEqual(frozen);
});

test.for([
  [true, "The game's save failed: boom"],
  [false, undefined],
] as const)(
  "with movable %s, a room whose `save` throws is shown as it is, and plays on",
  async ([movable, saveError]) => {
    const save = () => {
      throw new Error("boom");
    };
    const rig = await Rig.start({ game: { ...walkers, movable, save, load: () => ({}) } });
    await rig.duel();
    const answer = await ask(rig, { path: "/state/steps" });
    expect([answer.value, answer.saveError]).toEqual([answer.tick, saveError]);
    await rig.pass(100);
    expect((await ask(rig)).tick).toBe(answer.tick + 2);
  },
);

test("a room that has failed, as by a `save` that hung, is shown without calling `save` again", async () => {
  const rig = await Rig.start({ game: { ...walkers, save: () => "saved", load: () => ({}) } });
  const { ann } = await rig.duel();
  ann.input(1, { act: "throw" });
  await rig.pass(200);
  expect(await ask(rig)).toMatchObject({ phase: "finished", value: { state: { walkers: { size: 2 } } } });
});

test("a worker's late answer is not sent on a new link, whose replica may not know the message", async () => {
  const rig = await Rig.start({ settings: { workers: 2 } });
  await rig.duel();
  rig.workers.threads[0]!.stall();
  await rig.order(question);
  rig.cutLink();
  await rig.pass(200);
  rig.workers.threads[0]!.wake();
  await rig.pass(0);
  expect([rig.host.isLinked, answers(rig)]).toEqual([true, []]);
});
