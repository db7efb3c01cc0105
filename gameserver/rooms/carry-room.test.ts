import { expect, test } from "vitest";
import { t } from "../../protocol/index.js";
import { readCheckpoint } from "./checkpoint.js";
import { buildGame } from "./game-build.js";
import { openRoom, walkers } from "./game.fixture.js";
import { Room } from "./room.js";

const old = {
  ...walkers,
  view: { ...walkers.view, extra: t.optional(t.object({ bags: t.list(t.object({}), 2) })) },
  commands: { buy: { count: t.int(1, 9) } },
  onCommand: { buy: (_state, _seat, args) => args },
};

function load(room, change, options?) {
  const build = buildGame({ ...old, contractVersion: 1, ...change }, options);
  build.foreign.learn([{ json: buildGame(old).contractJson, usedAt: 0, retired: false }]);
  const { data, warning } = readCheckpoint(build, room.save());
  return { room: Room.resume(build, data), data, warning };
}

test("presses that overflowed the queue, and the control that is held, are carried by name", async () => {
  const { room, join, step, input, data: before } = await openRoom({}, old);
  join("ann", "bob");
  step(2);
  input("bob", { x: -1 });
  step();
  const presses = before.limits.maxQueuedInputs + 3;
  for (let count = 0; count < presses; count++) input("ann", { fire: true });
  const { fire, x, act } = walkers.input;
  const { room: moved, data } = load(room, { input: { dash: t.press(), act, fire, x: { ...x, min: -5 } } });
  moved.step();
  expect(data.state.walkers.get(1).x).toBe(-2);
  for (let count = 0; count < presses + 5; count++) moved.step();
  expect(data.events.lastSeq).toBe(presses);
});

test("a waiting command applies if it converts exactly, and is refused if not", async () => {
  const { room, join, player } = await openRoom({}, old);
  join("ann", "bob");
  for (const count of [5, 6])
    room.command(player("ann"), { json: JSON.stringify({ name: "buy", args: { count } }) });
  const commands = { buy: { gift: t.optional(t.bool()), count: t.int(1, 5) } };
  const { room: moved, data } = load(room, { commands, input: { ...walkers.input, dash: t.press() } });
  moved.step();
  expect(data.events.entries.map(({ event }) => event.value ?? event.reason)).toEqual([
    { gift: null, count: 5 },
    "invalid_command",
  ]);
});

test.each([
  ["is strict", { contractVersion: undefined, view: walkers.view }],
  ["has another number", { contractVersion: 2 }],
  ["has another kind under a name", { view: { steps: t.float() } }],
])("a build that %s refuses the room, whatever the control plane sends", async (_, change) => {
  const { room } = await openRoom({}, old);
  expect(() => load(room, change)).toThrow("differs from what the players use");
});

test("only with fillNewFields does a state get the view's new fields", async () => {
  const { room, state, join } = await openRoom({}, old);
  join("ann");
  state.extra = { bags: [{}] };
  const view = {
    mines: t.collection({}),
    note: t.optional(t.text(4)),
    walkers: t.collection({ luck: t.float(), lives: t.int(1, 3) }),
    extra: t.optional(t.object({ bags: t.list(t.object({ open: t.bool() }), 2) })),
  };
  expect(load(room, { view }).data.state).toEqual(state);
  const { data, warning } = load(room, { view }, { fillNewFields: true });
  expect(data.state).toEqual({
    ...state,
    mines: new Map(),
    walkers: new Map([[0, { ...state.walkers.get(0), lives: 1 }]]),
    extra: { bags: [{ open: false }] },
  });
  expect(warning).toContain("had no state.mines, state.walkers[].lives, state.extra.bags[].open,");
});

test("a contractVersion that is not one, or a contract that is too large, only warns", () => {
  const odd = buildGame({ ...walkers, contractVersion: "1.2" });
  expect(odd.warnings).toEqual([expect.stringContaining("contractVersion is ignored")]);
  expect(odd.contract).toEqual(buildGame(walkers).contract);
  const large = buildGame({
    ...walkers,
    contractVersion: 1,
    events: { big: { pad: t.choice("x".repeat(2 ** 18)) } },
  });
  expect([large.contractJson, large.warnings]).toEqual([
    undefined,
    [expect.stringContaining("only its own clients")],
  ]);
});
