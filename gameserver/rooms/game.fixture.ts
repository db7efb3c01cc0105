import { readJsonInput } from "../../protocol/codec/index.js";
import { defineGame, t, type Game } from "../../protocol/index.js";
import type { RoomSpec } from "../../runtime/link/room-status.js";
import { RoomRules } from "../../runtime/room-rules.js";
import { withDefaults } from "../../runtime/settings.js";
import { HostSettings, roomLimitsOf } from "../core/settings.js";
import { buildGame } from "./game-build.js";
import { Room } from "./room.js";

/** Walkers on a line. It uses random numbers, events and jobs, so that each shows if it goes wrong. */
export const walkers = defineGame({
  name: "walkers",
  stateVersion: 1,
  tickRate: 20,
  input: { x: t.int(-1, 1), fire: t.press(), act: t.choice("none", "job", "win", "throw") },
  view: { steps: t.int(0, 1_000_000), walkers: t.collection({ x: t.int(-100_000, 100_000) }) },
  jobs: { double: async (value: number) => value * 2 },
  create: () => ({
    steps: 0,
    walkers: new Map<number, { x: number; luck: number }>(),
    outcomes: [] as unknown[],
    extra: null as unknown,
  }),
  addSeat(state, seat, { random }) {
    state.walkers.set(seat.id, { x: 0, luck: random() });
  },
  removeSeat(state, seat) {
    state.walkers.delete(seat.id);
  },
  step(state, inputs, { random, emit, end, startJob, seats }) {
    state.steps++;
    for (const [seat, { x, fire, act }] of inputs) {
      const walker = state.walkers.get(seat)!;
      walker.x += x;
      walker.luck += random();
      if (fire) emit("shot", { seat });
      if (act === "job" && fire) startJob("double", state.steps);
      if (act === "win") end({ winner: seats.get(seat)!.team, data: { by: seat } });
      if (act === "throw") throw new Error("boom");
    }
  },
  bot: (_state, _seat, { random }) => ({ x: random() < 0.9 ? 1 : 0, fire: false, act: "none" as const }),
  onJob(state, outcome) {
    state.outcomes.push(outcome);
  },
});

export type WalkersState = Awaited<ReturnType<typeof walkers.create>>;
export type SpecOverrides = Partial<Omit<RoomSpec, "rules">> & { rules?: Partial<RoomRules> };

/** By default ann against bob, with no countdown. */
export function specOf({ rules, ...overrides }: SpecOverrides = {}): RoomSpec {
  return {
    id: "room",
    playlist: "duel",
    mode: "default",
    teams: 2,
    teamSize: 1,
    load: 1,
    rated: false,
    seed: 7,
    players: playersNamed("ann", "bob"),
    rules: withDefaults(RoomRules, { countdownSeconds: 0, ...rules }),
    ...overrides,
  };
}

export function playersNamed(...names: string[]): RoomSpec["players"] {
  return names.map((name, index) => ({ playerId: name, name, team: index % 2 }));
}

/** A bare room, with short ways to act on it by a player's name. */
export async function openRoom(overrides: SpecOverrides = {}, game: Game = walkers) {
  const build = buildGame(game);
  const room = await Room.create(build, specOf(overrides), roomLimitsOf(withDefaults(HostSettings)));
  const player = (name: string) => room.data.players.get(name)!;
  return {
    room,
    data: room.data,
    state: room.data.state as WalkersState,
    player,
    join: (...names: string[]) => names.map((name) => room.join(player(name))?.code).at(-1),
    step(count = 1) {
      for (let step = 0; step < count; step++) room.step();
    },
    input(name: string, input: object, seq = player(name).inputs.received + 1) {
      const slots = new Int32Array(build.input.size);
      readJsonInput(build.input, input, slots);
      room.input(player(name), seq, slots, 0);
    },
    notices: () => room.effects.notices.splice(0).map(({ kind, name }) => `${kind} ${name}`),
    seats: () =>
      [...room.data.seats.values()].map(({ id, playerId, driver }) => `${id} ${playerId} ${driver}`),
  };
}
