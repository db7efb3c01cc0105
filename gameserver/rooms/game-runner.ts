import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus, xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import { describeValue, isRecord } from "../../protocol/codec/scalar.js";
import type { ClampListener } from "../../protocol/codec/view-codec.js";
import { messageOf } from "../../protocol/errors.js";
import type { Audience, Game, Json, RoomContext, RoomModule, Seat, Verdict } from "../../protocol/game.js";
import type { Notice } from "../../protocol/messages.js";
import { copyJson, type CopyOptions, type JsonCopy } from "../checks/copy-json.js";
import { isNewState, MAX_WARNINGS, misspelt, mistakesInVerdict } from "../checks/mistakes.js";
import { appendEvent } from "./event-log.js";
import type { JobRequest, RoomData } from "./room-data.js";

const MAX_EVENT_NAME_LENGTH = 64;
const MAX_WARNING_LENGTH = 500;
/** How many unknown keys of a bot's input are checked for misspellings. */
const MAX_STRAY_INPUTS = 100;

/** Game code threw. The original error is the `cause`. */
export class HookError extends Error {
  override readonly name = "HookError";

  constructor(hook: string, cause: unknown) {
    super(`The game's ${hook} failed: ${messageOf(cause)}`, { cause });
  }
}

/** Runs a synchronous hook, and names it if it throws. */
export function callHook<Result>(hook: string, run: () => Result): Result {
  try {
    const result = run();
    if (!(result instanceof Promise)) return result;
    // Left alone, its rejection would end the process and every other room with it.
    result.catch(() => {});
    throw new Error("it returned a promise. Only `create` may; use a job for asynchronous work.");
  } catch (error) {
    throw error instanceof HookError ? error : new HookError(hook, error);
  }
}

/** Gives one room's hooks their context. */
export class GameRunner {
  readonly context: RoomContext;
  private readonly generator: ReturnType<typeof xoroshiro128plus>;
  private readonly strayInputs = new Set<string>();

  constructor(
    private readonly game: Game,
    private readonly data: RoomData,
    private readonly effects: RoomEffects,
  ) {
    this.generator = data.random ? xoroshiro128plusFromState(data.random) : seedGenerator(data.spec.seed);
    const { id, playlist, mode, attributes = {}, teams, teamSize } = data.spec;
    this.context = {
      room: { id, playlist, mode, attributes: { ...attributes }, teams, teamSize },
      get phase() {
        return data.phase;
      },
      get tick() {
        return data.tick;
      },
      dt: 1 / data.tickRate,
      seats: data.seats,
      random: () => uniformFloat64(this.generator),
      emit: (name, payload, to) => this.emit(name, payload, to),
      end: (verdict) => this.end(verdict ?? {}),
      startJob: (name, args) => this.startJob(name, args),
    };
  }

  randomState(): readonly number[] {
    return this.generator.getState();
  }

  /** Also runs after a load, for modules that the build which saved the room did not have. */
  createMissingModules(): void {
    for (const module of this.game.modules ?? []) {
      if (this.data.modules.has(module.name)) continue;
      const own = callHook(`${module.name}.create`, () => module.create?.(this.context));
      this.data.modules.set(module.name, own);
    }
  }

  /** Calls a hook that changes the state in place, and whose return value therefore counts for nothing. */
  callInPlace(hook: string, run: () => unknown): void {
    this.checkReturn(hook, callHook(hook, run), this.data.state);
  }

  /** Calls the modules that have `hook`, in the order added, and says whether none returned false. */
  callModules(hook: keyof RoomModule, run: (module: RoomModule, own: unknown) => unknown): boolean {
    for (const module of this.game.modules ?? []) {
      if (!(hook in module)) continue;
      const [name, own] = [`${module.name}.${hook}`, this.data.modules.get(module.name)];
      const answer = callHook(name, () => run(module, own));
      if (hook !== "allowRejoin") {
        this.checkReturn(name, answer, own);
        this.checkReturn(name, answer, this.data.state);
      } else if (answer === false) return false;
    }
    return true;
  }

  /** What the game's bot would press. */
  askBot(seat: Seat): unknown {
    const { game, strayInputs } = this;
    const wish = callHook("bot", () => game.bot?.(this.data.state, seat, this.context) ?? {});
    for (const key in wish) {
      if (key in game.input || strayInputs.has(key) || strayInputs.size >= MAX_STRAY_INPUTS) continue;
      strayInputs.add(key);
      for (const warning of misspelt("The bot's input", key, Object.keys(game.input)))
        this.effects.warn(warning);
    }
    return wish;
  }

  private checkReturn(hook: string, returned: unknown, state: unknown): void {
    if (returned === undefined || !isNewState(returned, state)) return;
    const cure = isRecord(state)
      ? "Change the state in place"
      : "Keep it in an object, and change that in place";
    this.effects.warn(`The game's ${hook} returned a new state, which is ignored. ${cure}.`);
  }

