import { expect, test, vi } from "vitest";
import { viewVersionOf } from "../../protocol/codec/index.js";
import { readWorld } from "../../protocol/frames/records.js";
import { frameMode, t } from "../../protocol/index.js";
import { createTestRoom } from "../testing/index.js";
import { buildGame } from "./game-build.js";
import { openRoom } from "./game.fixture.js";

/** Its state depends on all that a hook is given. */
const tally = {
  name: "tally",
  stateVersion: 1,
  tickRate: 10,
  frames: frameMode({ rulesVersion: 1, hashEvery: 1 }),
  input: { x: t.int(-3, 3), aim: t.fixed(-1, 1, 0.1) },
  view: {},
  create: () => ({ seats: [], last: [], sum: 0 }),
  addSeat: (state, seat, { random, tick }) => void state.seats.push({ seat, tick, luck: random() }),
  removeSeat: (state, _seat, { seats, random }) => void (state.sum += seats.size * random()),
  step(state, inputs, { seats, phase, tick, dt, room }) {
    state.last = [[...inputs].map(([id, input]) => [id, { ...input }]), [...seats.values()], phase, tick, dt];
    state.last.push({ ...room });
  },
  bot: (_state, _seat, { random }) => ({ x: 1, aim: random() }),
};

test("a follower's hooks get all that the host's got, and a missing input is neutral", async () => {
  const rules = { onLeave: "remove", botRefill: true, botAfterSeconds: 0.2 } as const;
  const room = await createTestRoom(tally, { players: ["ann", "bob"], teamSize: 2, rules });
  const [ann] = [room.join("ann"), room.join("bob")];
  const inputOfAnn = () => new Map(room.state.last[0]).get(ann);
  room.input("ann", { x: -2, aim: 0.3 });
  room.step();
  expect(inputOfAnn()).toEqual({ x: -2, aim: 0.3 });
  room.step();
  expect(inputOfAnn()).toEqual({ x: 0, aim: 0 });
  room.drop("ann");
  room.step(4);
  room.move();
  room.join("ann");
  room.leave("bob");
  room.step(4);
  expect(room.state.seats).toHaveLength(5);
});

test("the exact state is encoded once for all who ask, until the world changes", async () => {
  const save = vi.fn((state) => state);
  const { room, join, step, player } = await openRoom({}, { ...tally, save, load: (saved) => saved });
  const world = () => readWorld(room.frameRecorder.exactState());
  join("ann", "bob");
  for (let asker = 0; asker < 3; asker++) world();
  expect(save).toHaveBeenCalledTimes(1);
  room.drop(player("ann"));
  expect(world().seats.get(0).driver).toBe("nobody");
  step();
  expect(world().state).toEqual(room.data.state);
});

test("a test room reveals a game that is not deterministic", async () => {
  let calls = 0;
  const room = await createTestRoom(
    { ...tally, step: (state) => void (state.sum = ++calls) },
    { players: ["a"] },
  );
  room.join("a");
  expect(() => room.step()).toThrow("differs from the host's at tick 1");
});

test.each([
  [{ visibleToTeam: {} }, "hides nothing"],
  [{ jobs: {} }, "cannot have jobs"],
  [{ modules: [] }, "cannot have modules"],
  [{ missingInput: "repeat" }, "is neutral"],
  [{ frames: true }, "made by frameMode()"],
  [
    { frames: frameMode({ rulesVersion: 1, repeat: 0 }) },
    "frames.repeat must be a whole number from 1 to 32",
  ],
])("frame mode refuses %o", (change, complaint) => {
  expect(() => buildGame({ ...tally, ...change })).toThrow(complaint);
});

test("new rules are a new view version", () => {
  expect(viewVersionOf({ ...tally, frames: frameMode({ rulesVersion: 2 }) })).not.toBe(viewVersionOf(tally));
});
