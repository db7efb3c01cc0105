import { MatchfleetError } from "../../protocol/errors.js";
import type { Welcome } from "../../protocol/messages.js";
import { hasCode, isSignedOut, ownRoomPath, type Api } from "../api/api.js";
import { newAbortController } from "../core/abort.js";
import type { Environment } from "../core/environment.js";
import { backoffMs, pause } from "../core/waiting.js";
import { Dialer } from "./dialer.js";
import { BEAT_MS, SilenceTimer, type Link, type LinkEnd, type PlayRecord } from "./link.js";
import {
  gaveUp,
  GIVE_UP_MS,
  isFinal,
  isFinalFor,
  MatchOver,
  SeatFinder,
  SIGNED_OUT_MS,
  SILENCE_MS,
  type Route,
  type SeatSeeker,
} from "./seat-finder.js";

const SILENT_POLL_MS = 500;
/**
 * After this much silence, a hello goes to the standby, to be there when it takes over. On UDP often nothing else
 * shows that a host has died. Each false alarm doubles it, until there has been none for a while.
 */
const STANDBY_AFTER_MS = { lossy: 200, reliable: 500 };
/** For this long after `moving`, silence is taken for the move's pause. */
const MOVE_MS = 5000;
const FALSE_ALARM_MEMORY_MS = 20_000;
/** After this many false alarms, the network's word that a host is gone is ignored. */
const MAX_DOUBTS = 3;
/** After a drop, the standby has this long before the control plane is asked too. */
const STANDBY_HEAD_START_MS = 1000;
/** For this long, a hello that was given up may displace the socket that took its place. */
const OWN_HELLO_MS = 2000;
/** How long to wait for a silent host once the match has a result. */
const ENDED_SILENCE_MS = 5000;
const LEAVE_TIMEOUT_MS = 3000;
/** After two links in a row that lasted less than this, reconnects back off. */
const STEADY_MS = 1000;
/** A host takes up to 10 s to find that a client cannot keep up. */
const STEADY_READING_MS = 15_000;

export type ConnectionStatus = "connected" | "moving" | "reconnecting" | "closed";

export interface ConnectionListener {
  isSpectator?(): boolean;
  entryFor?: SeatSeeker["entryFor"];
  hello(route: Route): Uint8Array<ArrayBuffer>;
  roundTripMs?(): number;
  onWelcome(welcome: Welcome, url: string): void;
  onRecord(record: PlayRecord): void;
  onBeat(): void;
  onStatus(status: ConnectionStatus): void;
  onClosed(error: MatchfleetError | null): void;
}

/** Keeps a player attached to one room, through moves, drops and silence. */
export class Connection {
  status: ConnectionStatus = "reconnecting";
  disconnects = 0;
  bytesReceived = 0;
  /** Silence is allowed for longer in a room whose snapshots are rare. */
  snapshotGapMs = 0;
  isLossy = false;
  /** Once the match has a result, the end of the socket is no fault. */
  matchEnded = false;
  /** `leave` has resolved on the host's word alone, which a crash of that host takes back. */
  isLeaveUnconfirmed = false;

  private link: Link | undefined;
  private resume: Route | null = null;
  private standby: Route | null = null;
  /** Set while a hello waits at the standby, or did. */
  private standbySearch: { readonly controller: AbortController; readonly done: Promise<void> } | undefined;
  private falseAlarms = 0;
  private falseAlarmAt = 0;
  private attachedAt = 0;
  private movingUntil = 0;
  private shortLinks = 0;
  private unsteadySince = 0;
  /** Set while looking for a host, or while asking about a silent one. */
  private search: AbortController | undefined;
  /** The control plane says that the silent host is at a breakpoint. */
  private isHostPaused = false;
  private leaving: Promise<void> | undefined;
  /** A connection that failed for any other reason may have left the seat held. */
  private isSeatGone = false;
  private readonly dialer: Dialer;
  private readonly finder: SeatFinder;
  private readonly silenceTimer: SilenceTimer;

