import type { Frame } from "../../protocol/codec/index.js";
import type { Seat } from "../../protocol/game.js";
import type { ControlMessage, Ended, Roster, SnapshotHeader } from "../../protocol/messages.js";
import type { HostContext } from "../core/context.js";
import { Outgoing } from "../core/wire.js";
import { FrameFeed } from "../replication/frame-feed.js";
import { Sight } from "../replication/sight.js";
import { entityFilterFor, isInAudience, sightKeyOf } from "../replication/visibility.js";
import { eventsAfter, forgottenSeq, type LoggedEvent } from "../rooms/event-log.js";
import type { Player } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import type { Session } from "../sessions/session.js";

/** A client that keeps asking for the exact state gets it no more often than this. */
const RESYNC_PERIOD_MS = 1000;
/** It takes a line of 1.7 Mbit/s to carry this in the time that the SDK waits for a welcome. */
const LARGE_WELCOME_BYTES = 1024 * 1024;

/** A session, with what it has been sent. */
interface Recipient {
  readonly session: Session;
  readonly player: Player | null;
  /** The view in the last snapshot. On a reliable connection the client is known to have it. */
  base: Frame | null;
  /** Events up to this one have been sent, or were not for this recipient. */
  sentEvent: number;
  /** The last event that was for this recipient. */
  ownEvent?: number;
  /** In frame mode: the client has asked for the exact state, and when it last got one by asking. */
  wantsState?: boolean;
  resyncedAtMs?: number;
}

export interface Viewer extends Recipient {
  readonly player: Player;
}

export interface Spectator extends Recipient {
  readonly player: null;
}

/** What one round has for everyone, apart from the view. */
interface Bulletin {
  readonly messages: readonly Outgoing[];
  /** May begin with some that a recipient has, and hold some that are not for it. */
  readonly events: readonly { readonly logged: LoggedEvent; readonly message: Outgoing }[];
  readonly ended: Outgoing | null;
}

/** Tells a room's viewers what has happened: one delta for all who see the same, one write for each. */
export class Broadcaster {
  readonly viewers = new Map<string, Viewer>();
  readonly spectators = new Set<Spectator>();
  private readonly sights = new Map<number, Sight>();
  private readonly frames: FrameFeed | null;
  private round = 0;
  private rosterChanged = false;
  private reportedOverfull = false;
  private reportedLargeWelcome = false;
  private endAnnounced: boolean;
  private readonly header = { tick: 0, ack: 0, depth: 0, lost: 0 };

  constructor(
    private readonly context: HostContext,
    private readonly room: Room,
  ) {
    this.endAnnounced = room.data.result !== null;
    this.frames = room.journal && new FrameFeed(room, room.journal, context.build.game.frames!.repeat);
  }

  noteChange(): void {
    this.rosterChanged = true;
  }

  /** Sends a newcomer the welcome, the roster, missed events and a whole snapshot. */
  add(recipient: Viewer | Spectator, welcome: ControlMessage): void {
    if (recipient.player) this.viewers.set(recipient.player.id, recipient);
    else this.spectators.add(recipient);
    // Of its own, since the others' next delta rests on the frame that the shared sight holds.
    const sight = this.createSight(seatOf(recipient));
    const isCaptured = sight.capture(this.room);
    const bulletin = {
      messages: [new Outgoing(welcome), new Outgoing(this.roster())],
      events: this.eventsAfter(recipient.sentEvent),
      ended: this.endAnnounced ? this.ended() : null,
    };
    const { metrics } = this.context;
    const bytesBefore = metrics.bytesOut;
    this.write(recipient, bulletin, isCaptured ? sight : null);
    this.reportLargeWelcome(metrics.bytesOut - bytesBefore);
  }

