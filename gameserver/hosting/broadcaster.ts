import type { Frame } from "../../protocol/codec/index.js";
import type { Seat } from "../../protocol/context.js";
import type { Roster, SnapshotHeader, Welcome } from "../../protocol/messages.js";
import { OVERFULL_WARNING } from "../../runtime/sockets/socket-guard.js";
import type { HostContext } from "../core/context.js";
import { Outgoing } from "../core/wire.js";
import { OutgoingEvent } from "../replication/events.js";
import { FrameFeed } from "../replication/feeds.js";
import { SharedView } from "../replication/views.js";
import { eventsAfter, forgottenSeq, type LoggedEvent } from "../rooms/event-log.js";
import type { ReadonlyPlayer } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import { isInAudience, viewKeyOf } from "../rooms/visibility.js";
import type { Session } from "../sessions/session.js";
import type { OutputGate } from "./output-gate.js";
import { QuietFilter } from "./quiet.js";

/** A client that keeps asking for the exact state gets it no more often than this. */
const RESYNC_PERIOD_MS = 1000;
/** It takes a line of 1.7 Mbit/s to carry this in the time that the SDK waits for a welcome. */
const LARGE_WELCOME_BYTES = 1024 * 1024;

/** A session, with what it has been sent. */
interface Recipient {
  readonly session: Session;
  readonly player: ReadonlyPlayer | null;
  /** The view in the last snapshot. On a reliable connection the client is known to have it. */
  base: Frame | null;
  /** Events up to this one have been sent, or were not for this recipient. */
  sentEvent: number;
  /** The last event that was for this recipient. */
  ownEvent?: number;
  /** It has been shown this room before, on another socket. */
  readonly hasSeenRoom?: boolean;
  /** In frame mode: the client has asked for the exact state, and when it last got one by asking. */
  wantsState?: boolean;
  resyncedAtMs?: number;
  quiet?: QuietFilter;
}

export interface Viewer extends Recipient {
  readonly player: ReadonlyPlayer;
  /** Its hello has asked to be told the room's standby. */
  readonly followsTakeovers: boolean;
}

export interface Spectator extends Recipient {
  readonly player: null;
  readonly playerId: string;
}

/** What one broadcast sends besides the snapshot. */
interface Update {
  readonly messages: readonly Outgoing[];
  /** Each recipient skips the events that it already has, and those that are hidden from it. */
  readonly events: readonly { readonly logged: LoggedEvent; readonly message: OutgoingEvent }[];
  readonly ended: Outgoing | null;
}

/** Tells a room's viewers what has happened: one delta for all who see the same, one write for each. */
export class Broadcaster {
  readonly viewers = new Map<string, Viewer>();
  readonly spectators = new Set<Spectator>();
  private readonly views = new Map<number, SharedView>();
  private readonly frames: FrameFeed | null;
  private round = 0;
  /** The tick of the last snapshot that all were sent. */
  private shownTick = 0;
  private rosterChanged = false;
  private reportedOverfull = false;
  private reportedLargeWelcome = false;
  private endAnnounced: boolean;
  private readonly header = { tick: 0, ack: 0, depth: 0, lost: 0, received: undefined as number | undefined };

  constructor(
    private readonly context: Pick<
      HostContext,
      "clock" | "build" | "settings" | "logger" | "metrics" | "wire"
    >,
    private readonly room: Room,
    private readonly gate: Pick<OutputGate, "mayShowResult" | "firstHeldReply">,
  ) {
    this.endAnnounced = room.data.result !== null;
    this.frames =
      room.frameRecorder && new FrameFeed(room, room.frameRecorder, context.build.game.frames!.repeat);
  }

  get recipients(): Recipient[] {
    return [...this.viewers.values(), ...this.spectators];
  }

  noteChange(): void {
    this.rosterChanged = true;
  }

  /** Sends a newcomer the welcome, the roster, missed events and a whole snapshot. */
  add(recipient: Viewer | Spectator, welcome: Welcome): void {
    if (welcome.quietSteps)
      recipient.quiet = new QuietFilter(this.room.data, recipient.player, welcome.quietSteps);
    if (recipient.player) this.viewers.set(recipient.player.id, recipient);
    else this.spectators.add(recipient);
    // A separate view: capturing the shared one would overwrite the base of the others' next delta.
    const shared = this.createView(recipient);
    const isCaptured = shared.capture(this.room);
    if (this.room.isStopped) return;
    const update = {
      messages: [new Outgoing(welcome), new Outgoing(this.roster())],
      events: this.eventsAfter(recipient.sentEvent, Infinity),
      ended: this.endAnnounced ? this.ended() : null,
    };
    const { metrics } = this.context;
    const bytesBefore = metrics.bytesOut;
    this.write(recipient, update, isCaptured ? shared.as(recipient.session.foreign) : null);
    this.reportLargeWelcome(metrics.bytesOut - bytesBefore);
  }

