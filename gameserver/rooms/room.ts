import { isDeepStrictEqual } from "node:util";
import type { Frame } from "../../protocol/codec/index.js";
import { MatchfleetError, type SocketErrorCode } from "../../protocol/errors.js";
import { NO_MOMENT } from "../../protocol/moment.js";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import {
  MAX_PLAYERS_PER_ROOM,
  type Latecomer,
  type RoomResult,
  type RoomSpec,
  type SeatingStatus,
} from "../../runtime/link/room-status.js";
import { writeCheckpoint } from "./checkpoint.js";
import { Commands } from "./commands.js";
import { endingByAbsence, isDeserted, resultOf } from "./endings.js";
import { forgetEventsUpTo } from "./event-log.js";
import { FrameRecorder } from "./frame-recorder.js";
import { isTurnBased, type GameBuild } from "./game-build.js";
import { GameRunner, type LogSink } from "./game-runner.js";
import { GameStep } from "./game-step.js";
import { HookError } from "./hooks.js";
import { pushInput, setHoldSteps } from "./input-queue.js";
import { Interest } from "./interest.js";
import type { JobResult, JournalEntry } from "./journal.js";
import { Phases } from "./phases.js";
import {
  createPlayer,
  createRoomData,
  type JobRequest,
  type OrphanKind,
  type Player,
  type ReadonlyPlayer,
  type ReadonlyRoomData,
  type RoomData,
  type RoomLimits,
  type WaitingCommand,
} from "./room-data.js";
import { RoomEffects } from "./room-effects.js";
import { Seating, seatingStatusOf } from "./seating.js";
import { Timers } from "./timers.js";
import { postponeCountdowns } from "./turns.js";
import { ViewHistory } from "./view-history.js";

const KEPT_TAKEOVERS = 4;

interface Journal {
  push(entry: JournalEntry): unknown;
}

/**
 * One match, with no I/O and no clock. All that decides its future is in `data`, so a room built
 * from a copy of `data` continues exactly. Only the methods of this class change `data`, and each runs
 * between two steps and adds an entry to the journal.
 */
export class Room {
  readonly data: ReadonlyRoomData;
  readonly effects = new RoomEffects();
  readonly interest: Interest;
  readonly timers: Pick<Timers, "keepsTime" | "nextAt">;
  /** Null unless the game is in frame mode. */
  readonly frameRecorder: FrameRecorder | null;
  /** While this is set, a failure does not end the match but stops the room, to be continued from that point. */
  hasReturnPoint = false;
  /** Another build may come to replay its journal. */
  isOnTrial = false;
  onForget: ((playerIds: readonly string[]) => void) | null = null;
  /** It has failed with a return point. Its data may be half changed, and no hook runs again. */
  isStopped = false;
  private readonly journals = new Set<JournalEntry[]>();
  /** Adds to all of `journals`. Null while there are none, so that no entry is made. */
  private journal: Journal | null = null;
  /** The same object as `data`. */
  private readonly writable: RoomData;
  private readonly runner: GameRunner;
  private readonly seating: Seating;
  private readonly phases: Phases;
  private readonly commands: Commands;
  private readonly gameStep: GameStep;
  private readonly history: ViewHistory;
  /** The same object as `timers`. */
  private readonly clock: Timers;
  private isReleased = false;

  /** Rejects with a HookError. */
  static async create(
    build: GameBuild,
    spec: RoomSpec,
    limits: RoomLimits,
    log?: LogSink,
    nowMs = 0,
  ): Promise<Room> {
    const { game, input } = build;
    const room = new Room(build, createRoomData(spec, limits, game.tickRate, input.neutral), log);
    const { context } = room.runner;
    room.setClock(nowMs);
    try {
      room.writable.state = await game.create(context.room, context);
    } catch (error) {
      throw new HookError("create", error);
    }
    room.releaseOnError(() => {
      room.runner.createMissingModules();
      room.seating.addUnclaimedSeats();
    });
    room.effects.notices.length = 0;
    return room;
  }