  constructor(
    private readonly environment: Environment,
    private readonly api: Api,
    private readonly roomId: string,
    private readonly listener: ConnectionListener,
  ) {
    this.dialer = new Dialer(environment, () => listener.roundTripMs?.() ?? 0);
    this.silenceTimer = new SilenceTimer(environment.clock, (silentMs) => this.onBeat(silentMs));
    this.finder = new SeatFinder(environment, api, this.dialer, {
      roomId,
      isSpectator: listener.isSpectator?.(),
      entryFor: listener.entryFor,
      hello: (route) => listener.hello(route),
      onBytes: (count) => (this.bytesReceived += count),
      onWelcome: (link, welcome) => this.attach(link, welcome),
    });
  }

  /** Without a route, it starts by asking the control plane. */
  connect(route: Route | null, delayMs = 0): void {
    const signal = this.beginSearch();
    const find = async (): Promise<void> => {
      if (delayMs > 0) await pause(this.environment.clock, delayMs, signal);
      const waiting = this.standbySearch?.done;
      const headStart =
        waiting && Promise.race([waiting, pause(this.environment.clock, STANDBY_HEAD_START_MS, signal)]);
      const error = await this.finder.find(route, signal, headStart);
      if (error && !signal.aborted) this.close(this.matchEnded ? null : error);
    };
    void find();
  }

  send(bytes: Uint8Array<ArrayBuffer>): void {
    this.link?.send(bytes);
  }

  /** Resolves once the seat is given up. The connection is closed by then, even if it rejects. */
  leave(message: Uint8Array<ArrayBuffer>): Promise<void> {
    return (this.leaving ??= this.giveUpSeat(message).catch((error: unknown) => {
      this.leaving = undefined;
      throw error;
    }));
  }

  /** Tells the control plane that the seat is given up. */
  release(): Promise<void> {
    const { api, roomId } = this;
    return this.listener.entryFor?.() ? api.call("DELETE", ownRoomPath(roomId)) : api.giveUpSeat(roomId);
  }

  /**
   * The host is told first, so that the last inputs count. Its closing of the socket proves nothing: the room may
   * have been saved for a move, or be restored, from before the leave. Only the control plane's record outlasts both.
   */
  private async giveUpSeat(message: Uint8Array<ArrayBuffer>): Promise<void> {
    const { link, status } = this;
    this.endSearches();
    this.detach();
    if (link) link.listener = {};
    link?.send(message);
    const end = link && status === "connected" ? await this.awaitEnd(link) : null;
    link?.close();
    this.close(null);
    if (this.listener.isSpectator?.() || this.isSeatGone) return;
    try {
      // Also after the end of the match, since a result frees the seat only once it is recorded.
      await this.release();
    } catch (error) {
      // If the control plane is down or refuses the token, the host's confirmation is enough.
      const isTaken =
        end instanceof MatchfleetError && (isFinal(end) || (end.code === "network" && isSignedOut(error)));
      if (!isTaken && !this.matchEnded) throw error;
      this.isLeaveUnconfirmed = true;
    }
  }

  private awaitEnd(link: Link): Promise<LinkEnd | null> {
    return new Promise((resolve) => {
      const cancel = this.environment.clock.after(LEAVE_TIMEOUT_MS, () => resolve(null));
      link.listener = {
        onEnd: (end) => {
          cancel();
          resolve(end);
        },
      };
    });
  }

