import type { CancelTimer } from "../../protocol/clock.js";
import type { Hello, Welcome } from "../../protocol/messages.js";
import type { PlayerStatus } from "../../runtime/link/room-status.js";
import { canSleep, keepsSeats } from "../../runtime/room-rules.js";
import type { HostContext } from "../core/context.js";
import type { RoomScope } from "../core/isolation.js";
import { nextReplyAfter } from "../rooms/commands.js";
import { forgottenSeq } from "../rooms/event-log.js";
import { isTurnBased } from "../rooms/game-build.js";
import { isRewound, type ReadonlyPlayer } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import { hasVisibilityRules } from "../rooms/visibility.js";
import { REPLACED, resumeOf, type Session } from "../sessions/session.js";
import type { Peers } from "../standby/peers.js";
import { Protection } from "../standby/protection.js";
import { Broadcaster, type Viewer } from "./broadcaster.js";
import { IdleWatch } from "./idle-watch.js";
import { Intake } from "./intake.js";
import { JobRunner } from "./job-runner.js";
import { OutputGate } from "./output-gate.js";
import { mayBeQuiet } from "./quiet.js";
import type { ReturnPoint } from "./return-point.js";
import { addSpectator, type RoomWelcome } from "./spectators.js";
import { tellStandby } from "./standby-notices.js";

export interface LiveRoomOwner {
  /** Its status may be different. */
  changed(): void;
  /** Its standby is taking it over. */
  sealed(): void;
  /** The game has failed the room, which is closed, or stopped if it has a return point. */
  failed(error: Error): void;
  /** Something has happened that a turn-based game should step for. */
  stirred(): void;
}

/** A room with its sockets and jobs. While it is paused, nothing changes the room's data. */
export class LiveRoom {
  readonly jobs: JobRunner;
  readonly protection: Protection;
  readonly gate: OutputGate;
  readonly idleWatch: IdleWatch;
  /** Set while the room is on trial, and always if it can sleep. */
  returnPoint: ReturnPoint | null = null;
  private readonly changed: () => void;
  private readonly failed: (error: Error) => void;
  private readonly stirred: () => void;
  private readonly broadcaster: Broadcaster;
  private readonly intake: Intake;
  /** What happened during a pause, in order. Null while the room runs. */
  private deferred: (() => void)[] | null = [];
  /** Players who left during a pause. The control plane hears of it at once, the room when it runs again. */
  private readonly leftInPause = new Set<ReadonlyPlayer>();
  /** Sockets of players who have left, kept open until the control plane confirms the leave. */
  private readonly leavers = new Map<ReadonlyPlayer, { session: Session; cancelTimer: CancelTimer }>();
  /** Players who were connected on the last host or gateway, with how long they have been awaited here. */
  private readonly awaited = new Map<ReadonlyPlayer, number>();
  /** Awaited players who have reconnected, but have yet to resend their inputs. The first step waits for them. */
  private readonly resending = new Set<ReadonlyPlayer>();
  private readonly stepRoom = (): void => this.room.step();
  private readonly stepRoomEarly = (): void => this.room.stepEarly();
  private wasIdle = false;
  private isAbandoned = false;
  private hasFailed = false;

  /** It begins paused. */
  constructor(
    private readonly context: HostContext,
    readonly room: Room,
    private readonly scope: RoomScope,
    peers: Peers,
    owner: LiveRoomOwner,
  ) {
    this.changed = () => owner.changed();
    this.failed = (error) => owner.failed(error);
    this.stirred = () => owner.stirred();
    const tell = (viewer: Viewer | undefined, udp?: string): void =>
      viewer && tellStandby(scope.roomId, this.protection, viewer, udp);
    this.protection = new Protection(context, room, peers, {
      ...owner,
      armed: () => this.broadcaster.viewers.forEach((viewer) => tell(viewer)),
      gotPass: (playerId, pass) => tell(this.broadcaster.viewers.get(playerId), pass),
    });
    this.gate = new OutputGate(room, this.protection, (what) => this.onGateOpened(what));
    this.broadcaster = new Broadcaster(context, room, this.gate);
    this.intake = new Intake(context, room, () => this.deferred);
    this.idleWatch = new IdleWatch(context.clock, room, () => this.sessions.length + this.leavers.size > 0);
    this.jobs = new JobRunner(
      context,
      (action) => scope.run(action),
      ({ key, name }, result) => {
        if (!room.data.disposed) this.apply(() => room.finishJob(key, result));
        else if (!result.ok)
          context.logger.warn(
            { roomId: scope.roomId, job: name, key, cause: result.error },
            "a closed room's job failed",
          );
      },
    );
    for (const player of room.data.players.values()) {
      if (player.presence === "connected") this.awaited.set(player, 0);
    }
  }