  /** Continues from what `readCheckpoint` gave. Throws a HookError. */
  static resume(build: GameBuild, data: RoomData, log?: LogSink): Room {
    const room = new Room(build, data, log);
    room.effects.jobs.push(...data.jobs.values());
    room.releaseOnError(() => room.runner.createMissingModules());
    return room;
  }

  private constructor(
    private readonly build: GameBuild,
    data: RoomData,
    log: LogSink = () => {},
  ) {
    this.data = this.writable = data;
    this.interest = new Interest(build.game, data);
    this.timers = this.clock = new Timers(build.game, data);
    this.history = new ViewHistory(build, data, this.interest);
    this.runner = new GameRunner(build, data, {
      effects: this.effects,
      history: this.history,
      timers: this.clock,
      log,
      callForBot: (seat, name, args) => this.commands.apply(seat, name, args),
    });
    this.frameRecorder = build.game.frames
      ? new FrameRecorder(build, data, this.runner.context.room, this.effects)
      : null;
    const game = this.frameRecorder?.game ?? build.game;
    this.seating = new Seating(game, data, this.runner, this.effects);
    this.phases = new Phases(data, this.runner, this.seating, this.effects);
    this.commands = new Commands(build, data, this.runner, this.frameRecorder);
    this.gameStep = new GameStep(build, game, data, this.runner, this.effects);
  }

  get viewVersion(): string {
    return this.build.viewVersion;
  }

  /** Gives a list to which each further change is added, until `stopJournal`. */
  startJournal(): JournalEntry[] {
    const entries: JournalEntry[] = [];
    this.journal = journalInto([...this.journals.add(entries)]);
    return entries;
  }

  stopJournal(entries: JournalEntry[]): void {
    this.journals.delete(entries);
    this.journal = journalInto([...this.journals]);
  }

  /** Seats a player, or returns why not. */
  join(player: ReadonlyPlayer): MatchfleetError<SocketErrorCode> | null {
    this.journalOf(player)?.push(["join", player.id]);
    const refusal = this.guard(() => this.seating.join(unlock(player)));
    if (this.isStopped) return new MatchfleetError("room_restoring", "The room is moving; ask for it again.");
    return this.data.disposed
      ? new MatchfleetError("room_closed", "The room has closed.")
      : (refusal ?? null);
  }

  /** Expects more players, or a player who had gone once more. Safe to repeat. */
  invite(latecomers: readonly Latecomer[]): void {
    this.journal?.push(["invite", latecomers]);
    const data = this.writable;
    for (const latecomer of data.result ? [] : latecomers) {
      const earlier = data.players.get(latecomer.playerId);
      const isNew = earlier
        ? earlier.presence === "gone" && earlier.generation < latecomer.generation
        : data.players.size < MAX_PLAYERS_PER_ROOM;
      if (!isNew) continue;
      const player = createPlayer(latecomer, data.limits, this.build.input.neutral);
      this.guard(() => this.seating.invite(player, latecomer.generation));
    }
  }

  forget(playerIds: readonly string[]): void {
    this.journal?.push(["forget", playerIds]);
    this.onForget?.(playerIds);
    this.guard(() => this.seating.forget(playerIds));
  }

  /** Call it ahead of whatever may run a hook. */
  setClock(nowMs: number): void {
    if (!this.clock.wants(nowMs)) return;
    this.journal?.push(["setClock", nowMs]);
    this.writable.now = nowMs;
  }

  /** Records the session that now holds the player's seat. A direct one has no `gateway`. */
  attach(seated: ReadonlyPlayer, generation: number, resumeSecret: string, gateway?: GatewayIdentity): void {
    this.journalOf(seated)?.push(["attach", seated.id, generation, resumeSecret, gateway]);
    const player = Object.assign(unlock(seated), { generation, resumeSecret });
    if (!gateway) delete player.tenure;
    else player.tenure = { gatewayId: gateway.gatewayId, incarnation: gateway.incarnation, orphan: null };
  }

  /** Records that the player's gateway has no socket for them. The first cause stands, except for `ended`. */
  orphan(player: ReadonlyPlayer, kind: OrphanKind): void {
    this.journalOf(player)?.push(["orphan", player.id, kind]);
    markOrphan(unlock(player), kind);
  }

