import { defineGame, t } from "matchfleet/game";

/** The host never guesses at an input, so a right prediction is exact however late a packet is. */
export default defineGame({
  name: "aimed",
  stateVersion: 1,
  tickRate: 30,
  missingInput: "neutral",
  lagCompensation: { seconds: 1 },
  input: { x: t.int(-1, 1), fire: t.press() },
  view: { clock: t.float(), runners: t.collection({ x: t.fixed(-100_000, 100_000, 0.01) }) },
  events: { aimed: { seen: t.float(), now: t.float() } },

  create: () => ({ clock: 0, runners: new Map<number, { x: number }>() }),
  addSeat: ({ runners }, { id }) => void runners.set(id, { x: 0 }),
  removeSeat: ({ runners }, { id }) => void runners.delete(id),

  step(state, inputs, { tick, emit, seenBy }) {
    state.clock = tick;
    for (const [seat, { x, fire }] of inputs) {
      state.runners.get(seat)!.x += x;
      if (fire) emit("aimed", { seen: seenBy(seat).clock, now: tick });
    }
  },
});