  private attach(link: Link, welcome: Welcome): void {
    this.endSearches();
    // A silent socket is given up only now that another has been welcomed.
    if (this.link && !this.expectsMove) this.disconnects++;
    this.link?.close();
    this.link = link;
    this.dialer.noteWelcome(link.url);
    this.attachedAt = this.environment.clock.elapsed();
    link.listener = {
      onBytes: (count) => this.onBytes(count),
      onRecord: (record) => {
        if (record.type === "standby")
          this.noteStandby({ url: record.url ?? link.url, resume: record.resume });
        if (record.type === "moving") this.prepareMove(record.url);
        // A gateway keeps the socket open while the room moves, and the next host says welcome on it.
        else if (record.type === "welcome") this.acceptWelcome(link, record);
        else this.listener.onRecord(record);
      },
      // If it was forged, the host's next datagram ends the search.
      onDoubt: () => this.falseAlarms < MAX_DOUBTS && this.seekStandby(),
      onEnd: (end) => this.onLinkEnd(end),
    };
    this.silenceTimer.start();
    this.acceptWelcome(link, welcome);
    if (this.link === link) this.setStatus("connected");
  }

  private prepareMove(url: string): void {
    this.movingUntil = this.environment.clock.elapsed() + MOVE_MS;
    this.dialer.openSpare(url);
  }

  private get expectsMove(): boolean {
    return this.environment.clock.elapsed() < this.movingUntil;
  }

  private acceptWelcome({ url }: Link, welcome: Welcome): void {
    this.movingUntil = 0;
    this.resume = this.listener.isSpectator?.() ? null : { url, resume: welcome.resume };
    this.noteStandby(null);
    this.listener.onWelcome(welcome, url);
  }

  private noteStandby(standby: Route | null): void {
    this.standby = standby;
    this.silenceTimer.periodMs = standby && this.isLossy ? STANDBY_AFTER_MS.lossy / 4 : BEAT_MS;
  }

  private seekStandby(): void {
    if (!this.standby || this.standbySearch) return;
    const controller = newAbortController();
    this.standbySearch = { controller, done: this.finder.knock(this.standby, controller.signal) };
  }

  private detach(): void {
    this.silenceTimer.stop();
    this.link = undefined;
  }

  private onBytes(count: number): void {
    this.bytesReceived += count;
    this.silenceTimer.heard();
    if (this.standbySearch)
      [this.falseAlarms, this.falseAlarmAt] = [this.falseAlarms + 1, this.environment.clock.elapsed()];
    const wasSearching = this.search !== undefined;
    this.endSearches();
    if (!wasSearching) return;
    this.dialer.discardSpare();
    this.setStatus("connected");
  }

  private onLinkEnd(end: LinkEnd): void {
    const { clock, random } = this.environment;
    this.detach();
    if (!(end instanceof MatchfleetError)) {
      this.connect({ url: end.url, token: end.token });
      return this.setStatus("moving");
    }
    if (this.matchEnded) return this.close(null);
    // A spectator gets no redirect, and asks where the room has gone.
    if (this.listener.isSpectator?.() && end.code === "room_not_found") {
      this.connect(null);
      return this.setStatus("moving");
    }
    this.disconnects++;
    const now = clock.elapsed();
    const isOwnDoing = end.code === "replaced" && now - this.finder.abandonedAt < OWN_HELLO_MS;
    if (isFinal(end) && !isOwnDoing) return this.close(end);
    if (hasCode(end, "network", "host_unreachable", "room_restoring")) this.seekStandby();
    const isShort = now - this.attachedAt < (end.code === "too_slow" ? STEADY_READING_MS : STEADY_MS);
    this.shortLinks = isShort ? this.shortLinks + 1 : 0;
    if (this.shortLinks <= 1) this.unsteadySince = now;
    if (now - this.unsteadySince >= GIVE_UP_MS) return this.close(gaveUp(end));
    this.connect(this.resume, this.shortLinks > 1 ? backoffMs(this.shortLinks - 2, random) : 0);
    this.setStatus("reconnecting");
  }

