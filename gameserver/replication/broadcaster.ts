import type { Frame } from "../../protocol/codec/index.js";
import type { Ended, Roster, Welcome } from "../../protocol/messages.js";
import type { HostContext } from "../hosting/context.js";
import { eventsAfter, forgottenSeq } from "../rooms/event-log.js";
import type { Player } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import type { Session } from "../sessions/session.js";
import { Outgoing } from "../sessions/wire.js";

/** A seated player's session, with what it has been sent. */
export interface Viewer {
  readonly session: Session;
  readonly player: Player;
  /** The view in the last snapshot. The connection is reliable, so the client is known to have it. */
  base: Frame | null;
  sentEvent: number;
}

/** One captured view, with the encodings that somebody has needed so far. */
interface Capture {
  readonly frame: Frame;
  delta?: Uint8Array;
  json?: string;
}

/** Tells a room's viewers what has happened: one capture and one delta for all, one write for each. */
export class Broadcaster {
  readonly viewers = new Map<string, Viewer>();
  private previous: Frame;
  private next: Frame;
  private rosterChanged = false;
  private endAnnounced: boolean;
  private readonly header = { tick: 0, ack: 0, depth: 0, lost: 0 };

  constructor(
    private readonly context: HostContext,
    private readonly room: Room,
  ) {
    this.previous = context.build.view.createFrame();
    this.next = context.build.view.createFrame();
    this.endAnnounced = room.data.result !== null;
  }

  noteChange(): void {
    this.rosterChanged = true;
  }

  /** Sends a new viewer the welcome, the roster, missed events and a whole snapshot. */
  add(viewer: Viewer, welcome: Welcome): void {
    this.viewers.set(viewer.player.id, viewer);
    const frame = this.context.build.view.createFrame();
    const capture = this.room.capture(frame) ? { frame } : null;
    const messages = [new Outgoing(welcome), new Outgoing(this.roster())];
    const ended = this.endAnnounced ? this.ended() : null;
    this.write(viewer, messages, this.eventsAfter(viewer.sentEvent), ended, capture);
  }

  /** Sends whatever is new, with a snapshot if asked. */
  flush(withSnapshot: boolean): void {
    const { room, viewers } = this;
    const capture = withSnapshot && viewers.size > 0 && room.capture(this.next) ? { frame: this.next } : null;
    const messages = room.news.notices.splice(0).map((notice) => new Outgoing(notice));
    if (this.rosterChanged) messages.push(new Outgoing(this.roster()));
    this.rosterChanged = false;
    const ended = this.endAnnounced ? null : this.ended();
    if (ended) this.endAnnounced = true;

    let oldestSent = room.data.events.lastSeq;
    for (const viewer of viewers.values()) oldestSent = Math.min(oldestSent, viewer.sentEvent);
    const events = this.eventsAfter(oldestSent);
    const forgotten = forgottenSeq(room.data.events);
    let laggards: Session[] | undefined;
    for (const viewer of viewers.values()) {
      if (viewer.sentEvent < forgotten || viewer.session.isOverfull) (laggards ??= []).push(viewer.session);
      else this.write(viewer, messages, events, ended, capture);
    }
    if (capture) [this.previous, this.next] = [this.next, this.previous];
    // Last, because closing a session changes the room. A reconnect's welcome shows any gap in events.
    for (const session of laggards ?? []) session.refuseAsSlow();
  }

  /** `events` ends with the room's newest, and may begin with some that this viewer has. */
  private write(
    viewer: Viewer,
    messages: readonly Outgoing[],
    events: readonly Outgoing[],
    ended: Outgoing | null,
    capture: Capture | null,
  ): void {
    const { wire } = this.context;
    const { session, player } = viewer;
    const { lastSeq } = this.room.data.events;
    wire.begin();
    for (const message of messages) wire.control(session.format, message);
    for (let index = events.length - (lastSeq - viewer.sentEvent); index < events.length; index++) {
      wire.control(session.format, events[index]!);
    }
    viewer.sentEvent = lastSeq;
    if (!session.acks) this.room.confirmEvents(player, lastSeq);
    if (capture) this.addSnapshot(viewer, capture);
    if (ended) wire.control(session.format, ended);
    session.write();
  }

  private addSnapshot(viewer: Viewer, capture: Capture): void {
    const { wire, build, metrics } = this.context;
    const { header } = this;
    const { inputs } = viewer.player;
    const { frame } = capture;
    header.tick = this.room.data.tick;
    header.ack = inputs.applied;
    header.depth = inputs.depth;
    header.lost = inputs.lost;
    metrics.sampleInputDepth(inputs.depth);
    if (viewer.session.format === "json") {
      wire.jsonSnapshot(header, (capture.json ??= JSON.stringify(build.view.toJson(frame))));
    } else if (viewer.base === this.previous) {
      wire.binarySnapshot(header, false, (capture.delta ??= build.view.encode(frame, this.previous)));
    } else {
      wire.binarySnapshot(header, viewer.base === null, build.view.encode(frame, viewer.base ?? undefined));
    }
    viewer.base = frame;
  }

  private eventsAfter(seq: number): Outgoing[] {
    return eventsAfter(this.room.data.events, seq).map((event) => new Outgoing(event));
  }

  private roster(): Roster {
    const { phase, phaseEndsAtTick, seats } = this.room.data;
    return {
      type: "roster",
      phase,
      phaseEndsAtTick,
      seats: Array.from(seats.values(), ({ id, team, name, playerId, driver }) => ({
        id,
        team,
        name,
        playerId,
        driver,
      })),
    };
  }

  private ended(): Outgoing | null {
    const { result } = this.room.data;
    if (!result) return null;
    const message: Ended = {
      type: "ended",
      outcome: result.outcome,
      winner: result.winner,
      data: result.data,
    };
    return new Outgoing(message);
  }
}
