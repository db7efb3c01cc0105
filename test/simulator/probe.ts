import { sleep } from "../../protocol/clock.js";
import type { SimBuild } from "./builds.js";
import type { Mark } from "./lineage.js";
import type { Run } from "./run.js";
import type { SimHost } from "./sim-host.js";
import type { GameProbe, TallyState } from "./tally-game.js";

const LONGEST_JOB_MS = 800;

/** Ties one host's game to the invariants and the flaws. `thrown` has what a step threw, by the mark before it. */
export function probeOf(
  { fleet, invariants }: Run,
  hostOf: () => SimHost,
  build: SimBuild,
  killHost: () => void,
  thrown: Map<Mark, unknown>,
): GameProbe {
  const { fates, outputs } = invariants;
  const steps = new WeakMap<TallyState, number>();
  /** Nothing for a replay, whether it is a takeover's or a check's. */
  const playing = (state: TallyState) => {
    const copy = hostOf().copyOf(state.roomId);
    return copy?.live?.room.data.state === state ? copy : undefined;
  };
  return {
    step(state) {
      const copy = playing(state);
      build.tempt(hostOf(), copy !== undefined, (bug) => bug.inStep?.(state, build.version));
      // A flaw is planted in mid-match, so a replay meets it only where the room did.
      if (!copy && thrown.has(state.mark)) throw thrown.get(state.mark);
      if (!copy) return;
      steps.set(state, (steps.get(state) ?? 0) + 1);
      invariants.onStep(hostOf().id, copy, state.mark);
      try {
        fates.flaws.get(state.roomId)?.step?.(killHost, steps.get(state)!);
      } catch (error) {
        thrown.set(state.mark, error);
        throw error;
      }
    },
    added(state, { number, previous, mark }, startsJob) {
      invariants.require(number > previous, `${state.roomId} applied command ${number} after ${previous}`);
      const copy = playing(state);
      build.tempt(hostOf(), copy !== undefined, (bug) => bug.inAdd?.(number, startsJob));
      if (copy) outputs.onReply(hostOf().id, copy, mark);
    },
    ended(state) {
      const copy = playing(state);
      if (copy) outputs.onResult(hostOf().id, copy, state.mark);
    },
    job(roomId, key, mark) {
      const host = hostOf();
      const copy = host.copyOf(roomId);
      if (copy) outputs.onJob(host.id, copy, key, mark);
      return sleep(host.machine.clock, LONGEST_JOB_MS * fleet.random());
    },
    save: (roomId) => fates.flaws.get(roomId)?.save?.(),
    load: (roomId) => fates.flaws.get(roomId)?.load?.(killHost),
  };
}