  /** Sends whatever is new, with a snapshot if asked. */
  flush(withSnapshot: boolean): void {
    const { room, recipients } = this;
    const isCaptured = withSnapshot && this.captureFor(recipients);
    // The step that spoilt its view may be undone, so no reply of that step goes out.
    if (room.isStopped) return;
    if (withSnapshot) this.frames?.advance();
    if (withSnapshot || room.data.disposed) this.shownTick = room.data.tick;
    const messages = room.effects.notices.splice(0).map((notice) => new Outgoing(notice));
    if (this.rosterChanged) messages.push(new Outgoing(this.roster()));
    this.rosterChanged = false;
    const mayEnd = !this.endAnnounced && this.gate.mayShowResult && (withSnapshot || room.data.disposed);
    const ended = mayEnd ? this.ended() : null;
    if (ended) this.endAnnounced = true;

    const update = {
      messages,
      events: this.eventsAfter(this.oldestSentEvent(recipients), this.shownTick),
      ended,
    };
    const forgotten = forgottenSeq(room.data.events);
    let tooSlow: Session[] | undefined;
    for (const recipient of recipients) {
      const { session, player, sentEvent } = recipient;
      // The log does not wait for spectators, so a gap in their events is no fault of theirs.
      if ((player && sentEvent < forgotten) || session.isOverfull) (tooSlow ??= []).push(session);
      else this.write(recipient, update, isCaptured ? this.viewOf(recipient).as(session.foreign) : null);
    }
    // Last, because closing a session changes the room. A reconnect's welcome shows any gap in events.
    for (const session of tooSlow ?? []) this.refuseAsSlow(session);
  }

  private oldestSentEvent(recipients: readonly Recipient[]): number {
    let oldest = this.room.data.events.lastSeq;
    for (const { sentEvent } of recipients) oldest = Math.min(oldest, sentEvent);
    return oldest;
  }

  private reportLargeWelcome(bytes: number): void {
    if (bytes <= LARGE_WELCOME_BYTES || this.reportedLargeWelcome) return;
    this.reportedLargeWelcome = true;
    this.context.logger.warn(
      { roomId: this.room.data.spec.id, bytes },
      "this room's whole view is large: a player who cannot download it within the limit of 5 s cannot join",
    );
  }

  /** Logged once, since a room that sends too much loses its players again and again. */
  private refuseAsSlow(session: Session): void {
    if (session.isOverfull && !this.reportedOverfull) {
      const { maxUnconfirmedBytes } = this.context.settings.sockets;
      this.context.logger.warn({ roomId: this.room.data.spec.id, maxUnconfirmedBytes }, OVERFULL_WARNING);
      this.reportedOverfull = true;
    }
    session.refuseAsSlow();
  }

  /** Captures each view that has a recipient, and drops the others. False if the room has failed. */
  private captureFor(recipients: readonly Recipient[]): boolean {
    const round = ++this.round;
    for (const recipient of recipients) {
      const shared = this.viewOf(recipient);
      if (shared.round === round) continue;
      shared.round = round;
      if (!shared.capture(this.room)) return false;
    }
    for (const [key, shared] of this.views) if (shared.round !== round) this.views.delete(key);
    return true;
  }

  private viewOf(recipient: Recipient): SharedView {
    const key = viewKeyOf(this.context.build.game, seatOf(recipient));
    let shared = this.views.get(key);
    if (!shared) this.views.set(key, (shared = this.createView(recipient)));
    return shared;
  }

  private createView(recipient: Recipient): SharedView {
    const shows = this.room.interest.filterFor(seatOf(recipient), recipient.hasSeenRoom ? "resumed" : "kept");
    return new SharedView(this.context.build.view, shows);
  }

  private write(recipient: Recipient, { messages, events, ended }: Update, shared: SharedView | null): void {
    const { wire, metrics } = this.context;
    const { session } = recipient;
    const { lossy } = session;
    if (shared && recipient.quiet) {
      const isNeeded =
        messages.length > 0 ||
        ended !== null ||
        events.some(({ logged }) => this.isNewsTo(recipient, logged));
      if (!recipient.quiet.passes(shared, recipient.base, isNeeded))
        [recipient.base, shared] = [shared.frame, null];
    }
    // The first snapshot and the one that shows the result must arrive.
    const mayBeLost = lossy !== undefined && recipient.base !== null && !ended;
    wire.begin();
    for (const message of messages) wire.control(session.format, message);
    // In JSON each is a message of its own, so a reply must follow the snapshot.
    const isSnapshotFirst =
      session.format === "json" &&
      events.some(({ logged }) => isReply(logged) && this.isNewsTo(recipient, logged));
    if (!isSnapshotFirst) this.addEvents(recipient, events);
    if (shared && this.isStateDue(recipient, mayBeLost)) this.addState(recipient, shared);
    else if (shared && !mayBeLost) this.addSnapshot(recipient, shared);
    if (isSnapshotFirst) this.addEvents(recipient, events);
    if (ended) wire.control(session.format, ended);
    session.write();
    if (!shared || !mayBeLost) return;
    wire.begin();
    this.addSnapshot(recipient, shared);
    const message = wire.end()[0] as Uint8Array;
    metrics.bytesOut += message.length;
    lossy.send(message);
  }

