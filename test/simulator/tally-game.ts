import { defineGame, t, type Game } from "../../protocol/index.js";
import { Lineage, MAX_MARK, type Mark } from "./lineage.js";

export interface TallyState {
  readonly roomId: string;
  /** The build that created the room. */
  readonly createdBy: string;
  /** The `stateVersion` whose shape it has. */
  readonly shape: number;
  mark: Mark;
  shouts: number;
  /** By caller, the number of the last `add` that was applied. */
  readonly added: Map<number, number>;
  readonly ballast: Uint8Array;
}

export interface Add {
  readonly caller: number;
  readonly number: number;
  readonly startsJob: boolean;
}

export interface Added {
  readonly number: number;
  /** The caller's `add` that was applied before this one, or 0. */
  readonly previous: number;
  readonly mark: Mark;
}

/** Lets a scenario watch a host's copies of rooms, and make them misbehave. A replay calls it too. */
export interface GameProbe {
  step(state: TallyState): void;
  added(state: TallyState, reply: Added, startsJob: boolean): void;
  ended(state: TallyState): void;
  job(roomId: string, key: string, mark: Mark): Promise<void>;
  save(roomId: string): void;
  load(roomId: string): void;
}

export interface TallyOptions {
  readonly hostId?: string;
  readonly version?: string;
  readonly stateVersion?: number;
  readonly stateBytes?: number;
  readonly lineage?: Lineage;
  readonly probe?: GameProbe;
  /** Its steps depend on a variable outside the state. */
  readonly isNondeterministic?: boolean;
}

export const TICK_RATE = 4;

/**
 * Slow and simple, so that a run spends its time on the fleet. Every change gives the state a new mark, which
 * views, replies, jobs and the result show. A checkpoint is signed with its host's name, but the state is not,
 * so that a replay on another host is exact.
 */
export function tallyGame(options: TallyOptions = {}): Game {
  const { hostId, stateBytes = 0, lineage = new Lineage(), probe, isNondeterministic } = options;
  const { version = "v1", stateVersion = 1 } = options;
  const note = (state: TallyState, change: string): Mark => (state.mark = lineage.after(state.mark, change));
  const count = t.int(0, MAX_MARK);
  let outside = 0;
  return defineGame({
    name: "tally",
    stateVersion,
    ...(stateVersion > 1 && {
      upgrade: (saved) => ({ state: { ...(saved as { state: TallyState }).state, shape: stateVersion } }),
    }),
    tickRate: TICK_RATE,
    input: { shout: t.press(), win: t.press() },
    view: { mark: count },
    commands: { add: { caller: count, number: count, startsJob: t.bool() } },
    create: ({ id }): TallyState => ({
      roomId: id,
      createdBy: version,
      shape: stateVersion,
      mark: lineage.after(0, id),
      shouts: 0,
      added: new Map(),
      ballast: new Uint8Array(stateBytes),
    }),
    addSeat() {},
    removeSeat() {},
    onCommand: {
      add(state, _seat, { caller, number, startsJob }, { startJob }) {
        const mark = note(state, `add ${caller} ${number}`);
        const reply = { number, previous: state.added.get(caller) ?? 0, mark };
        state.added.set(caller, number);
        if (startsJob) startJob("pay", { roomId: state.roomId, mark });
        probe?.added(state, reply, startsJob);
        return reply;
      },
    },
    jobs: {
      async pay({ roomId, mark }: { roomId: string; mark: Mark }, { key }) {
        await probe?.job(roomId, key, mark);
        return null;
      },
    },
    onJob(state, { key }) {
      note(state, key);
    },
    step(state, inputs, { emit, end, phase }) {
      if (state.shape !== stateVersion) throw new Error(`${version} runs a state of version ${state.shape}`);
      if (phase === "playing") probe?.step(state);
      let change = isNondeterministic ? `${hostId} ${outside++}` : "step";
      let isWon = false;
      for (const { shout, win } of inputs.values()) {
        change += ` ${shout} ${win}`;
        if (shout) emit("shout", ++state.shouts);
        isWon ||= win;
      }
      note(state, change);
      if (!isWon || phase !== "playing") return;
      end({ data: { mark: state.mark } });
      probe?.ended(state);
    },
    save(state) {
      probe?.save(state.roomId);
      return { state, hostId: hostId ?? null };
    },
    load(saved) {
      const { state } = saved as { state: TallyState };
      probe?.load(state.roomId);
      return state;
    },
  });
}