  /** Sends whatever is new, with a snapshot if asked. */
  flush(withSnapshot: boolean): void {
    const { room } = this;
    const recipients: Recipient[] = [...this.viewers.values(), ...this.spectators];
    const isCaptured = withSnapshot && this.captureFor(recipients);
    if (withSnapshot) this.frames?.advance();
    const messages = room.news.notices.splice(0).map((notice) => new Outgoing(notice));
    if (this.rosterChanged) messages.push(new Outgoing(this.roster()));
    this.rosterChanged = false;
    const ended = this.endAnnounced ? null : this.ended();
    if (ended) this.endAnnounced = true;

    let oldestSent = room.data.events.lastSeq;
    for (const { sentEvent } of recipients) oldestSent = Math.min(oldestSent, sentEvent);
    const bulletin = { messages, events: this.eventsAfter(oldestSent), ended };
    const forgotten = forgottenSeq(room.data.events);
    let laggards: Session[] | undefined;
    for (const recipient of recipients) {
      const { session, player, sentEvent } = recipient;
      // The log does not wait for spectators, so a gap in their events is no fault of theirs.
      if ((player && sentEvent < forgotten) || session.isOverfull) (laggards ??= []).push(session);
      else this.write(recipient, bulletin, isCaptured ? this.sightOf(recipient) : null);
    }
    // Last, because closing a session changes the room. A reconnect's welcome shows any gap in events.
    for (const session of laggards ?? []) this.refuseAsSlow(session);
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
      const { logger, settings } = this.context;
      const fields = {
        roomId: this.room.data.spec.id,
        maxUnconfirmedBytes: settings.sockets.maxUnconfirmedBytes,
      };
      logger.warn(fields, "a client is too slow for its room: it passed sockets.maxUnconfirmedBytes");
      this.reportedOverfull = true;
    }
    session.refuseAsSlow();
  }

  /** Captures each sight that somebody has, and drops the others. False if the room has failed. */
  private captureFor(recipients: readonly Recipient[]): boolean {
    const round = ++this.round;
    for (const recipient of recipients) {
      const sight = this.sightOf(recipient);
      if (sight.round === round) continue;
      sight.round = round;
      if (!sight.capture(this.room)) return false;
    }
    for (const [key, sight] of this.sights) if (sight.round !== round) this.sights.delete(key);
    return true;
  }

  private sightOf(recipient: Recipient): Sight {
    const seat = seatOf(recipient);
    const key = sightKeyOf(this.context.build.game, seat);
    let sight = this.sights.get(key);
    if (!sight) this.sights.set(key, (sight = this.createSight(seat)));
    return sight;
  }

  private createSight(seat: Seat | null): Sight {
    const { game, view } = this.context.build;
    return new Sight(view, entityFilterFor(game, this.room.data, seat));
  }

  private write(recipient: Recipient, { messages, events, ended }: Bulletin, sight: Sight | null): void {
    const { wire, metrics } = this.context;
    const { session } = recipient;
    const { lossy } = session;
    // The first snapshot and the one that shows the result must arrive.
    const mayBeLost = lossy !== undefined && recipient.base !== null && !ended;
    wire.begin();
    for (const message of messages) wire.control(session.format, message);
    this.addEvents(recipient, events);
    if (sight && this.isStateDue(recipient, mayBeLost)) this.addState(recipient, sight);
    else if (sight && !mayBeLost) this.addSnapshot(recipient, sight);
    if (ended) wire.control(session.format, ended);
    session.write();
    if (!sight || !mayBeLost) return;
    wire.begin();
    this.addSnapshot(recipient, sight);
    const message = wire.end()[0] as Uint8Array;
    metrics.bytesOut += message.length;
    lossy.send(message);
  }

  private addEvents(recipient: Recipient, events: Bulletin["events"]): void {
    const { session, player } = recipient;
    const { data } = this.room;
    for (const { logged, message } of events) {
      if (logged.event.seq <= recipient.sentEvent) continue;
      if (logged.to && !isInAudience(logged.to, data, seatOf(recipient))) continue;
      this.context.wire.control(session.format, message);
      recipient.ownEvent = logged.event.seq;
    }
    recipient.sentEvent = data.events.lastSeq;
    // No client can confirm an event that is hidden from it, and the log must not wait for that.
    if (player && (!session.acks || player.confirmedEvent >= (recipient.ownEvent ?? 0))) {
      this.room.confirmEvents(player, recipient.sentEvent);
    }
  }

  private isStateDue(recipient: Recipient, mayBeLost: boolean): boolean {
    const { session, base, wantsState, resyncedAtMs = -Infinity } = recipient;
    if (!this.frames || session.format === "json") return false;
    if (base === null || (session.lossy && !mayBeLost)) return true;
    return wantsState === true && this.context.clock.elapsed() - resyncedAtMs >= RESYNC_PERIOD_MS;
  }

  private addState(recipient: Recipient, sight: Sight): void {
    const { wire, clock } = this.context;
    // In a message of its own, so that a newcomer has its welcome, and keeps frames, while this travels.
    recipient.session.write();
    wire.begin();
    const state = this.frames!.state;
    if (state) wire.binarySnapshot(this.headerFor(recipient), true, state);
    if (recipient.wantsState) recipient.resyncedAtMs = clock.elapsed();
    recipient.wantsState = false;
    recipient.base = sight.frame;
  }

  private headerFor({ player }: Recipient): SnapshotHeader {
    const { header } = this;
    header.tick = this.room.data.tick;
    header.ack = player?.inputs.applied ?? 0;
    header.depth = player?.inputs.depth ?? 0;
    header.lost = player?.inputs.lost ?? 0;
    return header;
  }

  private addSnapshot(recipient: Recipient, sight: Sight): void {
    const { wire, metrics } = this.context;
    const { frames } = this;
    const { session, player, base } = recipient;
    const { lossy } = session;
    const header = this.headerFor(recipient);
    if (player) metrics.sampleInputDepth(header.depth);
    if (session.format === "json") wire.jsonSnapshot(header, sight.json);
    else if (frames) wire.binarySnapshot(header, false, lossy ? frames.recent : frames.newest);
    else if (lossy) {
      const { whole, view } = lossy.next(sight);
      wire.binarySnapshot(header, whole, view);
    } else wire.binarySnapshot(header, base === null, sight.encode(base));
    recipient.base = sight.frame;
  }

  private eventsAfter(seq: number): Bulletin["events"] {
    return eventsAfter(this.room.data.events, seq).map((logged) => ({
      logged,
      message: new Outgoing(logged.event),
    }));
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

function seatOf({ player }: Recipient): Seat | null {
  return player?.seat ?? null;
}
