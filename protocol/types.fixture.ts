import { defineGame, t } from "./index.js";

const view = {
  lives: t.int(0, 9),
  open: t.bool(),
  mood: t.choice("calm", "wild"),
  ships: t.collection({ x: t.int(0, 9) }),
};
const rest = {
  name: "typed",
  stateVersion: 1,
  tickRate: 30,
  input: { x: t.int(-1, 1) },
  addSeat() {},
  removeSeat() {},
};

export const game = defineGame({
  ...rest,
  view,
  create: () => ({
    lives: 3,
    open: true,
    mood: "calm" as "calm" | "wild",
    ships: new Map<number, { x: number; team: number }>(),
  }),
  step(state) {
    state.lives = 2;
    state.open = false;
  },
  visibleToTeam: { ships: (state, id, team) => state.ships.get(id)?.team === team },
  predict: ({ lives }, input, { seat }) => ({ ships: { [seat]: { x: lives + input.x } } }),
});

// Each of these must be refused.
defineGame({ ...rest, view: { lives: view.lives }, create: () => ({ lives: "3" }), step() {} });
defineGame({ ...rest, view: { open: view.open }, create: () => ({ open: 1 }), step() {} });
defineGame({ ...game, predict: () => ({ ships: { 0: { x: "1" } } }) });
