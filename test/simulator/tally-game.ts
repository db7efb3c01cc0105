import { defineGame, t, type Game } from "../../protocol/index.js";

/** Lets a scenario watch a host's copies of rooms, and make them misbehave. */
export interface GameProbe {
  /** `steps` counts those of this copy, from 1. */
  step(roomId: string, steps: number): void;
  save(roomId: string): void;
  load(roomId: string): void;
}

export const TICK_RATE = 4;

/** Slow and simple, so that a run spends its time on the fleet. Each copy signs its work with its host's name. */
export function tallyGame(hostId: string, stateBytes = 0, probe?: GameProbe): Game {
  const create = (roomId: string) => ({ steps: 0, roomId, hostId, ballast: new Uint8Array(stateBytes) });
  type State = ReturnType<typeof create>;
  const stepsHere = new WeakMap<State, number>();
  return defineGame({
    name: "tally",
    stateVersion: 1,
    tickRate: TICK_RATE,
    input: { shout: t.press(), win: t.press() },
    view: { steps: t.int(0, 100_000) },
    create: ({ id }) => create(id),
    addSeat() {},
    removeSeat() {},
    step(state, inputs, { emit, end, phase }) {
      stepsHere.set(state, (stepsHere.get(state) ?? 0) + 1);
      if (phase === "playing") probe?.step(state.roomId, stepsHere.get(state)!);
      state.steps++;
      state.hostId = hostId;
      for (const { shout, win } of inputs.values()) {
        if (shout) emit("shout", null);
        if (win) end({ data: { hostId } });
      }
    },
    save(state) {
      probe?.save(state.roomId);
      return state;
    },
    load(saved) {
      probe?.load((saved as State).roomId);
      return saved as State;
    },
  });
}
