import { defineGame, t } from "matchfleet/game";

const count = t.int(0, 1_000_000);
const place = t.fixed(-100_000, 100_000, 0.01);
const parcel = {
  text: t.text(20),
  mood: t.choice("calm", "cross"),
  weights: t.list(t.float(), 3),
  at: t.optional(t.object({ x: t.int(-5, 5) })),
};

/** A game that counts all that its players do, so that whatever is lost or doubled shows. */
export default defineGame({
  name: "probe",
  stateVersion: 1,
  tickRate: 30,
  input: { x: t.int(-1, 1), fire: t.press() },
  view: { runners: t.collection({ x: place, presses: count, adds: count, skin: t.text(20) }) },
  commands: { add: {}, echo: parcel, decline: {}, chime: { times: t.int(1, 100) }, finish: {} },
  replies: { add: { count }, echo: parcel },
  events: { pressed: { count }, added: { count }, chimed: { count } },

  create: () => ({ runners: new Map<number, { x: number; presses: number; adds: number; skin: string }>() }),
  addSeat({ runners }, { id, data }) {
    runners.set(id, { x: 0, presses: 0, adds: 0, skin: typeof data?.skin === "string" ? data.skin : "" });
  },
  removeSeat: ({ runners }, { id }) => void runners.delete(id),

  step({ runners }, inputs, { emit }) {
    for (const [seat, { x, fire }] of inputs) {
      const runner = runners.get(seat)!;
      runner.x += x;
      if (fire) emit("pressed", { count: ++runner.presses });
    }
  },

  onCommand: {
    add({ runners }, { id }, _args, { emit }) {
      const reply = { count: ++runners.get(id)!.adds };
      emit("added", reply);
      return reply;
    },
    echo: (_state, _seat, args) => args,
    decline: (_state, _seat, _args, { refuse }) => refuse("not_today"),
    chime(_state, _seat, { times }, { emit }) {
      for (let chime = 1; chime <= times; chime++) emit("chimed", { count: chime });
    },
    finish: (_state, { team }, _args, { end }) => end({ winner: team, data: { word: "done" } }),
  },
});