  get playerCount(): number {
    return this.broadcaster.viewers.size;
  }

  /** One for each connected player whose contract is not the host's. */
  get foreignViewVersions(): string[] {
    return [...this.broadcaster.viewers.values()].flatMap(
      ({ session }) => session.foreign?.contract.viewVersion ?? [],
    );
  }

  get hasLeavers(): boolean {
    return this.leavers.size > 0;
  }

  get awaitsPlayers(): boolean {
    return this.awaited.size > 0;
  }

  get awaitsResends(): boolean {
    return this.resending.size > 0;
  }

  setReturnPoint(returnPoint: ReturnPoint | null, isOnTrial = true): void {
    this.returnPoint?.journal.stop();
    this.returnPoint = returnPoint;
    this.room.hasReturnPoint = returnPoint !== null;
    this.room.isOnTrial = returnPoint !== null && isOnTrial;
  }

  pause(): void {
    this.deferred ??= [];
  }

  run(): void {
    const deferred = this.deferred ?? [];
    this.deferred = null;
    this.leftInPause.clear();
    this.intake.endPause();
    this.room.notePause();
    this.setClock();
    if (deferred.length > 0) this.scope.run(() => deferred.forEach((action) => action()));
    this.applyEffects();
    this.stirred();
  }

  /** Changes the room now, or when it runs again. */
  apply(action: () => void): void {
    if (this.isAbandoned) return;
    if (this.deferred) this.deferred.push(action);
    else {
      this.setClock();
      this.scope.run(action);
      this.applyEffects();
      this.stirred();
    }
  }

  /** The caller limits its time, and calls `applyEffects` after a frame's steps. */
  step(isEarly = false): void {
    this.setClock();
    this.context.isolation.enter(this.scope, isEarly ? this.stepRoomEarly : this.stepRoom);
  }

  sendSnapshots(): void {
    this.show(() => this.broadcaster.flush(true));
    this.applyEffects();
  }

  announceMove(url: string): void {
    for (const session of this.sessions) session.announceMove(url);
  }

  /** The caller has checked the player's credentials and that the room runs, and limits the time. */
  admit(session: Session, player: ReadonlyPlayer, hello: Hello, generation: number, epoch: number): void {
    this.setClock();
    const refusal = this.scope.run(() => this.room.join(player));
    if (refusal) {
      session.refuse(refusal.code, refusal.message);
      return this.applyEffects();
    }
    const wasAwaited = this.awaited.has(player);
    this.detach(player)?.refuse("replaced", REPLACED);
    // A newer token revokes the resume secret of the session that it replaces.
    const keptSecret =
      hello.token !== undefined && generation > player.generation ? null : player.resumeSecret;
    this.room.attach(player, generation, keptSecret ?? this.context.secret(), session.relayed?.gateway);
    // The others hear of the arrival first, so that nobody gets a notice about themselves.
    this.applyEffects();
    this.sendNews();

    // A client that names no contract cannot be told that the room's has changed.
    if (hello.viewVersion === undefined) session.useContract(player.viewVersion);
    // On a lossy link each input also confirms snapshots, so there is little to save.
    this.room.holdInputs(player, hello.holds && !session.lossy ? this.intake.holdSteps : 0);
    const welcome = this.welcome(session, player, hello, epoch);
    if (wasAwaited && !welcome.rewound && (hello.lastSeq ?? 0) > welcome.ack) this.resending.add(player);
    const viewer: Viewer = {
      session,
      player,
      base: null,
      sentEvent: welcome.event,
      followsTakeovers: hello.tick !== undefined,
      hasSeenRoom: hello.cursor !== undefined,
    };
    this.listenTo(viewer);
    this.show(() => this.broadcaster.add(viewer, welcome));
    tellStandby(this.scope.roomId, this.protection, viewer);
    this.applyEffects();
    this.changed();
    this.stirred();
    if (session.left && session.isOpen) this.onLeave(viewer);
  }

  /** The caller has checked the token, and that the room runs. */
  admitSpectator(session: Session, playerId: string, hello: Hello, epoch: number): void {
    this.show(() =>
      addSpectator(
        this.room.data,
        this.broadcaster,
        session,
        playerId,
        hello,
        this.roomWelcome(session, hello, epoch),
      ),
    );
    this.applyEffects();
  }

  release(playerId: string): void {
    const player = this.room.data.players.get(playerId);
    if (!player) return;
    this.leavers.get(player)?.session.close();
    this.detach(player)?.refuse("seat_gone", "You are no longer in this room.");
    this.leave(player);
  }