  private copy(value: unknown, options: Omit<CopyOptions, "maxBytes">): JsonCopy {
    const copied = copyJson(value, { ...options, maxBytes: this.data.limits.maxDataBytes });
    for (const warning of copied.warnings) this.effects.warn(warning);
    return copied;
  }

  private emit(name: string, payload: Json, audience: Audience | undefined): void {
    if (typeof name !== "string" || name.length > MAX_EVENT_NAME_LENGTH) {
      throw new Error(`An event's name is a string of at most ${MAX_EVENT_NAME_LENGTH} characters.`);
    }
    const { events, limits, tick } = this.data;
    const { copy, bytes } = this.copy(payload, { what: `The event "${name}"`, root: "data" });
    const to = audience === undefined ? undefined : copyAudience(audience, name);
    appendEvent(events, { tick, name, data: copy, dataBytes: bytes, to }, limits.maxEventLogBytes);
  }

  private end(verdict: Verdict): void {
    const { data } = this;
    if (data.verdict || data.result) return;
    const { winner = null } = verdict;
    const { teams } = data.spec;
    if (winner !== null && !(Number.isInteger(winner) && winner >= 0 && winner < teams)) {
      throw new Error(
        `The winner must be null or a team from 0 to ${teams - 1}, not ${describeValue(winner)}.`,
      );
    }
    // Bypasses the limit on warnings, which earlier ones may have used up. A room has only one verdict.
    const { warnings } = this.effects;
    warnings.push(...mistakesInVerdict(verdict));
    data.verdict = { winner, data: null };
    try {
      const options = { what: "The verdict's data", root: "data", maxBytes: data.limits.maxDataBytes };
      const copied = copyJson(verdict.data, { ...options, isStored: true });
      data.verdict = { winner, data: copied.copy };
      warnings.push(...copied.warnings);
    } catch (error) {
      warnings.push(`${messageOf(error)} The verdict stands without its data.`);
    }
  }

  private startJob(name: string, args: Json): string {
    const { jobs, limits, spec } = this.data;
    if (!Object.hasOwn(this.game.jobs ?? {}, name)) throw new Error(`The game has no job named "${name}".`);
    if (jobs.size >= limits.maxJobs) throw new Error(`A room may have ${limits.maxJobs} jobs in flight.`);
    const { copy } = this.copy(args, { what: `The argument of the job "${name}"`, root: "args" });
    const job = { key: `${spec.id}:${++this.data.jobsStarted}`, name, args: copy };
    jobs.set(job.key, job);
    this.effects.jobs.push(job);
    return job.key;
  }
}

/** Strict, since a slip such as `{ team: 0 }` would otherwise send the event to nobody. */
function copyAudience(audience: Audience, event: string): Required<Audience> {
  const { teams = [], seats = [], ...others } = isRecord(audience) ? audience : { audience };
  if (Object.keys(others).length > 0 || !isIdList(teams) || !isIdList(seats)) {
    throw new Error(`The audience of the event "${event}" must be { teams?: number[], seats?: number[] }.`);
  }
  return { teams: [...teams], seats: [...seats] };
}

function isIdList(value: unknown): value is number[] {
  return Array.isArray(value) && value.every(Number.isInteger);
}

function seedGenerator(seed: number): ReturnType<typeof xoroshiro128plus> {
  const generator = xoroshiro128plus(seed ^ Math.floor(seed / 2 ** 32));
  // Without a jump, close seeds begin with close numbers.
  generator.jump();
  return generator;
}

/** What a room wants done. Whoever runs the room acts on each entry and clears it. */
export class RoomEffects {
  readonly notices: Notice[] = [];
  /** Jobs to start: after a move, all that were in flight. */
  readonly jobs: JobRequest[] = [];
  /** The phase, a seat, a player's presence or the result is different. */
  changed = false;
  lostInputs = 0;
  failure: Error | null = null;
  /** Mistakes of the game that the room plays on after, for the log. */
  readonly warnings: string[] = [];
  private readonly warned = new Set<string>();
  private readonly clampedFields = new Set<object>();

  /** A mistake may recur on every step and for every entity, so warnings that differ in an index count as one. */
  warn(warning: string): void {
    const subject = warning.replaceAll(/(?<=[[(."])\d+/g, "");
    if (this.warned.size >= MAX_WARNINGS || this.warned.has(subject)) return;
    this.warned.add(subject);
    this.warnings.push(warning.slice(0, MAX_WARNING_LENGTH));
  }

  /** Builds one message for each field, since a game may have many values out of range on every step. */
  readonly warnOfClamp: ClampListener = (field, value, collection, id) => {
    if (this.clampedFields.has(field)) return;
    this.clampedFields.add(field);
    const path = `state.${collection ? `${collection}[${id}].` : ""}${field.name}`;
    this.warn(`Players get the nearest bound in the view: ${path} ${field.complaintAbout(value)}.`);
  };
}
