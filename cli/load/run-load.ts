import { setMaxListeners } from "node:events";
import { hasCode } from "../../client/api/api.js";
import type { Environment } from "../../client/core/environment.js";
import { backoffMs, pause } from "../../client/core/waiting.js";
import { FleetClient } from "../../client/fleet-client.js";
import type { Room } from "../../client/room/room.js";
import { systemEnvironment } from "../../client/system-environment.js";
import { udp } from "../../client/udp/index.js";
import { every } from "../../protocol/clock.js";
import { MatchfleetError, type ErrorCode } from "../../protocol/errors.js";
import type { InputSchema, ValuesOf } from "../../protocol/fields.js";
import type { GameContract } from "../../protocol/game.js";
import type { LoadProgress, LoadReport } from "./report.js";
import { LoadStats } from "./stats.js";

const MAX_PLAYERS = 10_000;
const MAX_SECONDS = 86_400;
const SIGN_INS_AT_ONCE = 16;
const RAMP_UP_MS = 30_000;
const RAMP_UP_MS_PER_PLAYER = 50;
const SETTLE_MS = 3000;
const LEAVE_MS = 3000;
const POLL_MS = 50;
const STEER_MS = 100;
/** A player changes controls about twice a second. */
const STEER_CHANCE = 0.2;
/** Errors that end the run: every player would get the same one, so there is nothing to measure. */
const FATAL_CODES: ErrorCode[] = [
  "guests_disabled",
  "unknown_playlist",
  "outdated_client",
  "invalid_request",
];

export interface LoadOptions {
  readonly url: string;
  readonly game: GameContract;
  readonly players: number;
  /** Counted from when all are playing, or from the end of the ramp-up if some never do. */
  readonly seconds: number;
  readonly playlist?: string;
  readonly transport?: "ws" | "udp";
  /** Ends the run early; it still gives a report. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: LoadProgress) => void;
}

/** Plays against a fleet with real SDK clients. Rejects when the fleet cannot be played at all. */
export async function runLoad(
  options: LoadOptions,
  environment: Environment = systemEnvironment(),
): Promise<LoadReport> {
  const { players, seconds } = options;
  if (!Number.isInteger(players) || players < 1 || players > MAX_PLAYERS) {
    throw new RangeError(`players must be a whole number from 1 to ${MAX_PLAYERS}, not ${players}`);
  }
  if (!(seconds > 0 && seconds <= MAX_SECONDS)) {
    throw new RangeError(`seconds must be above 0 and at most ${MAX_SECONDS}, not ${seconds}`);
  }
  return new LoadRun(options, environment).run();
}

class LoadRun {
  private readonly stats: LoadStats;
  private readonly stop = new AbortController();
  private readonly clients: FleetClient[];
  private readonly sessions: Promise<void>[] = [];
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly options: LoadOptions,
    private readonly environment: Environment,
  ) {
    const { url, game, players } = options;
    this.stats = new LoadStats(environment.clock);
    const transport = options.transport === "udp" ? udp() : undefined;
    const world = transport ? { ...environment, openSocket: () => this.refuseWebSocket() } : environment;
    this.clients = Array.from({ length: players }, () => new FleetClient({ url, game, transport }, world));
    setMaxListeners(0, this.stop.signal);
  }

  async run(): Promise<LoadReport> {
    const { options, stats } = this;
    const { clock } = this.environment;
    const { signal } = this.stop;
    const abort = (): void => this.stop.abort();
    if (options.signal?.aborted) abort();
    options.signal?.addEventListener("abort", abort);

    const waiting = this.clients.entries();
    const signIns = Array.from({ length: SIGN_INS_AT_ONCE }, () => this.signIn(waiting));
    const stopSteering = every(clock, STEER_MS, () => this.steer());
    const rampUpMs = RAMP_UP_MS + RAMP_UP_MS_PER_PLAYER * options.players;
    await this.phase("ramping", () =>
      this.until(rampUpMs, () => signal.aborted || stats.playing >= options.players),
    );
    const startedAt = clock.elapsed();
    await this.phase("playing", () => pause(clock, options.seconds * 1000, signal));
    const seconds = Math.round((clock.elapsed() - startedAt) / 100) / 10;

    abort();
    options.signal?.removeEventListener("abort", abort);
    stopSteering();
    await this.settle();
    stats.beginLeaving();
    await Promise.all([...stats.openRooms].map((room) => this.leave(room)));
    await Promise.all(signIns);
    await Promise.all(this.sessions);
    if (this.failure) throw this.failure.error;
    return stats.report(options.players, seconds);
  }