  /** The player keeps the seat, but their one game connection is to another room now. */
  displace(playerId: string, generation: number): void {
    const player = this.broadcaster.viewers.get(playerId)?.player;
    if (!player || player.generation > generation) return;
    this.detach(player)!.refuse("replaced", "You have entered another room.");
    this.drop(player, "released");
  }

  /** Counts silence and emptiness. Call it only while the room runs. */
  watch(passedMs: number): void {
    this.idleWatch.count(passedMs);
    if (this.wasIdle !== this.idleWatch.isIdle) {
      this.wasIdle = !this.wasIdle;
      this.changed();
    }
    for (const session of this.sessions) session.watch(passedMs);
    for (const [player, waitedMs] of this.awaited) {
      if (waitedMs + passedMs < this.context.settings.sockets.silenceSeconds * 1000) {
        this.awaited.set(player, waitedMs + passedMs);
      } else {
        this.awaited.delete(player);
        this.drop(player, "link_lost");
      }
    }
  }

  /** Gives the room up for good. `dismiss` must close each session; it gets no player id for a spectator. */
  abandon(dismiss: (session: Session, playerId?: string) => void): void {
    this.isAbandoned = true;
    // A room that continues on another host starts its jobs again there.
    if (!this.room.data.disposed) this.jobs.abortAll();
    for (const [player, { session }] of this.leavers) this.closeUnconfirmed(player, session);
    for (const { player } of this.broadcaster.viewers.values()) dismiss(this.detach(player)!, player.id);
    for (const { session } of this.broadcaster.spectators) dismiss(session);
    this.releaseState();
  }

  releaseState(): void {
    if (this.context.build.dispose) this.scope.run(() => this.room.release());
  }

  playerStatuses(): PlayerStatus[] {
    const { spec, players, tick, tickRate, disposed, turn } = this.room.data;
    return Array.from(players.values(), (player) => {
      // While the close waits for the standby, the control plane must not release those who have yet to hear the result.
      const awaitsClose = disposed && this.broadcaster.viewers.has(player.id);
      const presence = awaitsClose ? "connected" : this.leftInPause.has(player) ? "gone" : player.presence;
      return {
        playerId: player.id,
        presence,
        generation: player.generation,
        graceMsLeft:
          presence === "away" && player.graceEndsAtTick !== null
            ? Math.ceil(((player.graceEndsAtTick - tick) * 1000) / tickRate)
            : null,
        attached: this.broadcaster.viewers.has(player.id) || this.leavers.has(player),
        ...(keepsSeats(spec) && player.seat && turn?.includes(player.seat.id) && { hasTurn: true }),
      };
    });
  }

  private get sessions(): Session[] {
    return this.broadcaster.recipients.map(({ session }) => session);
  }

  private setClock(): void {
    if (this.room.timers.keepsTime) this.room.setClock(this.context.clock.now());
  }

  private roomWelcome(session: Session, hello: Hello, epoch: number): RoomWelcome {
    const { spec, tick, tickRate, timeline, limits } = this.room.data;
    const { hostId, build, settings } = this.context;
    const { maxQueuedInputs } = limits;
    return {
      type: "welcome",
      roomId: spec.id,
      hostId,
      epoch,
      tick,
      tickRate,
      timeline,
      maxQueuedInputs,
      ...(hello.quiet && mayBeQuiet(build, session) && { quietSteps: settings.steps.perSnapshot }),
      ...(isTurnBased(build.game) && { turns: true }),
      ...(canSleep(spec) && { canSleep: true }),
    };
  }

  private welcome(session: Session, player: ReadonlyPlayer, hello: Hello, epoch: number): Welcome {
    const { cursor } = hello;
    const { spec, tickRate, timeline, events } = this.room.data;
    const rewound = isRewound(this.room.data, hello, player.rewound);
    this.room.confirmRewind(player);
    if (cursor && !rewound) this.room.confirmEvents(player, cursor.event);
    const resume = session.seat({
      generation: player.generation,
      resume: resumeOf(spec.id, player.resumeSecret!),
      tickRate,
      timeline,
      ...(player.inputs.hold && { holds: true }),
    });
    const event = Math.max(player.confirmedEvent, forgottenSeq(events));
    const nextReply = nextReplyAfter(this.room.data, player, event);
    return {
      ...this.roomWelcome(session, hello, epoch),
      seat: player.seat!.id,
      team: player.team,
      ack: player.inputs.received,
      event,
      rewound,
      resume,
      commands: { ...this.intake.commandLimits, received: player.commands?.received ?? 0, nextReply },
      ...(this.context.build.historySteps > 0 && { moments: true }),
      ...(player.inputs.hold && { holdSteps: player.inputs.hold.steps }),
    };
  }

