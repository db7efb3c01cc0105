import type { CancelTimer } from "../../protocol/clock.js";
import type { Hello, Welcome } from "../../protocol/messages.js";
import type { PlayerStatus } from "../../runtime/link/room-status.js";
import type { HostContext } from "../core/context.js";
import { hasVisibilityRules } from "../replication/visibility.js";
import { forgottenSeq } from "../rooms/event-log.js";
import type { Player } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import { grantTenure, orphan, REPLACED, resumeOf } from "../sessions/resume.js";
import type { Session } from "../sessions/session.js";
import { Broadcaster, type Viewer } from "./broadcaster.js";
import { JobRunner } from "./job-runner.js";
import type { RoomTenant } from "./room-tenant.js";
import { Spectators, type RoomWelcome } from "./spectators.js";

/** A room with its sockets and jobs. While it is paused, nothing changes the room's data. */
export class LiveRoom {
  readonly jobs: JobRunner;
  private readonly broadcaster: Broadcaster;
  private readonly spectators: Spectators;
  /** What happened during a pause, in order. Null while the room runs. */
  private deferred: (() => void)[] | null = [];
  private readonly deferredInputs = new Map<Player, number>();
  /** Players who left during a pause: the fleet hears of it at once, the room when it runs again. */
  private readonly leftInPause = new Set<Player>();
  /** Sockets of players who have left, open until the fleet agrees. */
  private readonly leavers = new Map<Player, { session: Session; cancelTimer: CancelTimer }>();
  /** Players who were connected on the last host or gateway, with how long they have been awaited here. */
  private readonly awaited = new Map<Player, number>();
  /** Awaited players who are back, but whose resent inputs are not. A step without them would have to guess. */
  private readonly resending = new Set<Player>();
  private readonly stepRoom = (): void => this.room.step();
  private isAbandoned = false;