  private async phase(phase: LoadProgress["phase"], action: () => Promise<void>): Promise<void> {
    const { options, stats } = this;
    const { clock } = this.environment;
    const startedAt = clock.elapsed();
    const report = (): void => {
      const { moves, disconnects, inputsLost } = stats.totals();
      const seconds = Math.round((clock.elapsed() - startedAt) / 1000);
      const { playing, errorCount: errors } = stats;
      const { players } = options;
      options.onProgress?.({ phase, seconds, playing, players, moves, disconnects, inputsLost, errors });
    };
    const stopReporting = every(clock, 1000, report);
    if (!this.stop.signal.aborted) report();
    await action();
    stopReporting();
  }

  private async until(timeoutMs: number, isDone: () => boolean): Promise<void> {
    const { clock } = this.environment;
    const deadline = clock.elapsed() + timeoutMs;
    while (!isDone() && clock.elapsed() < deadline) await pause(clock, POLL_MS);
  }

  /** Several of these share one iterator, which bounds the sign-ins in flight. */
  private async signIn(waiting: Iterable<[number, FleetClient]>): Promise<void> {
    for (const [index, client] of waiting) {
      if (this.stop.signal.aborted) return;
      const name = `Load ${index + 1}`;
      try {
        await client.signInAsGuest(name);
      } catch (error) {
        this.stats.countError(error);
        if (this.sessions.length === 0) return this.fail(error);
      }
      this.sessions.push(this.play(client, name));
    }
  }

  private async play(client: FleetClient, name: string): Promise<void> {
    const { clock, random } = this.environment;
    const { signal } = this.stop;
    for (let failures = 0; !signal.aborted;) {
      try {
        if (!client.signedIn) await client.signInAsGuest(name);
        const held = failures > 0 ? await client.rejoin() : null;
        const room = held ?? (await client.queue(this.options.playlist ?? "duel", { signal }));
        const over = this.stats.watch(room);
        if (signal.aborted) return await this.leave(room);
        await over;
        failures = 0;
        // At the end of the run, rooms stay open until their inputs have settled.
        if (!signal.aborted) await this.leave(room);
      } catch (error) {
        if (signal.aborted) return;
        this.stats.countError(error);
        if (hasCode(error, ...FATAL_CODES)) return this.fail(error);
        await pause(clock, backoffMs(failures++, random), signal);
      }
    }
  }

  private steer(): void {
    const { random } = this.environment;
    for (const room of this.stats.openRooms) {
      if (random() < STEER_CHANCE) room.setInput(randomInput(this.options.game.input, random));
    }
  }

  /** Gives the inputs sent so far time to be applied, and counts the rest as lost. */
  private async settle(): Promise<void> {
    const marks = [...this.stats.openRooms].map((room) => ({ room, sent: room.stats.inputsSent }));
    const unapplied = (): number =>
      marks.reduce((sum, { room, sent }) => {
        const { inputsSent, inputsPending } = room.stats;
        return room.result ? sum : sum + Math.max(0, sent - (inputsSent - inputsPending));
      }, 0);
    await this.until(SETTLE_MS, () => unapplied() === 0);
    this.stats.countUnapplied(unapplied());
  }

  private leave(room: Room): Promise<void> {
    const left = new AbortController();
    void room
      .leave()
      .catch((error: unknown) => this.stats.countError(error))
      .finally(() => left.abort());
    // With the control plane down a leave is retried for long, and the report should not wait for that.
    return pause(this.environment.clock, LEAVE_MS, left.signal);
  }

  /** The SDK would fall back to WebSocket, and the report would then be about the wrong transport. */
  private refuseWebSocket(): never {
    const error = new MatchfleetError(
      "invalid_request",
      "This fleet sends players through a gateway, which has no UDP",
    );
    this.fail(error);
    throw error;
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.stop.abort();
  }
}

function randomInput(schema: InputSchema, random: () => number): ValuesOf<InputSchema> {
  const input: ValuesOf<InputSchema> = {};
  for (const [name, field] of Object.entries(schema)) {
    if (field.kind === "int") input[name] = field.min + Math.floor(random() * (field.max - field.min + 1));
    else if (field.kind === "fixed") input[name] = field.min + random() * (field.max - field.min);
    else if (field.kind === "choice")
      input[name] = field.options[Math.floor(random() * field.options.length)]!;
    else input[name] = random() < 0.5;
  }
  return input;
}
