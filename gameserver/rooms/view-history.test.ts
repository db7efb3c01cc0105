import { expect, test } from "vitest";
import { defineGame, frameMode, t } from "../../protocol/index.js";
import { createTestRoom } from "../testing/index.js";
import { buildGame } from "./game-build.js";
import { openRoom } from "./game.fixture.js";

/** After the step of tick `n` the target stands at `n`. Team 1 sees it only from tick 15 on. */
const range = defineGame({
  name: "range",
  stateVersion: 1,
  tickRate: 10,
  input: { fire: t.press() },
  view: { targets: t.collection({ x: t.fixed(0, 1000, 0.01) }) },
  lagCompensation: { seconds: 0.8 },
  visibleToTeam: { targets: (state, id, team) => team === 0 || state.targets.get(id)!.x >= 15 },
  create: () => ({ targets: new Map([[0, { x: 0 }]]), seen: [] as unknown[], roundTrips: [] as number[] }),
  addSeat() {},
  removeSeat() {},
  step(state, inputs, { seenBy, roundTripMs, tick }) {
    state.targets.get(0)!.x = tick;
    for (const [seat] of inputs) {
      state.seen[seat] = seenBy(seat).targets.get(0)?.x;
      state.roundTrips[seat] = roundTripMs(seat);
    }
  },
});

async function atTick20(changes = {}, options = {}) {
  const room = await createTestRoom({ ...range, ...changes }, { players: ["ann", "bob"], ...options });
  for (const player of options.players ?? ["ann", "bob"]) room.join(player.name ?? player);
  room.step(20);
  const see = (player, seenTick) => {
    room.input(player, {}, { seenTick });
    room.step();
    return room.state.seen[room.join(player)];
  };
  return { room, see };
}

test.each([
  [17.5, 17.5],
  [13, 13],
  [12, 13],
  [0, 13],
  [99, 20],
  [undefined, 21],
])("a player who names tick %s sees the target at %s, also after a move", async (seenTick, x) => {
  for (const moves of [false, true]) {
    const { room, see } = await atTick20();
    if (moves) room.move();
    expect(see("ann", seenTick)).toBeCloseTo(x, 2);
  }
});

test("what was hidden then stays hidden", async () => {
  const { room, see } = await atTick20();
  room.move();
  expect([see("bob", 14), see("bob", 15)]).toEqual([undefined, 15]);
});

test("a step with no new input is as far behind as the last", async () => {
  const { room, see } = await atTick20();
  see("ann", 17);
  room.step(2);
  expect(room.state.seen[0]).toBe(19);
});

test("a bot sees the present, and has no round trip", async () => {
  const { room, see } = await atTick20({ bot: () => ({}) }, { players: [{ name: "ann", roundTripMs: 80 }] });
  see("ann", 17);
  expect([room.state.seen, room.state.roundTrips]).toEqual([
    [21, 17],
    [0, 80],
  ]);
  room.drop("ann");
  room.step();
  expect([room.state.seen, room.state.roundTrips]).toEqual([
    [22, 22],
    [0, 0],
  ]);
});

test("a build that keeps more or less history takes the room", async () => {
  const { room, see } = await atTick20();
  room.move({ ...range, lagCompensation: { seconds: 0.2 } });
  expect(see("ann", 0)).toBe(19);
  room.move({ ...range, lagCompensation: undefined });
  expect(see("ann", 0)).toBe(22);
  expect(room.warnings).toEqual(["Without lagCompensation, seenBy gives the present view."]);
  room.move(range);
  expect([see("ann", 0), see("ann", 0)]).toEqual([23, 23]);
});

test("a game that does not ask for it keeps no views", async () => {
  const sizes = [];
  for (const lagCompensation of [undefined, { seconds: 2 }]) {
    let captures = 0;
    const visibleToTeam = { targets: () => ++captures > 0 };
    const { room, join, step } = await openRoom({}, { ...range, step() {}, visibleToTeam, lagCompensation });
    join("ann", "bob");
    step(30);
    sizes.push([captures, Buffer.from(room.save()).includes("history")]);
  }
  expect(sizes).toEqual([
    [0, false],
    [60, true],
  ]);
});

test.each([
  [{ lagCompensation: { seconds: 2.01 } }, "at most 2"],
  [{ lagCompensation: { seconds: 0 } }, "above 0"],
  [
    { visibleToTeam: undefined, frames: frameMode({ rulesVersion: 1 }) },
    "frame mode cannot have lagCompensation",
  ],
])("%j is refused", (changes, text) => {
  expect(() => buildGame({ ...range, ...changes })).toThrow(text);
});