  /** It begins paused. `changed` is called when its status may be different. */
  constructor(
    private readonly context: HostContext,
    readonly room: Room,
    private readonly tenant: RoomTenant,
    private readonly changed: () => void,
  ) {
    this.broadcaster = new Broadcaster(context, room);
    this.spectators = new Spectators(room.data, this.broadcaster);
    this.jobs = new JobRunner(
      context,
      (action) => tenant.run(action),
      ({ key, name }, result) => {
        if (!room.data.disposed) this.apply(() => room.finishJob(key, result));
        else if (!result.ok)
          context.logger.warn(
            { roomId: tenant.roomId, job: name, key, cause: result.error },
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

  get hasLeavers(): boolean {
    return this.leavers.size > 0;
  }

  get awaitsPlayers(): boolean {
    return this.awaited.size > 0 || this.resending.size > 0;
  }

  pause(): void {
    this.deferred ??= [];
  }

  run(): void {
    const deferred = this.deferred ?? [];
    this.deferred = null;
    this.leftInPause.clear();
    this.deferredInputs.clear();
    if (deferred.length > 0) this.tenant.run(() => deferred.forEach((action) => action()));
    this.absorbNews();
  }

  /** Changes the room now, or when it runs again. */
  apply(action: () => void): void {
    if (this.isAbandoned) return;
    if (this.deferred) this.deferred.push(action);
    else {
      this.tenant.run(action);
      this.absorbNews();
    }
  }

  /** The caller limits its time, and calls `absorbNews` after a frame's steps. */
  step(): void {
    this.context.isolation.enter(this.tenant, this.stepRoom);
  }

  sendSnapshots(): void {
    this.show(() => this.broadcaster.flush(true));
    this.absorbNews();
  }

  announceMove(url: string): void {
    for (const session of this.sessions) session.announceMove(url);
  }

  /** The caller has checked the player's credentials, and that the room runs. */
  admit(session: Session, player: Player, hello: Hello, generation: number, epoch: number): void {
    const refusal = this.tenant.run(() => this.room.join(player));
    if (refusal === undefined)
      return session.refuse("room_not_found", "The room has stopped; ask the control plane.");
    if (refusal) {
      session.refuse(refusal.code, refusal.message);
      return this.absorbNews();
    }
    const wasAwaited = this.awaited.has(player);
    this.detach(player)?.refuse("replaced", REPLACED);
    if ((hello.token !== undefined && generation > player.generation) || player.resumeSecret === null) {
      player.resumeSecret = this.context.secret();
    }
    grantTenure(player, generation, session.relayed?.gateway);
    // The others hear of the arrival first, so that nobody gets a notice about themselves.
    this.absorbNews();
    this.broadcaster.flush(false);

    const welcome = this.welcome(session, player, hello, epoch);
    if (wasAwaited && !welcome.rewound && (hello.lastSeq ?? 0) > welcome.ack) this.resending.add(player);
    const viewer: Viewer = { session, player, base: null, sentEvent: welcome.event };
    this.listenTo(viewer);
    this.show(() => this.broadcaster.add(viewer, welcome));
    this.absorbNews();
    this.changed();
    if (session.left && session.isOpen) this.onLeave(viewer);
  }

  /** The caller has checked the token, and that the room runs. */
  admitSpectator(session: Session, playerId: string, hello: Hello, epoch: number): void {
    this.show(() => this.spectators.admit(session, playerId, hello, this.roomWelcome(epoch)));
    this.absorbNews();
  }

  release(playerId: string): void {
    const player = this.room.data.players.get(playerId);
    if (!player) return;
    this.leavers.get(player)?.session.close();
    this.detach(player)?.refuse("seat_gone", "You are no longer in this room.");
    this.leave(player);
  }

  /** Counts silence. Call it only while the room runs. */
  watch(passedMs: number): void {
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

  /** Lets go of the room for good. `dismiss` must close each session; a spectator's has no player id. */
  abandon(dismiss: (session: Session, playerId?: string) => void): void {
    this.isAbandoned = true;
    // Those of a room that goes on elsewhere are started again there.
    if (!this.room.data.disposed) this.jobs.abortAll();
    for (const [player, { session }] of this.leavers) this.closeUnconfirmed(player, session);
    for (const { player } of this.broadcaster.viewers.values()) dismiss(this.detach(player)!, player.id);
    for (const session of this.spectators.sessions) dismiss(session);
  }

  playerStatuses(): PlayerStatus[] {
    const { players, tick, tickRate } = this.room.data;
    return Array.from(players.values(), (player) => {
      const presence = this.leftInPause.has(player) ? "gone" : player.presence;
      return {
        playerId: player.id,
        presence,
        generation: player.generation,
        graceMsLeft:
          presence === "away" ? Math.ceil(((player.graceEndsAtTick! - tick) * 1000) / tickRate) : null,
        attached: this.broadcaster.viewers.has(player.id) || this.leavers.has(player),
      };
    });
  }

  private get sessions(): Session[] {
    return [
      ...Array.from(this.broadcaster.viewers.values(), ({ session }) => session),
      ...this.spectators.sessions,
    ];
  }

  private roomWelcome(epoch: number): RoomWelcome {
    const { spec, tick, tickRate, timeline, limits } = this.room.data;
    const { hostId } = this.context;
    const { maxQueuedInputs } = limits;
    return { type: "welcome", roomId: spec.id, hostId, epoch, tick, tickRate, timeline, maxQueuedInputs };
  }

  private welcome(session: Session, player: Player, { cursor }: Hello, epoch: number): Welcome {
    const { spec, tickRate, timeline, events } = this.room.data;
    const rewound = player.rewound || (cursor !== undefined && cursor.timeline !== timeline);
    player.rewound = false;
    if (cursor && !rewound) this.room.confirmEvents(player, cursor.event);
    const resume = session.seat({
      generation: player.generation,
      resume: resumeOf(spec.id, player.resumeSecret!),
      tickRate,
      timeline,
    });
    return {
      ...this.roomWelcome(epoch),
      seat: player.seat!.id,
      team: player.team,
      ack: player.inputs.received,
      event: Math.max(player.confirmedEvent, forgottenSeq(events)),
      rewound,
      resume,
    };
  }

  private listenTo(viewer: Viewer): void {
    const { session, player } = viewer;
    session.handTo({
      input: (seq, slots, offset) => {
        this.resending.delete(player);
        if (this.deferred) this.deferInput(player, seq, slots, offset);
        else this.room.input(player, seq, slots, offset);
      },
      ack: (event) => {
        if (!this.deferred) this.room.confirmEvents(player, Math.min(event, viewer.sentEvent));
      },
      leave: () => this.onLeave(viewer),
      resync: () => (viewer.wantsState = true),
      ended: (_, parting) => {
        if (this.broadcaster.viewers.get(player.id) !== viewer) return;
        this.detach(player);
        if (parting !== "handover") return this.drop(player, parting);
        this.apply(() => orphan(player, "released"));
        this.awaited.set(player, 0);
      },
    });
  }

  /** After a move the client resends. After an abort it has no reason to, so a queue's worth is kept. */
  private deferInput(player: Player, seq: number, slots: Int32Array, offset: number): void {
    const count = this.deferredInputs.get(player) ?? 0;
    if (count >= this.room.data.limits.maxQueuedInputs || seq <= player.inputs.received) return;
    this.deferredInputs.set(player, count + 1);
    const input = slots.slice(offset, offset + this.context.build.input.size);
    this.apply(() => this.room.input(player, seq, input, 0));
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

  /** The fleet has not agreed to this leave, so the client is told whether at least the room has taken it. */
  private closeUnconfirmed(player: Player, session: Session): void {
    if (player.presence === "gone") session.refuse("seat_gone", "You have left this room.");
    else session.refuse("room_restoring", "The room is moving; give up the seat at the control plane.");
  }

  private drop(player: Player, kind: "released" | "link_lost"): void {
    this.apply(() => {
      orphan(player, kind);
      this.room.drop(player);
    });
  }

  private leave(player: Player): void {
    if (player.presence === "gone" || this.leftInPause.has(player)) return;
    if (this.deferred) this.leftInPause.add(player);
    this.apply(() => {
      orphan(player, "ended");
      this.room.leave(player);
    });
    this.changed();
  }

  /** From here on, the end of the player's session means nothing to the room. */
  private detach(player: Player): Session | undefined {
    const viewer = this.broadcaster.viewers.get(player.id);
    this.awaited.delete(player);
    this.resending.delete(player);
    if (this.broadcaster.viewers.delete(player.id)) this.changed();
    return viewer?.session;
  }

  /** Sends views, which the game's visibility rules have a part in. */
  private show(send: () => void): void {
    if (hasVisibilityRules(this.context.build.game)) this.tenant.limit(send);
    else send();
  }

  absorbNews(): void {
    if (this.isAbandoned) return;
    const { news, data } = this.room;
    const { metrics, logger } = this.context;
    if (news.lostInputs > 0) metrics.lostInputs.inc(news.lostInputs);
    news.lostInputs = 0;
    while (news.warnings.length > 0) logger.warn({ roomId: data.spec.id }, news.warnings.shift());
    while (news.jobs.length > 0) this.jobs.start(news.jobs.shift()!);
    if (!news.changed) return;
    news.changed = false;
    this.broadcaster.noteChange();
    if (data.disposed) this.seeOff();
    if (news.failure) {
      metrics.roomFailures.inc();
      logger.error({ err: news.failure, roomId: data.spec.id }, "the game failed a room");
      news.failure = null;
    }
    this.changed();
  }

  private seeOff(): void {
    this.awaited.clear();
    // A state that has just thrown may be half changed, so nobody is shown it.
    this.show(() => this.broadcaster.flush(this.room.news.failure === null));
    for (const { player } of this.broadcaster.viewers.values()) this.detach(player)?.close();
    for (const session of this.spectators.sessions) session.close();
  }
}