  drop(player: ReadonlyPlayer, kind: Exclude<OrphanKind, "ended"> = "released"): void {
    this.journalOf(player)?.push(["drop", player.id, kind]);
    markOrphan(unlock(player), kind);
    this.guard(() => this.seating.drop(unlock(player)));
  }

  leave(player: ReadonlyPlayer): void {
    this.journalOf(player)?.push(["leave", player.id]);
    markOrphan(unlock(player), "ended");
    this.guard(() => this.seating.leave(unlock(player)));
  }

  input(player: ReadonlyPlayer, seq: number, slots: Int32Array, offset: number, moment = NO_MOMENT): void {
    this.journalOf(player)?.push([
      "input",
      player.id,
      seq,
      slots.slice(offset, offset + this.build.input.size),
      moment,
    ]);
    const { presence, inputs } = unlock(player);
    if (presence === "connected") pushInput(inputs, this.build.input, seq, slots, offset, moment);
  }

  /** From now on one input of this player's may stand for this many steps. With 0, they send every input. */
  holdInputs(player: ReadonlyPlayer, steps: number): void {
    if (steps === (player.inputs.hold?.steps ?? 0)) return;
    this.journalOf(player)?.push(["holdInputs", player.id, steps]);
    setHoldSteps(unlock(player).inputs, steps);
  }

  /** Queues the player's next command. Null stands for one that came too soon, and is refused in its turn. */
  command(player: ReadonlyPlayer, command: WaitingCommand | null): void {
    this.journalOf(player)?.push(["command", player.id, command]);
    const queue = (unlock(player).commands ??= { received: 0, answered: 0, waiting: new Map() });
    queue.received++;
    if (command) queue.waiting.set(queue.received, command);
  }

  /** The room has stood still for a move, while its players went on making inputs. */
  notePause(): void {
    this.journal?.push(["notePause"]);
    this.history.allowForBacklog();
  }

  noteRoundTrip(player: ReadonlyPlayer, durationMs: number): void {
    this.journalOf(player)?.push(["noteRoundTrip", player.id, durationMs]);
    unlock(player).roundTripMs = durationMs;
  }

  confirmEvents(player: ReadonlyPlayer, seq: number): void {
    const known = Math.min(seq, this.data.events.lastSeq);
    if (known <= player.confirmedEvent) return;
    this.journalOf(player)?.push(["confirmEvents", player.id, known]);
    unlock(player).confirmedEvent = known;
  }

  /** The player has been told that the room went back in time. */
  confirmRewind(player: ReadonlyPlayer): void {
    this.journalOf(player)?.push(["confirmRewind", player.id]);
    unlock(player).rewound = false;
  }

  seatingStatus(): SeatingStatus {
    return seatingStatusOf(this.writable);
  }

  /** The result, until the control plane has stored it. */
  get unrecordedResult(): RoomResult | null {
    return this.writable.resultRecorded ? null : this.writable.result;
  }

  markResultRecorded(): void {
    this.journal?.push(["markResultRecorded"]);
    this.writable.resultRecorded = true;
  }

  /** For a rehearsal: the next step ends the wait for players, or the countdown. */
  skipWait(): void {
    this.journal?.push(["skipWait"]);
    const data = this.writable;
    if (data.phase === "waiting" || data.phase === "countdown") data.phaseEndsAtTick = data.tick;
  }

  finishJob(key: string, result: JobResult): void {
    const job = this.writable.jobs.get(key);
    if (!job) return;
    // A copy, since the game may keep the value and change it.
    this.journal?.push(["finishJob", key, structuredClone(result)]);
    this.writable.jobs.delete(key);
    const outcome = result.ok ? { ...job, ok: result.ok, value: result.value } : { ...job, ...result };
    for (const warning of (result.ok && result.warnings) || []) this.effects.warn(warning);
    const { build, writable: data, runner } = this;
    if (!result.ok && !build.game.onJob)
      this.effects.warn(`The job "${job.name}" failed, and the game has no onJob: ${result.error}`);
    runner.stir();
    this.guard(() =>
      runner.callInPlace("onJob", () => build.game.onJob?.(data.state, outcome, runner.context)),
    );
  }

