import { defineGame, frameMode, t } from "matchfleet/game";
import { steerBot } from "./bot.js";
import { HEIGHT, newState, paint, roll, SPLASH_STEPS, splash, wipe, WIDTH } from "./rules.js";

const TICK_RATE = 35;
const MATCH_SECONDS = 180;

/** Sixteen painters, one floor. Whoever has painted the most of it at the end wins. */
export default defineGame({
  name: "turf",
  stateVersion: 1,
  contractVersion: 1,
  tickRate: TICK_RATE,
  frames: frameMode({ rulesVersion: 1 }),
  input: { x: t.int(-1, 1), y: t.int(-1, 1), splash: t.press() },
  // The floor is not here: the page reads it from `room.state`. The view is what is drawn smoothly.
  view: {
    stepsLeft: t.int(0, MATCH_SECONDS * TICK_RATE),
    painters: t.collection({
      x: t.fixed(0, WIDTH, 1),
      y: t.fixed(0, HEIGHT, 1),
      team: t.int(0, 255),
      cooldown: t.int(0, SPLASH_STEPS),
    }),
  },

  create: (room) => newState(room.teams, MATCH_SECONDS * TICK_RATE),

  addSeat(state, { id, team }, { random }) {
    const [x, y] = [Math.floor(random() * WIDTH), Math.floor(random() * HEIGHT)];
    state.painters.set(id, { x, y, team, cooldown: 0 });
  },

  removeSeat(state, { id, team }) {
    state.painters.delete(id);
    wipe(state, team);
  },

  step(state, inputs, { random, end }) {
    if (state.stepsLeft === 0) return;
    for (const [id, painter] of state.painters) {
      const input = inputs.get(id)!;
      Object.assign(painter, roll(painter, input));
      paint(state, painter.team, painter.x, painter.y);
      if (painter.cooldown > 0) painter.cooldown--;
      else if (input.splash) splash(state, painter, random);
    }
    if (--state.stepsLeft > 0) return;
    const { scores } = state;
    const best = Math.max(...scores);
    const isTie = scores.indexOf(best) !== scores.lastIndexOf(best);
    end({ winner: isTie ? null : scores.indexOf(best) });
  },

  predict(view, input, { seat }) {
    const painter = view.painters.get(seat);
    return { painters: { [seat]: painter ? roll(painter, input) : {} } };
  },

  bot: (state, seat, { tick, random }) => steerBot(state.painters.get(seat.id)!, tick, random),
});
