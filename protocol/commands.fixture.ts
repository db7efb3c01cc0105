import type { ReplyOf } from "./game.js";
import { defineGame, t, type Game, type JobOutcome, type Json, type RoomContext } from "./index.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function check<_Holds extends true>(): void;
declare function helper(context: RoomContext): void;
declare function note(outcome: JobOutcome): void;

interface Ship {
  at: { x: number; y: number };
  cargo: ("ore" | "ice")[];
  target?: number;
}

const game = defineGame({
  name: "typed",
  stateVersion: 1,
  tickRate: 30,
  input: { aim: t.fixed(0, 360, 0.1), fire: t.press() },
  view: {
    banner: t.text(80),
    feed: t.list(t.text(80), 4),
    leader: t.optional(t.int(0, 9)),
    wind: t.object({ speed: t.float(), calm: t.bool() }),
    ships: t.collection({
      at: t.object({ x: t.float(), y: t.float() }),
      cargo: t.list(t.choice("ore", "ice"), 8),
      target: t.optional(t.int(0, 9)),
    }),
  },
  commands: {
    buy: { item: t.choice("medkit", "armor"), count: t.int(1, 9), note: t.optional(t.text(9)) },
    sell: { items: t.list(t.choice("ore", "ice"), 8) },
    wave: {},
  },
  replies: { sell: { gold: t.int(0, 99), bonus: t.optional(t.choice("ore", "ice")) } },
  events: { said: { text: t.text(80), to: t.optional(t.int(0, 9)) } },
  lagCompensation: { seconds: 0.5 },
  jobs: {
    async price(args: { item: string }, { key }) {
      return { gold: args.item.length, key };
    },
    async ping(_count: number) {},
  },
  create: () => ({
    banner: "",
    feed: [],
    leader: null,
    wind: { speed: 0, calm: true },
    ships: new Map<number, Ship>(),
    gold: 0,
  }),
  addSeat(_state, _seat, context) {
    context.startJob("price", { item: "ore" });
    context.startJob("price", { item: "ore", more: 1 });
    context.startJob("ping", JSON.parse("1") as Json);
    context.emit("said", { text: "hello" });
  },
  removeSeat() {},
  onCommand: {
    buy(state, seat, args, { refuse }) {
      check<Same<typeof args, { item: "medkit" | "armor"; count: number; note: string | null }>>();
      if (state.gold < args.count) return refuse("too_poor");
      return { gold: state.gold, seat: seat.id };
    },
    sell(state, seat, { items }) {
      state.ships.get(seat.id)!.cargo = items;
      return { gold: 1, bonus: "ore" };
    },
    wave() {},
  },
  step(state, inputs, { seenBy }) {
    state.banner = "on";
    state.leader = state.feed.push("on");
    state.wind = { speed: 2, calm: false };
    for (const [seat] of inputs) {
      const ship = seenBy(seat).ships.get(0)!;
      check<Same<typeof ship.cargo, readonly ("ore" | "ice")[]>>();
      check<Same<typeof ship.target, number | null>>();
    }
  },
  bot(_state, _seat, { call }) {
    call("buy", { item: "armor", count: 1 });
    call("wave");
    return { fire: true };
  },
  onJob(_state, outcome) {
    note(outcome);
    if (outcome.name === "ping") check<Same<typeof outcome.args, number>>();
    else if (outcome.ok) check<Same<typeof outcome.value, { gold: number; key: string }>>();
  },
  predict: (view, _input, { seat }) => ({ ships: { [seat]: { at: view.ships.get(seat)!.at } } }),
});

export const plain: Game = game;
check<Same<ReplyOf<typeof game, "buy">, { gold: number; seat: number }>>();
check<Same<ReplyOf<typeof game, "sell">, { gold: number; bonus: "ore" | "ice" | null }>>();
check<Same<ReplyOf<typeof game, "wave">, null>>();

const bare = { name: "bare", stateVersion: 1, tickRate: 30, input: {}, view: {}, create: () => ({}) };
const hooks = { addSeat() {}, removeSeat() {}, step() {} };
defineGame({
  ...bare,
  ...hooks,
  jobs: { ping: async (_count: number) => {} },
  step: (_, __, context) => helper(context),
});

// Each of these must be refused.
defineGame({ ...bare, ...hooks, commands: { wave: {}, bow: {} }, onCommand: { wave() {} } });
defineGame({
  ...bare,
  ...hooks,
  commands: { wave: {} },
  replies: { wave: { ok: t.bool() } },
  onCommand: { wave: () => ({ ok: 1 }) },
});
defineGame({
  ...bare,
  ...hooks,
  jobs: { ping: async (_count: number) => {} },
  step: (_, __, { startJob }) => startJob("ping", "1"),
});
defineGame({
  ...bare,
  ...hooks,
  events: { said: { text: t.text(9) } },
  step: (_, __, { emit }) => emit("said", { text: 1 }),
});
