import { defineGame, t } from "../../protocol/index.js";
import { walkers } from "./game.fixture.js";

/** It has the input and view of `walkers`. `steps` counts what has been bought, so that a view shows each purchase. */
export const shop = defineGame({
  name: "shop",
  stateVersion: 1,
  tickRate: walkers.tickRate,
  input: walkers.input,
  view: walkers.view,
  commands: {
    buy: { item: t.choice("ore", "ice"), count: t.int(1, 9), note: t.optional(t.text(4000)) },
    list: { length: t.int(0, 20_000) },
    win: {},
    crash: {},
  },
  replies: { buy: { owned: t.int(0, 1_000_000) } },
  create: () => ({ steps: 0, walkers: new Map<number, { x: number }>(), notes: [] as unknown[] }),
  addSeat(state, seat) {
    state.walkers.set(seat.id, { x: 0 });
  },
  removeSeat(state, seat) {
    state.walkers.delete(seat.id);
  },
  onCommand: {
    buy(state, seat, { item, count, note }, { refuse }) {
      state.notes.push([seat.id, note]);
      if (item === "ice") refuse("melted");
      state.steps += count;
      return { owned: (state.walkers.get(seat.id)!.x += count) };
    },
    list: (_state, _seat, { length }) => "x".repeat(length),
    win: (_state, seat, _args, { end }) => end({ winner: seat.team }),
    crash() {
      throw new Error("boom");
    },
  },
  step() {},
});

export const ORE = { item: "ore", count: 1 } as const;
