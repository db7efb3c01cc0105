// A game whose step is heavy: every body pulls on every other, a fixed number of times.
import { defineGame, t } from "matchfleet/game";

const BODIES = 256;
const PASSES_PER_STEP = 8;
const PASS_SECONDS = 0.0005;
/** Keeps the pull of a close pair finite. */
const SOFTENING = 0.01;

interface World {
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly vx: Float64Array;
  readonly vy: Float64Array;
}

function attract({ x, y, vx, vy }: World): void {
  for (let one = 0; one < BODIES; one++) {
    for (let other = 0; other < one; other++) {
      const dx = x[other]! - x[one]!;
      const dy = y[other]! - y[one]!;
      const squared = dx * dx + dy * dy + SOFTENING;
      const pull = PASS_SECONDS / (squared * Math.sqrt(squared));
      vx[one]! += dx * pull;
      vy[one]! += dy * pull;
      vx[other]! -= dx * pull;
      vy[other]! -= dy * pull;
    }
  }
  for (let body = 0; body < BODIES; body++) {
    x[body]! += vx[body]! * PASS_SECONDS;
    y[body]! += vy[body]! * PASS_SECONDS;
  }
}

export default defineGame({
  name: "gravity",
  stateVersion: 1,
  tickRate: 30,
  missingInput: "neutral",
  input: { push: t.int(0, 9), finish: t.bool() },
  view: { steps: t.int(0, 0xffff) },
  create(_, { random }) {
    const scattered = (): Float64Array => Float64Array.from({ length: BODIES }, () => random() - 0.5);
    return { steps: 0, world: { x: scattered(), y: scattered(), vx: scattered(), vy: scattered() } };
  },
  addSeat() {},
  removeSeat() {},
  step(state, inputs, { room, end }) {
    const { world } = state;
    for (const { push, finish } of inputs.values()) {
      if (finish) return end({ data: [...world.x, ...world.y] });
      // So that its result does not depend on when the inputs came.
      if (room.mode === "lockstep" && push === 0) return;
      world.vx[state.steps % BODIES]! += push;
    }
    state.steps++;
    for (let pass = 0; pass < PASSES_PER_STEP; pass++) attract(world);
  },
});