  /** For a job that is about to start. A replay that made it otherwise gives false, and gets this one. */
  pinJob(job: JobRequest, jobsStarted = this.data.jobsStarted): boolean {
    this.journal?.push(["pinJob", job, jobsStarted]);
    const data = this.writable;
    // A closed room keeps no jobs.
    if (data.disposed) return true;
    const isSame = isDeepStrictEqual(data.jobs.get(job.key), job);
    // Another build may have started the same job under another key, and it must not run twice.
    for (const { key, name, args } of isSame ? [] : data.jobs.values())
      if (jobNumberOf(key) > jobNumberOf(job.key) && name === job.name && isDeepStrictEqual(args, job.args))
        data.jobs.delete(key);
    data.jobs.set(job.key, job);
    data.jobsStarted = Math.max(data.jobsStarted, jobsStarted);
    return isSame;
  }

  /** For a result that is about to be shown. A replay that ended otherwise gives false, and gets this one. */
  pinResult(result: RoomResult): boolean {
    this.journal?.push(["pinResult", result]);
    if (isDeepStrictEqual(this.writable.result, result)) return true;
    if (!this.writable.result) this.phases.close();
    this.writable.result = result;
    return false;
  }

  step(): void {
    this.journal?.push(["step"]);
    this.guard(this.advance);
  }

  /** A step of a turn-based game that does not wait for the tick rate. */
  stepEarly(): void {
    this.journal?.push(["stepEarly"]);
    this.guard(() => {
      postponeCountdowns(this.writable);
      this.advance();
    });
  }

  /** Closes the room now. A result that it already has stands. */
  force(reason: string): void {
    this.journal?.push(["force", reason]);
    this.guard(() => {
      if (this.writable.result) this.phases.close();
      else this.phases.finish({ outcome: "forced", reason });
    });
  }

  /** Marks a room that was loaded from a checkpoint older than what its players saw. */
  rewind(timeline: number): void {
    this.journal?.push(["rewind", timeline]);
    this.writable.timeline = timeline;
    delete this.writable.takeovers;
    for (const player of this.writable.players.values()) {
      player.rewound = player.arrived;
      // The secret may have been revoked after the checkpoint was made.
      player.resumeSecret = null;
    }
  }

  /** Marks a room whose journal was replayed after a crash. It `isExact` unless a reply, job or result came out otherwise. */
  takeOver(timeline: number, isExact: boolean): void {
    this.journal?.push(["takeOver", timeline, isExact]);
    const data = this.writable;
    const ended = { timeline: data.timeline, tick: data.tick, event: data.events.lastSeq };
    // A player may not have come back since an earlier one.
    if (isExact) data.takeovers = [...(data.takeovers ?? []), ended].slice(-KEPT_TAKEOVERS);
    else delete data.takeovers;
    data.timeline = timeline;
    for (const player of data.players.values()) player.rewound = player.arrived;
  }

  /** After a replay: what the room's last host has already done is not to be done again, except its open jobs. */
  forgetEffects(): void {
    const { effects } = this;
    effects.notices.length = effects.warnings.length = effects.lostInputs = 0;
    this.frameRecorder?.take();
    effects.jobs.splice(0, Infinity, ...this.writable.jobs.values());
  }

  /** Fills `frame` with the view. A state that does not fit it fails the room, and gives false. */
  capture(frame: Frame): boolean {
    try {
      this.build.view.capture(this.writable.state, frame, this.effects.warnOfClamp);
      return true;
    } catch (error) {
      this.fail(new HookError("view", error));
      return false;
    }
  }

  /** For frame mode. A state that cannot be sent fails the room, and gives null. */
  exactState(frameRecorder: FrameRecorder): Uint8Array | null {
    try {
      return frameRecorder.exactState();
    } catch (error) {
      this.fail(new HookError("state", error));
      return null;
    }
  }

