import { defineGame, t } from "matchfleet/game";

const place = t.fixed(-1000, 1000, 0.01);
const parcel = {
  class: t.text(20),
  mood: t.choice("calm", "very cross", "Calm", "", "2"),
  big: t.int(2 ** 40, 2 ** 40 + 9),
  sealed: t.bool(),
  weights: t.list(t.list(t.optional(t.float()), 2), 3),
  at: t.optional(t.object({ x: t.int(-5, 5), json: t.optional(t.choice("a", "b")) })),
  note: t.optional(t.text(5)),
};
const SPARKS = 6;
const sparkAt = (tick: number, id: number) => ({ x: (tick % 500) + id, heat: tick % 4 ? tick / 4 : null });

/** Has every kind of field, under names that C# cannot take as they are. All but its texts change at each step. */
export default defineGame({
  name: "typed",
  stateVersion: 1,
  tickRate: 60,
  input: { x: t.int(-1, 1), aim: t.fixed(-1, 1, 0.1), ref: t.press(), "set-in": t.choice("gun", "net") },
  view: {
    runners: t.collection({
      name: t.text(8),
      x: place,
      at: t.object({ aim: t.optional(place) }),
      hits: t.int(0, 9999),
    }),
    parcel: t.optional(t.object(parcel)),
    "hit-points": t.int(0, 9),
    hitPoints: t.float(),
    sparks: t.collection({ x: place, heat: t.optional(t.float()) }),
    trail: t.list(t.object({ x: place, é: t.list(t.bool(), 2) }), 4),
    gameView: t.list(t.object({}), 2),
    toString: t.list(t.float(), 2000),
  },
  commands: { echo: parcel, crowd: { count: t.int(0, 2000) }, raise: {} },
  replies: { echo: parcel },
  events: { room: parcel },

  create: () => ({
    runners: new Map<number, { name: string; x: number; at: { aim: number | null }; hits: number }>(),
    parcel: null,
    "hit-points": 3,
    hitPoints: 0.5,
    sparks: new Map<number, { x: number; heat: number | null }>(),
    trail: [],
    gameView: [{}],
    toString: [],
  }),
  addSeat: ({ runners }, { id }) => void runners.set(id, { name: "Ada", x: 0, at: { aim: null }, hits: 0 }),
  removeSeat: ({ runners }, { id }) => void runners.delete(id),

  step(state, inputs, { tick, dt }) {
    for (const [seat, input] of inputs) {
      const runner = state.runners.get(seat)!;
      runner.x += input.x * 60 * dt;
      if (input["set-in"] === "net") runner.at.aim = input.aim;
      if (input.ref) runner.hits++;
    }
    const first = Math.floor(tick / 5);
    state.sparks = new Map(Array.from({ length: SPARKS }, (_, id) => [first + id, sparkAt(tick, id)]));
    state.trail = [...state.trail.slice(-3), { x: tick % 900, é: [tick % 3 === 0, true] }];
    state.toString = state.toString.map((_, index) => Math.sin(tick * index) * 10 ** (index % 9));
  },

  onCommand: {
    echo(state, _seat, args, { emit }) {
      emit("room", args);
      return (state.parcel = args);
    },
    crowd: (state, _seat, { count }) => void (state.toString = Array.from({ length: count }, () => 0)),
    raise: (_state, _seat, _args, { refuse }) => refuse("not_today"),
  },
});
