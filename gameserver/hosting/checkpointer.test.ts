import { expect, test } from "vitest";
import { walkers } from "../rooms/game.fixture.js";
import { Rig } from "./host.fixture.js";

const MIB = 1024 * 1024;
const rules = { arrivalSeconds: 600 };

function gameOf(bytes: number) {
  const terrain = new Uint8Array(bytes);
  return { ...walkers, create: async (...args) => ({ ...(await walkers.create(...args)), extra: terrain }) };
}

/** A host with one room, and what it has sent for that room: a size, "alive" or "deleted". */
async function watched(options = {}) {
  const rig = await Rig.start(options);
  const sent = [];
  rig.onCheckpoint = ({ bytes }) => sent.push(bytes ? "saved" : bytes === null ? "deleted" : "alive");
  await rig.open({ rules });
  await rig.pass(1500);
  sent.length = 0;
  return { rig, sent, age: () => rig.metric("checkpoint_age_seconds") };
}

test("250 rooms of 1 MiB take turns, oldest first, and all give a sign of life each second", async () => {
  const rig = await Rig.start({ game: gameOf(MIB) });
  const [saves, signs] = [new Map(), new Map()];
  rig.onCheckpoint = ({ roomId, bytes }) => {
    signs.set(roomId, (signs.get(roomId) ?? 0) + 1);
    if (bytes) saves.set(roomId, (saves.get(roomId) ?? 0) + 1);
  };
  for (let index = 0; index < 250; index++) await rig.open({ id: `room${index}`, rules });
  await rig.pass(3250);
  expect([saves.size, Math.max(...saves.values())]).toEqual([250, 2]);
  expect(Math.min(...signs.values())).toBeGreaterThanOrEqual(3);
  expect(await rig.metric("checkpoint_age_seconds")).toBeCloseTo(3.15);
});

test("a failed save keeps the stored checkpoint for 10 s, and a good one replaces it", async () => {
  let isBroken = false;
  const save = (state) => (isBroken ? () => {} : state);
  const { rig, sent, age } = await watched({ game: { ...walkers, save, load: (saved) => saved } });
  isBroken = true;
  await rig.pass(11_000);
  expect(sent).toEqual([...Array(10).fill("alive"), "deleted"]);
  expect(await age()).toBeGreaterThan(11);
  isBroken = false;
  await rig.pass(1000);
  expect([sent.at(-1), await age()]).toEqual(["saved", 0.4]);
});

test.each([1, 2])(
  "checkpoints that the store turns away count as missing, with %i workers",
  async (workers) => {
    const { rig, age } = await watched({ settings: { workers } });
    rig.onCheckpoint = ({ roomId }) => rig.tell({ type: "unstored", roomId });
    await rig.pass(20_000);
    expect(await age()).toBeGreaterThan(20);
    rig.onCheckpoint = () => {};
    await rig.pass(6000);
    expect(await age()).toBeLessThan(1);
  },
);

test("a link with over 16 MiB still to send carries only signs of life", async () => {
  const { rig, sent, age } = await watched();
  for (const unsentBytes of [16 * MIB, 16 * MIB + 1, 16 * MIB + 1]) {
    rig.unsentBytes = unsentBytes;
    await rig.pass(1000);
  }
  expect([sent, await age()]).toEqual([["saved", "alive", "alive"], 2.4]);
});

test("a hello lists at most 16 MiB of checkpoints, and the rest follow it", async () => {
  const rig = await Rig.start({
    game: gameOf(3.9 * MIB),
    settings: { moves: { frozenSeconds: 60, spreadSeconds: 0 } },
  });
  const ids = ["a", "b", "c", "d", "e", "f", "g"];
  for (const id of ids) await rig.open({ id, rules });
  for (const roomId of ids)
    await rig.order({ type: "move", roomId, epoch: 1, moveId: "move", url: "ws://b" });
  await rig.pass(3000);
  rig.sent.length = 0;
  rig.cutLink();
  await rig.pass(100);
  const hello = rig.sent.find(({ type }) => type === "hello");
  const having = (rooms) => rooms.filter(({ checkpoint }) => checkpoint).map(({ spec }) => spec.id);
  // No further room freezes once 16 MiB are frozen.
  expect([hello.rooms.length, having(hello.rooms), having([...rig.rooms.values()])]).toEqual([
    7,
    ids.slice(0, 4),
    ids.slice(0, 5),
  ]);
});