  /** Throws, naming the path, if the state cannot be saved. The room is unharmed either way. */
  save(parked = false): Uint8Array {
    this.writable.random = this.runner.randomState();
    const history = this.history.save();
    const data = history ? { ...this.writable, history } : this.writable;
    return writeCheckpoint(this.build, data, parked, (warning) => this.effects.warn(warning));
  }

  /** Hands the state to the game's `dispose`, once. No hook runs after that. */
  release(): void {
    if (!this.isReleased) this.runner.disposeState();
    this.isReleased = true;
  }

  private readonly advance = (): void => {
    const data = this.writable;
    data.tick++;
    this.forgetConfirmedEvents();
    if (this.clock.isDue) this.fireTimers();
    // Ahead of the leaves, so that what a player called before leaving still counts.
    this.commands.applyWaiting(this.phases.settleVerdict);
    this.seating.beginStep();
    this.phases.settleVerdict();
    const ending = data.result ? null : endingByAbsence(data);
    if (ending) this.phases.finish(ending);
    if (data.disposed) return;
    this.phases.advance();
    this.gameStep.consumeInputs();
    const isWanted = data.isStirred ?? !isTurnBased(this.build.game);
    if (data.isStirred) delete data.isStirred;
    const isInPlay =
      data.phase === "playing" || (data.phase === "finished" && data.spec.rules.stepWhileLingering);
    if (isWanted && isInPlay) this.gameStep.run();
    this.phases.settleVerdict();
    if (data.phase === "finished" && (data.tick >= data.phaseEndsAtTick! || isDeserted(data)))
      this.phases.close();
    else this.history.record();
  };

  private fireTimers(): void {
    const { build, runner, writable: data } = this;
    for (const name of this.clock.takeDue()) {
      runner.stir();
      runner.callInPlace("onTimer", () => build.game.onTimer?.(data.state, name, runner.context));
      this.phases.settleVerdict();
    }
  }

  private releaseOnError(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.release();
      throw error;
    }
  }

  private guard<Result>(run: () => Result): Result | undefined {
    if (this.writable.disposed || this.isReleased || this.isStopped) return undefined;
    try {
      const result = run();
      this.phases.settleVerdict();
      return result;
    } catch (error) {
      this.closeFailed(error instanceof HookError ? error : new HookError("room", error));
      return undefined;
    } finally {
      this.interest.invalidate();
    }
  }

  /** No room returns past its result. */
  get mayReturn(): boolean {
    return this.hasReturnPoint && !this.data.result;
  }

  /** Closes the room now, because of its own code. A result that it already has stands. */
  fail(error: Error): void {
    if (!this.mayReturn) this.journal?.push(["fail", error.message]);
    this.closeFailed(error);
  }

  /** An invitation replaces a player who had gone, and nothing done to the old object is a change. */
  private journalOf(player: ReadonlyPlayer): Journal | null {
    return this.journal && this.data.players.get(player.id) === player ? this.journal : null;
  }

  private closeFailed(error: Error): void {
    this.effects.failure ??= error;
    this.isStopped ||= this.mayReturn;
    if (this.isStopped) return;
    this.writable.result ??= resultOf(this.writable, { outcome: "failed", reason: error.message });
    this.phases.close();
  }

  private forgetConfirmedEvents(): void {
    const { events, players } = this.writable;
    if (events.entries.length === 0) return;
    let confirmed = events.lastSeq;
    for (const player of players.values()) {
      if (player.seat) confirmed = Math.min(confirmed, player.confirmedEvent);
    }
    forgetEventsUpTo(events, confirmed);
  }
}

function journalInto(lists: JournalEntry[][]): Journal | null {
  if (lists.length <= 1) return lists[0] ?? null;
  return { push: (entry) => lists.forEach((list) => list.push(entry)) };
}

function markOrphan({ tenure }: Player, kind: OrphanKind): void {
  if (tenure && (tenure.orphan === null || kind === "ended")) tenure.orphan = kind;
}

/** Callers hold the room's own player objects, typed as read-only. */
function unlock(player: ReadonlyPlayer): Player {
  return player as Player;
}

function jobNumberOf(key: string): number {
  return Number(key.slice(key.lastIndexOf(":") + 1));
}
