import { deepStrictEqual } from "node:assert";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readJsonInput } from "../../protocol/codec/index.js";
import { t, type Game, type RoomModule } from "../../protocol/index.js";
import { IncompatibleError, readCheckpoint } from "./checkpoint.js";
import { eventsAfter } from "./event-log.js";
import { buildGame } from "./game-build.js";
import { openRoom, playersNamed, walkers, type WalkersState } from "./game.fixture.js";
import { Room } from "./room.js";

function load(checkpoint: Uint8Array, game: Game = walkers): Room {
  const build = buildGame(game);
  return Room.resume(build, readCheckpoint(build, checkpoint).data);
}

const NAMES = ["ann", "bob", "cy", "di"];
const name = fc.constantFrom(...NAMES);
const often = <Value>(weight: number, arbitrary: fc.Arbitrary<Value>) => ({ weight, arbitrary });
const kind = <const Kind extends string>(value: Kind) => fc.constant(value);
const action = fc.oneof(
  often(10, fc.record({ kind: kind("step"), count: fc.integer({ min: 1, max: 6 }) })),
  often(
    12,
    fc.record({
      kind: kind("input"),
      name,
      skip: fc.constantFrom(1, 1, 1, 0, 3),
      count: fc.constantFrom(1, 1, 2, 20),
      input: fc.record({
        x: fc.integer({ min: -1, max: 1 }),
        fire: fc.boolean(),
        act: fc.oneof(
          often(60, fc.constant("none")),
          often(12, fc.constant("job")),
          often(1, fc.constant("win")),
        ),
      }),
    }),
  ),
  often(6, fc.record({ kind: kind("join"), name })),
  often(2, fc.record({ kind: fc.constantFrom("drop", "confirm"), name })),
  often(1, fc.record({ kind: fc.constantFrom("leave", "confirm", "drop"), name })),
  often(3, fc.record({ kind: kind("job"), ok: fc.boolean() })),
  often(4, fc.record({ kind: kind("move") })),
);
const fate = fc.constantFrom("bot", "remove", "abandon");
const rules = fc.record({
  arrivalSeconds: fc.constantFrom(0.2, 1),
  countdownSeconds: fc.constantFrom(0, 0.2),
  graceSeconds: fc.constantFrom(1, 30),
  botAfterSeconds: fc.constantFrom(0, 0.3),
  lingerSeconds: fc.constant(2),
  onDisconnect: fc.constantFrom("bot", "hold"),
  onLeave: fate,
  onGraceExpiry: fate,
  onEmptyTeam: fc.constantFrom("nothing", "forfeit"),
  botRefill: fc.boolean(),
});

/** Keeps the room's own seat objects, so it notices if a move breaks a shared reference. */
const census: RoomModule<unknown, { seats: { driver: string }[]; botSteps: number }> = {
  name: "census",
  create: () => ({ seats: [], botSteps: 0 }),
  onJoin: (own, _state, seat) => void own.seats.push(seat),
  afterStep(own) {
    own.botSteps += own.seats.filter((seat) => seat.driver === "bot").length;
  },
};

test("a room moved at random steps equals the same room never moved", async () => {
  const game: Game = { ...walkers, modules: [census] };
  const { input: codec } = buildGame(game);
  const slots = new Int32Array(codec.size);
  const covered = { moves: 0, events: 0, outcomes: 0, jobsInFlight: 0 };
  const script = fc.array(action, { minLength: 40, maxLength: 160, size: "max" });

  const property = fc.asyncProperty(fc.nat(), rules, script, async (seed, rules, actions) => {
    const play = async (moving: boolean) => {
      let { room } = await openRoom({ seed, rules, teamSize: 3, players: playersNamed(...NAMES) }, game);
      const trace: unknown[] = [];
      let seen = 0;
      for (const action of actions) {
        const player = room.data.players.get("name" in action ? action.name : "ann")!;
        if (action.kind === "step") for (let step = 0; step < action.count; step++) room.step();
        else if (action.kind === "join") trace.push(room.join(player)?.code);
        else if (action.kind === "drop") room.drop(player);
        else if (action.kind === "leave") room.leave(player);
        else if (action.kind === "confirm") room.confirmEvents(player, seen);
        else if (action.kind === "input") {
          readJsonInput(codec, action.input, slots);
          for (let sent = 0; sent < action.count; sent++) {
            room.input(player, player.inputs.received + action.skip, slots, 0);
          }
        } else if (action.kind === "job") {
          const job = room.effects.jobs.shift();
          if (job)
            room.finishJob(job.key, action.ok ? { ok: true, value: job.args } : { ok: false, error: "no" });
        } else if (moving) {
          covered.moves++;
          covered.jobsInFlight += room.data.jobs.size;
          room = load(room.save(), game);
        }
        const acks = [...room.data.players.values()].map(({ inputs }) => [inputs.applied, inputs.lost]);
        trace.push(structuredClone([room.data.state, acks, eventsAfter(room.data.events, seen)]));
        trace.push(room.effects.notices.splice(0));
        seen = room.data.events.lastSeq;
      }
      covered.events += seen;
      covered.outcomes += (room.data.state as WalkersState).outcomes.length;
      room.save();
      return { trace, data: room.data };
    };
    deepStrictEqual(await play(true), await play(false));
  });
  await fc.assert(property, { seed: 2, numRuns: 150 });
  for (const count of Object.values(covered)) expect(count).toBeGreaterThan(100);
});