  private onBeat(silentMs: number): void {
    // No acks either: the host would read them all at once on waking, and take them for a flood.
    if (this.isHostPaused) return this.silenceTimer.heard();
    this.listener.onBeat();
    if (this.environment.clock.elapsed() - this.falseAlarmAt > FALSE_ALARM_MEMORY_MS) this.falseAlarms = 0;
    const standbyAfterMs = STANDBY_AFTER_MS[this.isLossy ? "lossy" : "reliable"] * 2 ** this.falseAlarms;
    const limitMs = Math.max(SILENCE_MS, 1.5 * this.snapshotGapMs);
    // A move is slow when hosts are busy, and one more socket from each player would make it slower.
    const patienceMs = this.expectsMove ? limitMs : Math.max(standbyAfterMs, 3 * this.snapshotGapMs);
    if (silentMs >= Math.min(limitMs, patienceMs)) this.seekStandby();
    if (silentMs >= (this.matchEnded ? ENDED_SILENCE_MS : GIVE_UP_MS)) {
      const error = new MatchfleetError("network", `The host was silent for ${GIVE_UP_MS / 1000} s`);
      if (!this.matchEnded) this.disconnects++;
      this.close(this.matchEnded ? null : error);
    } else if (silentMs >= limitMs && !this.search && !this.matchEnded) {
      const signal = this.beginSearch();
      void this.reportSilence(signal);
      // Only through a gateway has the standby the same address. It may be the gateway that has died.
      if (this.resume && this.standby?.url === this.resume.url) void this.finder.knock(this.resume, signal);
      this.setStatus("reconnecting");
    }
  }

  /**
   * The silent link is given up only when another socket has opened. The control plane may name
   * the same paused host again, and then the old link is the first to work when that host wakes.
   */
  private async reportSilence(signal: AbortSignal): Promise<void> {
    const { clock, random } = this.environment;
    const startedAt = clock.elapsed();
    while (!signal.aborted) {
      const answer = await this.finder.ask(true, signal);
      if (signal.aborted) return;
      this.isHostPaused = hasCode(answer, "room_paused");
      let delayMs = SILENT_POLL_MS * (0.9 + random() / 5);
      if (answer instanceof MatchfleetError) {
        const askedMs = clock.elapsed() - startedAt;
        // Without a token nobody will name another host, so all that is left is to resume on a new socket.
        if (isFinalFor(answer, askedMs) || (isSignedOut(answer) && askedMs >= SIGNED_OUT_MS))
          return this.link?.end(answer);
        if (answer.code === "room_restoring") delayMs /= 2;
        else delayMs += (answer.retryAfterSeconds ?? 0) * 1000;
      } else {
        const switchOver = (): void => {
          if (signal.aborted) return;
          // The control plane's answer may overtake the redirect of a slow move.
          if (!this.expectsMove || answer.url === this.link?.url) this.disconnects++;
          this.link?.close();
          this.detach();
          this.connect({ url: answer.url, token: answer.token });
        };
        const spare = this.dialer.openSpare(answer.url);
        if (spare.state === "open") return switchOver();
        spare.listener = { onOpen: switchOver };
      }
      await pause(clock, delayMs, signal);
    }
  }

  private beginSearch(): AbortSignal {
    this.endSearch();
    this.search = newAbortController();
    return this.search.signal;
  }

  private endSearch(): void {
    this.search?.abort();
    this.search = undefined;
    this.isHostPaused = false;
  }

  private endSearches(): void {
    this.endSearch();
    this.standbySearch?.controller.abort();
    this.standbySearch = undefined;
  }

  close(error: MatchfleetError | null): void {
    if (this.status === "closed") return;
    const isTaken = hasCode(error, "replaced") && !this.listener.entryFor?.();
    this.isSeatGone = isTaken || hasCode(error, "seat_gone", "rejoin_refused", "room_closed", "no_room");
    this.endSearches();
    this.dialer.discardSpare();
    this.link?.close();
    this.detach();
    if (error instanceof MatchOver) this.listener.onRecord(error.ended);
    this.setStatus("closed");
    this.listener.onClosed(error instanceof MatchOver ? null : error);
  }

  private setStatus(status: ConnectionStatus): void {
    if (this.status === status) return;
    this.status = status;
    this.listener.onStatus(status);
  }
}
