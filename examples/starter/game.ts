import { defineGame, t } from "matchfleet/game";

const SPEED = 40;
const COINS_TO_WIN = 10;
const position = t.fixed(0, 100, 0.1);
const onField = (value: number): number => Math.min(100, Math.max(0, value));

export default defineGame({
  name: "coins",
  stateVersion: 1,
  contractVersion: 1,
  tickRate: 30,
  input: { x: t.int(-1, 1), y: t.int(-1, 1) },
  view: {
    coinX: position,
    coinY: position,
    runners: t.collection({ x: position, y: position, coins: t.int(0, 100) }),
  },
  create: () => ({
    coinX: 50,
    coinY: 50,
    runners: new Map<number, { x: number; y: number; coins: number }>(),
  }),
  addSeat: (state, seat) => state.runners.set(seat.id, { x: seat.team ? 90 : 10, y: 50, coins: 0 }),
  removeSeat: (state, seat) => state.runners.delete(seat.id),
  step(state, inputs, { dt, phase, random, seats, end }) {
    if (phase !== "playing") return;
    for (const [id, runner] of state.runners) {
      const input = inputs.get(id)!;
      runner.x = onField(runner.x + input.x * SPEED * dt);
      runner.y = onField(runner.y + input.y * SPEED * dt);
      if (Math.hypot(runner.x - state.coinX, runner.y - state.coinY) > 5) continue;
      [state.coinX, state.coinY] = [random() * 100, random() * 100];
      if (++runner.coins >= COINS_TO_WIN) end({ winner: seats.get(id)!.team });
    }
  },
  bot(state, seat, { random }) {
    const { x, y } = state.runners.get(seat.id)!;
    const toward = (gap: number): number => (random() < 0.5 ? Math.sign(gap) : 0);
    return { x: toward(state.coinX - x), y: toward(state.coinY - y) };
  },
});