  private listenTo(viewer: Viewer): void {
    const { session, player } = viewer;
    session.handTo({
      input: (seq, slots, offset, moment) => {
        this.resending.delete(player);
        this.intake.input(player, seq, slots, offset, moment);
      },
      command: (seq, json) => {
        this.intake.command(session, player, seq, json);
        this.stirred();
      },
      roundTrip: (durationMs) => this.intake.roundTrip(player, durationMs),
      ack: (event) => {
        if (!this.deferred) this.room.confirmEvents(player, Math.min(event, viewer.sentEvent));
      },
      leave: () => this.onLeave(viewer),
      resync: () => (viewer.wantsState = true),
      ended: (_, cause) => {
        if (this.broadcaster.viewers.get(player.id) !== viewer) return;
        this.detach(player);
        if (cause !== "handover") return this.drop(player, cause);
        this.apply(() => this.room.orphan(player, "released"));
        this.awaited.set(player, 0);
      },
    });
  }

  private onLeave({ session, player }: Viewer): void {
    const { clock, settings } = this.context;
    this.detach(player);
    const cancelTimer = clock.after(settings.sockets.leaveSeconds * 1000, () =>
      this.closeUnconfirmed(player, session),
    );
    this.leavers.set(player, { session, cancelTimer });
    session.handTo({
      ended: () => {
        cancelTimer();
        this.leavers.delete(player);
        this.changed();
      },
    });
    this.leave(player);
  }

  /** The control plane has not confirmed this leave, so the error says whether the room has applied it. */
  private closeUnconfirmed(player: ReadonlyPlayer, session: Session): void {
    if (player.presence === "gone") session.refuse("seat_gone", "You have left this room.");
    else session.refuse("room_restoring", "The room is moving; give up the seat at the control plane.");
  }

  private drop(player: ReadonlyPlayer, kind: "released" | "link_lost"): void {
    this.apply(() => this.room.drop(player, kind));
  }

  private leave(player: ReadonlyPlayer): void {
    if (player.presence === "gone" || this.leftInPause.has(player)) return;
    if (this.deferred) this.leftInPause.add(player);
    this.apply(() => this.room.leave(player));
    this.changed();
  }

  /** From here on, the end of the player's session means nothing to the room. */
  private detach(player: ReadonlyPlayer): Session | undefined {
    const viewer = this.broadcaster.viewers.get(player.id);
    this.awaited.delete(player);
    this.resending.delete(player);
    if (this.broadcaster.viewers.delete(player.id)) this.changed();
    return viewer?.session;
  }

  /** Sending views runs the game's visibility rules, if it has any, so it then needs a time limit. */
  private show(send: () => void, hasViews = true): void {
    if (this.room.isStopped) return;
    this.gate.update();
    this.returnPoint?.journal.collect();
    this.protection.flush();
    if (hasViews && hasVisibilityRules(this.context.build.game)) this.scope.limit(send);
    else send();
    if (hasViews && !this.room.isStopped) this.returnPoint?.noteShown();
  }

  private sendNews(): void {
    this.show(() => this.broadcaster.flush(false), false);
  }

  applyEffects(): void {
    if (this.isAbandoned) return;
    const { effects, data } = this.room;
    const { metrics, logger } = this.context;
    if (this.room.isStopped) return this.reportFailure();
    if (effects.lostInputs > 0) metrics.lostInputs.inc(effects.lostInputs);
    effects.lostInputs = 0;
    while (effects.warnings.length > 0) logger.warn({ roomId: data.spec.id }, effects.warnings.shift());
    while (effects.jobs.length > 0) {
      const job = effects.jobs.shift()!;
      this.room.pinJob(job);
      this.returnPoint?.noteShown();
      this.protection.whenSafe(() => this.jobs.start(job));
    }
    this.gate.update();
    if (!effects.changed) return;
    effects.changed = false;
    this.broadcaster.noteChange();
    this.hasFailed ||= effects.failure !== null;
    if (this.gate.mayClose) this.closeSessions();
    this.reportFailure();
    this.changed();
  }

  private reportFailure(): void {
    const { effects } = this.room;
    const { failure } = effects;
    effects.failure = null;
    if (failure) this.failed(failure);
  }

  private onGateOpened(what: "replies" | "ending"): void {
    if (this.deferred) return void this.deferred.push(() => this.onGateOpened(what));
    if (what === "ending") this.changed();
    if (this.gate.mayClose) this.closeSessions();
    else if (what === "replies" && !this.room.data.disposed) this.sendNews();
    this.applyEffects();
  }

  private closeSessions(): void {
    this.awaited.clear();
    // A state that has just thrown may be half changed, so nobody is shown it.
    this.show(() => this.broadcaster.flush(!this.hasFailed));
    for (const { player } of this.broadcaster.viewers.values()) this.detach(player)?.close();
    for (const { session } of this.broadcaster.spectators) session.close();
  }
}
