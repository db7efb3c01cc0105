import { TICK_RATE } from "./tally-game.js";

/** What is wrong with one room's code, on whichever host it runs. `killHost` ends that host's process. */
export interface Flaw {
  /** The room is healthy all the same, and must be kept. */
  readonly isPassing?: boolean;
  readonly step?: (killHost: () => void, stepsHere: number) => void;
  readonly save?: () => void;
  readonly load?: (killHost: () => void) => void;
}

export const FLAW_MESSAGE = "a planted flaw";

export function fail(): never {
  throw new Error(FLAW_MESSAGE);
}

function failOnce(callsBefore: number): () => void {
  return () => {
    if (callsBefore-- === 0) fail();
  };
}

export const THROWING_FLAWS: Record<string, (random: () => number) => Flaw> = {
  "a room's step throws": () => ({ step: fail }),
  "a room's save throws once": (random) => ({ isPassing: true, save: failOnce(Math.floor(3 * random())) }),
  "a room's save always throws": () => ({ save: fail }),
  "a room's load throws once": () => ({ isPassing: true, load: failOnce(0) }),
  "a room's load always throws": () => ({ load: fail }),
};

export const POISON_FLAWS: Record<string, (random: () => number) => Flaw> = {
  "a room kills each host at its first step": () => ({ step: (killHost) => killHost() }),
  "a room kills each host that loads it": () => ({ load: (killHost) => killHost() }),
  "a room kills each host after some seconds"(random) {
    const lastStep = TICK_RATE * (1 + 5 * random());
    return {
      step(killHost, stepsHere) {
        if (stepsHere > lastStep) killHost();
      },
    };
  },
};
