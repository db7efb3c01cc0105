import { fail } from "./flaws.js";
import type { SimHost } from "./sim-host.js";
import { TICK_RATE, type TallyState } from "./tally-game.js";

/** When a bad build goes wrong, in any room. A replay meets it too. */
export interface Bug {
  /** Otherwise it throws. */
  readonly killsHost?: boolean;
  readonly inStep?: (state: TallyState, version: string) => boolean;
  /** Asked when the command has changed the state and requested its job. */
  readonly inAdd?: (number: number, startsJob: boolean) => boolean;
}

function afterAWhile(random: () => number): Bug {
  const lastStep = TICK_RATE * (1 + 3 * random());
  const steps = new WeakMap<TallyState, number>();
  return { inStep: (state) => steps.set(state, (steps.get(state) ?? 0) + 1).get(state)! > lastStep };
}

export const BUGS: Record<string, (random: () => number) => Bug> = {
  "throws after a while": afterAWhile,
  "throws on a rare command": () => ({ inAdd: (number, startsJob) => startsJob && number % 2 === 0 }),
  "changed its state and forgot stateVersion": () => ({
    inStep: ({ createdBy }, version) => createdBy !== version,
  }),
  "kills its host after a while": (random) => ({ ...afterAWhile(random), killsHost: true }),
};

/** One build of the tally game. */
export class SimBuild {
  /** Its bug shows no more from then on, since nothing is promised about one that shows so late. */
  wasPromoted = false;
  /** When its bug first showed in a room that had players. */
  failedAt: number | undefined;

  constructor(
    readonly version: string,
    readonly stateVersion: number,
    readonly bug?: Bug,
  ) {}

  /** Harms `host` if the bug `shows`. */
  tempt(host: SimHost, isPlayed: boolean, shows: (bug: Bug) => boolean | undefined): void {
    if (!this.bug || this.wasPromoted || host.machine.state === "dead" || !shows(this.bug)) return;
    if (isPlayed) this.failedAt ??= host.machine.clock.elapsed();
    if (this.bug.killsHost) host.machine.kill();
    else fail();
  }
}