test("a checkpoint of format 1 still opens, and continues as it did when written", () => {
  const room = load(readFileSync(new URL("format-1.checkpoint", import.meta.url)));
  const state = room.data.state as WalkersState;
  deepStrictEqual(state.extra, [-0, NaN, undefined, 1n, new Set(["a"]), new Float32Array([0.5])]);
  expect(room.effects.jobs).toEqual([{ key: "room:1", name: "double", args: 2 }]);
  expect([...room.data.players.values()].map(({ presence }) => presence)).toEqual(["connected", "away"]);
  for (let step = 0; step < 60; step++) room.step();
  expect(room.data.players.get("ann")!.inputs).toMatchObject({ applied: 2, lost: 0 });
  expect(state.walkers).toMatchInlineSnapshot(`
    Map {
      0 => {
        "luck": 33.22861728427045,
        "x": -11,
      },
      1 => {
        "luck": 30.923863890805553,
        "x": 20,
      },
    }
  `);
});

test.each<[string, Partial<Game>]>([
  ['of the game "walkers"', { name: "other" }],
  ["view", { view: { ...walkers.view, steps: t.int(0, 5) } }],
  ["stateVersion 1 to 2", { stateVersion: 2 }],
  ["stateVersion 1 to 2", { stateVersion: 2, upgrade: () => undefined }],
])("another build refuses the room: %s", async (message, change) => {
  const checkpoint = (await openRoom()).room.save();
  expect(() => load(checkpoint, { ...walkers, ...change })).toThrow(message);
  expect(() => load(checkpoint, { ...walkers, ...change })).toThrow(IncompatibleError);
});

test("an unknown format and a damaged checkpoint are refused", async () => {
  const checkpoint = (await openRoom()).room.save();
  expect(() => load(checkpoint.with(0, 2))).toThrow("format 2");
  expect(() => load(checkpoint.subarray(0, 100))).toThrow(IncompatibleError);
});

test("save, upgrade and load run in that order", async () => {
  const source = { ...walkers, save: () => "saved", load: () => "unused" };
  const target = {
    ...source,
    stateVersion: 2,
    upgrade: (saved: unknown, from: number) => [saved, from],
    load: (saved: unknown) => ({ loaded: saved }),
  };
  expect(load((await openRoom({}, source)).room.save(), target).data.state).toEqual({ loaded: ["saved", 1] });
});

test("a getter or a hidden property is found wherever the game put it", async () => {
  const odd = () => ({ list: [Object.defineProperty({}, "now", { get: () => 1, enumerable: true })] });
  const [{ room: first }, { room: second }] = [await openRoom(), await openRoom()];
  first.data.state = odd();
  second.data.modules.set("clock", odd());
  expect(() => first.save()).toThrow("state.list[0].now is a getter");
  expect(() => second.save()).toThrow('modules.get("clock").list[0].now is a getter');
});

test("a room over the size limit cannot be saved", async () => {
  const { room, state } = await openRoom();
  state.extra = new Uint8Array(5_000_000);
  expect(() => room.save()).toThrow("the limit is");
});

test("a room of a higher stateVersion goes to downgrade, never to upgrade", async () => {
  const { room } = await openRoom({}, { ...walkers, stateVersion: 3 });
  const older = { ...walkers, stateVersion: 2, upgrade: () => expect.unreachable() };
  expect(() => load(room.save(), older)).toThrow(
    new IncompatibleError("No downgrade hook converts stateVersion 3 to 2."),
  );
  expect(() => load(room.save(), { ...older, downgrade: () => undefined })).toThrow(IncompatibleError);
  const downgrade = (saved: unknown, from: number) => ({ ...(saved as WalkersState), extra: from });
  expect(load(room.save(), { ...older, downgrade }).data.state).toMatchObject({ extra: 3 });
  expect(() => load(room.save(), { ...older, stateVersion: 4, upgrade: undefined, downgrade })).toThrow(
    "No upgrade hook converts stateVersion 3 to 4.",
  );
});
