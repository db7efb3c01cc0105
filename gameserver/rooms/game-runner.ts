import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus, xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import { isRecord } from "../../protocol/codec/contract.js";
import { messageOf } from "../../protocol/errors.js";
import type { Audience, Game, Json, RoomContext, RoomModule, Verdict } from "../../protocol/game.js";
import { appendEvent } from "./event-log.js";
import type { RoomData } from "./room-data.js";
import type { RoomNews } from "./room-news.js";

const MAX_EVENT_NAME_LENGTH = 64;

/** Game code threw. The original error is the `cause`. */
export class HookError extends Error {
  override readonly name = "HookError";

  constructor(hook: string, cause: unknown) {
    super(`The game's ${hook} failed: ${messageOf(cause)}`, { cause });
  }
}

/** A private copy, so that later changes by the game reach neither players nor a checkpoint. */
export function copyJson(value: unknown, what: string, maxBytes: number): { copy: Json; bytes: number } {
  const text = JSON.stringify(value) ?? "null";
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes) throw new Error(`${what} takes ${bytes} bytes as JSON; the limit is ${maxBytes}.`);
  return { copy: JSON.parse(text), bytes };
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

  constructor(
    private readonly game: Game,
    private readonly data: RoomData,
    private readonly news: RoomNews,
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

  /** Also gives a start to modules that the build which saved the room did not have. */
  createMissingModules(): void {
    for (const module of this.game.modules ?? []) {
      if (this.data.modules.has(module.name)) continue;
      const own = callHook(`${module.name}.create`, () => module.create?.(this.context));
      this.data.modules.set(module.name, own);
    }
  }

  /** Calls the modules that have `hook`, in the order added, and says whether none returned false. */
  callModules(hook: keyof RoomModule, run: (module: RoomModule, own: unknown) => unknown): boolean {
    for (const module of this.game.modules ?? []) {
      if (!(hook in module)) continue;
      const answer = callHook(`${module.name}.${hook}`, () =>
        run(module, this.data.modules.get(module.name)),
      );
      if (answer === false && hook === "allowRejoin") return false;
    }
    return true;
  }

  private emit(name: string, payload: Json, audience: Audience | undefined): void {
    if (typeof name !== "string" || name.length > MAX_EVENT_NAME_LENGTH) {
      throw new Error(`An event's name is a string of at most ${MAX_EVENT_NAME_LENGTH} characters.`);
    }
    const { events, limits, tick } = this.data;
    const { copy, bytes } = copyJson(payload, `The event "${name}"`, limits.maxDataBytes);
    const to = audience === undefined ? undefined : copyAudience(audience, name);
    appendEvent(events, { tick, name, data: copy, dataBytes: bytes, to }, limits.maxEventLogBytes);
  }

  private end({ winner = null, data = null }: Verdict): void {
    const { spec, limits, verdict, result } = this.data;
    if (verdict || result) return;
    if (winner !== null && !(Number.isInteger(winner) && winner >= 0 && winner < spec.teams)) {
      throw new Error(`The winner must be null or a team from 0 to ${spec.teams - 1}, not ${winner}.`);
    }
    this.data.verdict = { winner, data: copyJson(data, "The verdict's data", limits.maxDataBytes).copy };
  }

  private startJob(name: string, args: Json): string {
    const { jobs, limits, spec } = this.data;
    if (!Object.hasOwn(this.game.jobs ?? {}, name)) throw new Error(`The game has no job named "${name}".`);
    if (jobs.size >= limits.maxJobs) throw new Error(`A room may have ${limits.maxJobs} jobs in flight.`);
    const { copy } = copyJson(args, `The argument of the job "${name}"`, limits.maxDataBytes);
    const job = { key: `${spec.id}:${++this.data.jobsStarted}`, name, args: copy };
    jobs.set(job.key, job);
    this.news.jobs.push(job);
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