  private addEvents(recipient: Recipient, events: Update["events"]): void {
    const { session, player } = recipient;
    // Only a spectator can be behind the log.
    recipient.sentEvent = Math.max(recipient.sentEvent, forgottenSeq(this.room.data.events));
    for (const { logged, message } of events) {
      if (this.isNewsTo(recipient, logged)) {
        // Events are in order, so this player's later ones wait behind the reply.
        if (isReply(logged) && logged.event.seq >= this.gate.firstHeldReply) break;
        this.context.wire.control(session.format, message.as(session.foreign));
        recipient.ownEvent = logged.event.seq;
      }
      recipient.sentEvent = Math.max(recipient.sentEvent, logged.event.seq);
    }
    // No client can confirm an event that is hidden from it, and the log must not wait for that.
    if (player && (!session.acks || player.confirmedEvent >= (recipient.ownEvent ?? 0))) {
      this.room.confirmEvents(player, recipient.sentEvent);
    }
  }

  private isNewsTo(recipient: Recipient, { event, to }: LoggedEvent): boolean {
    return event.seq > recipient.sentEvent && (!to || isInAudience(to, this.room.data, seatOf(recipient)));
  }

  private isStateDue(recipient: Recipient, mayBeLost: boolean): boolean {
    const { session, base, wantsState, resyncedAtMs = -Infinity } = recipient;
    if (!this.frames || session.format === "json") return false;
    if (base === null || (session.lossy && !mayBeLost)) return true;
    return wantsState === true && this.context.clock.elapsed() - resyncedAtMs >= RESYNC_PERIOD_MS;
  }

  private addState(recipient: Recipient, shared: SharedView): void {
    const { wire, clock } = this.context;
    // The state is large, so the welcome goes ahead of it. The client can then collect frames while it waits.
    recipient.session.write();
    wire.begin();
    const state = this.frames!.state;
    if (state) wire.binarySnapshot(this.headerFor(recipient), true, state);
    if (recipient.wantsState) recipient.resyncedAtMs = clock.elapsed();
    recipient.wantsState = false;
    recipient.base = shared.frame;
  }

  private headerFor({ player }: Recipient): SnapshotHeader {
    const { header } = this;
    header.tick = this.room.data.tick;
    const { applied = 0, depth = 0, lost = 0, received = 0, hold } = player?.inputs ?? {};
    header.ack = applied + (hold?.assumed ?? 0);
    header.depth = hold?.lead ?? depth;
    header.lost = lost;
    header.received = hold && received !== header.ack + header.depth ? received : undefined;
    return header;
  }

  private addSnapshot(recipient: Recipient, shared: SharedView): void {
    const { wire, metrics } = this.context;
    const { frames } = this;
    const { session, player, base } = recipient;
    const { lossy } = session;
    const header = this.headerFor(recipient);
    if (player) metrics.sampleInputDepth(header.depth);
    if (session.format === "json") wire.jsonSnapshot(header, shared.json);
    else if (frames) wire.binarySnapshot(header, false, lossy ? frames.recent : frames.newest);
    else if (lossy) {
      const { whole, view } = lossy.next(shared);
      wire.binarySnapshot(header, whole, view);
    } else wire.binarySnapshot(header, base === null, shared.encode(base));
    recipient.base = shared.frame;
  }

  /** No event or reply goes ahead of the snapshot that shows its tick. */
  private eventsAfter(seq: number, shownTick: number): Update["events"] {
    return eventsAfter(this.room.data.events, seq)
      .filter(({ event }) => event.tick <= shownTick)
      .map((logged) => ({ logged, message: new OutgoingEvent(logged) }));
  }

  private roster(): Roster {
    const { phase, phaseEndsAtTick, seats } = this.room.data;
    const roster = Array.from(seats.values(), ({ id, team, name, playerId, driver, role }) => ({
      id,
      team,
      name,
      playerId,
      driver,
      ...(role !== undefined && { role }),
    }));
    return { type: "roster", phase, phaseEndsAtTick, seats: roster };
  }

  private ended(): Outgoing | null {
    const { result } = this.room.data;
    if (!result) return null;
    const { outcome, winner, data } = result;
    return new Outgoing({ type: "ended", outcome, winner, data });
  }
}

function isReply({ event }: LoggedEvent): boolean {
  return event.type === "reply";
}

function seatOf({ player }: Recipient): Seat | null {
  return player?.seat ?? null;
}
