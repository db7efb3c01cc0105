import { malformed } from "../../protocol/codec/bits.js";
import {
  InputCodec,
  PlayerMessageWriter,
  ViewDecoder,
  type BinarySnapshot,
  type Frame,
} from "../../protocol/codec/index.js";
import type { CommandArgs } from "../../protocol/context.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { ValuesOf, ViewOf } from "../../protocol/fields.js";
import type { FrameFollower, Game as WholeGame, GameContract, ReplyOf } from "../../protocol/game.js";
import {
  IDLE_SNAPSHOT_MS,
  NO_SEAT,
  type Ended,
  type GameEvent,
  type Reply,
  type Roster,
  type Welcome,
} from "../../protocol/messages.js";
import type { Api } from "../api/api.js";
import type { Feed } from "../api/feed.js";
import type { Latencies } from "../api/latencies.js";
import type { SavedSession } from "../api/saved-session.js";
import { Connection, type ConnectionStatus } from "../connection/connection.js";
import type { PlayRecord } from "../connection/link.js";
import type { Route } from "../connection/seat-finder.js";
import { Emitter } from "../core/emitter.js";
import type { Environment } from "../core/environment.js";
import { Calls } from "./calls.js";
import { EventCursor } from "./event-cursor.js";
import { InputSender } from "./input-sender.js";
import type { LossyLink } from "./lossy-link.js";
import { MoveTimer } from "./move-timer.js";
import type { CommandsOf, Room, RoomEvent, RoomEvents, RoomStats, StateOf } from "./room.js";
import { SmoothView } from "./smooth-view.js";

export interface RoomSetup<Game extends GameContract> {
  readonly environment: Environment;
  readonly api: Api;
  readonly feed: Feed;
  readonly latencies: Latencies;
  readonly session: SavedSession;
  readonly game: Game;
  readonly viewVersion: string;
  readonly quietSnapshots?: boolean;
  /** Asked at each welcome: a new link if the socket to `url` is lossy. */
  readonly lossyLinkTo?: (url: string) => LossyLink | undefined;
  readonly notePass?: (url: string, pass: string) => void;
}

/** Turns what a connection hears into a room's state and events. */
export class ClientRoom<Game extends GameContract> implements Room<Game> {
  hostId = "";
  seat = 0;
  team = 0;
  tick = 0;
  roster: Roster = { type: "roster", phase: "waiting", phaseEndsAtTick: null, seats: [] };
  result: Ended | null = null;
  state = undefined as StateOf<Game>;
  /** It is found by its id, and not as the player's one seat. A room that can sleep says so in its welcome. */
  isFoundById = false;
  canSleep = false;
  /** Set as soon as `leave` is called. */
  leaving: Promise<void> | undefined;

  private readonly connection: Connection;
  private readonly emitter: Emitter<RoomEvents<Game>>;
  private readonly messages: PlayerMessageWriter;
  private readonly inputs: InputSender;
  private readonly calls: Calls;
  private readonly smooth: SmoothView;
  private readonly cursor: EventCursor;
  private readonly moveTimer = new MoveTimer((move) => this.emitter.emit("moved", move));
  private lossy: LossyLink | undefined;
  private follower: FrameFollower<BinarySnapshot> | undefined;
  /** The present follower last. An earlier one's state is on show until that one has its own. */
  private readonly followers: FrameFollower<BinarySnapshot>[] = [];
  /** The control plane has asked whether this room can be heard. An answer keeps it from being restored. */
  private isProbed = false;
  private stopListening: (() => void) | undefined;
  private readonly viewDecoder: ViewDecoder<Game["view"]>;
  private frame: Frame;
  private nextFrame: Frame;
  private currentView: ViewOf<Game["view"]> | undefined;
  private hasBase = false;
  private isTurnBased = false;
  /** Set if the host leaves out snapshots that say nothing: the steps from one to the next otherwise. */
  private quietSteps: number | undefined;
  private resume: { url: string; resume: string } | undefined;
  private moves = 0;
  private rewinds = 0;
  private resyncs = 0;
  private desyncs = 0;
  private joining: { resolve(): void; reject(error: MatchfleetError): void } | undefined;

  constructor(
    private readonly setup: RoomSetup<Game>,
    readonly id: string,
    public isSpectator = false,
  ) {
    const { environment, api, session, game, viewVersion } = setup;
    const inputCodec = new InputCodec(game.input);
    this.viewDecoder = new ViewDecoder<Game["view"]>(game.view);
    this.frame = this.viewDecoder.createFrame();
    this.nextFrame = this.viewDecoder.createFrame();
    const saved = !isSpectator && session.room?.roomId === id ? session.room.cursor : undefined;
    this.cursor = new EventCursor(environment.clock, saved, (event) =>
      this.connection.send(this.messages.ack(event)),
    );
    this.emitter = new Emitter(environment.reportError);
    this.messages = new PlayerMessageWriter(inputCodec);
    this.inputs = new InputSender(environment.clock, inputCodec, {
      send: (firstSeq, inputs, moments) => {
        const message = inputs.length > 0 ? this.messages.inputs(firstSeq, inputs, moments) : undefined;
        this.cursor.onInputsSent();
        if (this.lossy) this.lossy.send(message);
        else if (message) this.connection.send(message);
      },
      onInput: (input) => this.smooth.onInput(input),
      moment: () => this.smooth.moment,
    });
    this.smooth = new SmoothView(environment, game, this, this.inputs);
    this.calls = new Calls(environment.clock, (seq, body) =>
      this.connection.send(this.messages.command(seq, body)),
    );
    this.connection = new Connection(environment, api, id, {
      isSpectator: () => this.isSpectator,
      entryFor: () => (this.isFoundById ? { viewVersion } : undefined),
      hello: ({ token, resume }) => {
        const { inputs, messages } = this;
        const cursor = this.cursor.received;
        return messages.hello({
          type: "hello",
          token,
          resume,
          viewVersion,
          acks: true,
          cursor,
          lastSeq: inputs.lastUnconfirmedSeq,
          tick: this.tick,
          holds: true,
          quiet: setup.quietSnapshots,
        });
      },
      roundTripMs: () => this.inputs.roundTripMs,
      onWelcome: (welcome, url) => this.onWelcome(welcome, url),
      onRecord: (record) => this.onRecord(record),
      onBeat: () => this.cursor.ackIfDue(),
      onStatus: (status) => this.onStatus(status),
      onClosed: (error) => this.onClosed(error),
    });
  }

  get view(): ViewOf<Game["view"]> {
    return (this.currentView ??= this.viewDecoder.toView(this.frame));
  }

  get status(): ConnectionStatus {
    return this.connection.status;
  }

  get isOver(): boolean {
    return this.leaving !== undefined || this.result !== null || this.status === "closed";
  }

  get stats(): RoomStats {
    const { moves, rewinds, resyncs, desyncs, inputs } = this;
    const { disconnects, bytesReceived } = this.connection;
    return {
      moves,
      disconnects,
      rewinds,
      resyncs,
      desyncs,
      bytesReceived,
      inputsSent: inputs.sent,
      inputsPending: inputs.pending,
      inputsLost: inputs.lost,
      roundTripMs: inputs.roundTripMs,
      queueDepth: inputs.depth,
      corrections: this.smooth.corrections,
    };
  }

  /** Resolves after the first snapshot. */
  join(route: Route | null): Promise<void> {
    return new Promise((resolve, reject) => {
      this.joining = { resolve, reject };
      this.connection.connect(route);
    });
  }

  smoothView(): ViewOf<Game["view"]> {
    return this.smooth.draw() as ViewOf<Game["view"]>;
  }

  call<Name extends keyof CommandsOf<Game> & string>(
    name: Name,
    ...[args]: CommandArgs<CommandsOf<Game>[Name]>
  ): Promise<ReplyOf<Game, Name>> {
    return this.calls.call(name, args) as Promise<ReplyOf<Game, Name>>;
  }

  batchInputs(count: number): void {
    this.inputs.setBatch(count);
  }

  setInput(input: Partial<ValuesOf<Game["input"]>>): void {
    this.inputs.set(input);
  }

  on<Name extends keyof RoomEvents<Game>>(
    name: Name,
    listener: (value: RoomEvents<Game>[Name]) => void,
  ): () => void {
    return this.emitter.on(name, listener);
  }

  disconnect(): void {
    if (!this.leaving) this.connection.close(null);
  }

  leave(): Promise<void> {
    // Such a room is kept, and a page that leaves each match as it ends must not resign from it.
    if (this.canSleep && this.result?.outcome === "failed") return Promise.resolve(this.disconnect());
    this.inputs.stop();
    return (this.leaving = this.connection.leave(this.messages.leave()));
  }

  /** Tells the control plane of a leave that only the host has confirmed. */
  async confirmLeave(): Promise<void> {
    if (!this.connection.isLeaveUnconfirmed) return;
    await this.connection.release();
    this.connection.isLeaveUnconfirmed = false;
  }

  private onWelcome(welcome: Welcome, url: string): void {
    const from = this.hostId;
    ({ hostId: this.hostId, seat: this.seat, team: this.team } = welcome);
    // `dev --replay` answers every way in with a spectator's welcome.
    this.isSpectator ||= welcome.seat === NO_SEAT;
    const { rewound } = welcome;
    this.isTurnBased = welcome.turns === true;
    this.quietSteps = welcome.quietSteps;
    this.canSleep = welcome.canSleep === true;
    this.isFoundById ||= this.canSleep;
    // A restore also undoes a result that was never stored.
    if (rewound) [this.result, this.connection.matchEnded] = [null, false];
    this.cursor.onWelcome(welcome);
    this.resume = { url, resume: welcome.resume };
    this.hasBase = false;
    this.allowSnapshotGap(2);
    this.save();
    this.lossy = this.setup.lossyLinkTo?.(url);
    this.inputs.isRedundant = this.connection.isLossy = this.lossy !== undefined;
    this.inputs.onWelcome(welcome);
    if (this.isTurnBased) this.inputs.stop();
    else if (this.status === "connected" && !this.isSpectator) this.inputs.start();
    this.calls.onWelcome(welcome);
    this.follower = this.followFrames();
    if (this.follower) this.followers.push(this.follower);
    if (!this.isSpectator) {
      this.stopListening ??= this.setup.feed.listen((message) => {
        if (message.type === "probe" && message.roomId === this.id) this.isProbed = true;
      });
    }
    if (from === "") return;
    if (rewound) this.rewinds++;
    else if (from !== welcome.hostId) {
      this.moves++;
      this.moveTimer.begin(from, welcome.hostId, welcome.tick);
    }
  }

  private followFrames(): FrameFollower<BinarySnapshot> | undefined {
    const { game, environment } = this.setup;
    return game.frames?.follow(game as GameContract as WholeGame, {
      needsState: () => {
        this.resyncs++;
        this.connection.send(this.messages.resync());
      },
      desynced: (error) => {
        this.desyncs++;
        environment.reportError(error);
      },
    });
  }

  private showState(state: unknown, followersKept: number): void {
    this.state = state as StateOf<Game>;
    while (this.followers.length > followersKept) this.followers.shift()!.release();
  }

  private onRecord(record: PlayRecord): void {
    switch (record.type) {
      case "snapshot":
        return this.onSnapshot(record);
      case "event":
      case "reply":
        return this.onEvent(record);
      case "roster":
        this.roster = record;
        return this.emitter.emit("roster", record);
      case "standby":
        return record.url && record.udp ? this.setup.notePass?.(record.url, record.udp) : undefined;
      case "notice":
        return this.emitter.emit("notice", record);
      case "ended":
        // A host says it again to a player who arrives after a move.
        if (this.result) return;
        this.result = record;
        this.connection.matchEnded = true;
        this.forget();
        return this.emitter.emit("ended", record);
      default:
        // A newer host may send types that this build does not know.
        return;
    }
  }

  private onSnapshot(record: BinarySnapshot): void {
    const snapshot = this.follower ? this.follower.take(record) : record;
    if (this.follower?.state !== undefined) this.showState(this.follower.state, 1);
    const frame = snapshot && this.decode(record);
    if (!snapshot || !frame) return;
    this.nextFrame = this.frame;
    this.frame = frame;
    // A turn-based room repeats its snapshot only to show that it is alive.
    const isRepeat = this.isTurnBased && this.hasBase && snapshot.tick === this.tick;
    if (!isRepeat) this.currentView = undefined;
    if (this.hasBase && !this.isTurnBased)
      this.allowSnapshotGap(Math.max(2, this.quietSteps ?? snapshot.tick - this.tick));
    this.hasBase = true;
    this.tick = snapshot.tick;
    this.inputs.onSnapshot(snapshot);
    // A player confirms snapshots with each input.
    if (this.isSpectator || this.isTurnBased) this.lossy?.send();
    if (!isRepeat) this.smooth.onSnapshot(this.quietSteps);
    this.calls.onSnapshot(this.tick);
    // Only a snapshot that follows the probe answers it: the host may have died a moment before.
    if (this.isProbed) this.setup.feed.send({ type: "heard", roomId: this.id });
    this.isProbed = false;
    this.cursor.ackIfDue();

    const { clock } = this.setup.environment;
    if (this.joining) {
      this.joining.resolve();
      this.joining = undefined;
      // The caller can add listeners only once the promise has settled; until then, events wait.
      clock.after(0, () => this.emitter.release());
    }
    this.moveTimer.onSnapshot(this.isTurnBased ? Infinity : this.tick, clock.elapsed());
    if (!isRepeat) this.emitter.emit("snapshot", undefined);
  }

  private decode({ whole, view }: BinarySnapshot): Frame | null {
    if (this.follower) {
      this.follower.capture(this.nextFrame);
      return this.nextFrame;
    }
    if (this.lossy) return this.lossy.decode(this.viewDecoder, view);
    if (!whole && !this.hasBase) throw malformed("a delta came before any whole snapshot");
    return this.viewDecoder.decode(view, whole ? undefined : this.frame, this.nextFrame);
  }

  private onEvent(record: GameEvent | Reply): void {
    const { seq, tick } = record;
    if (!this.cursor.advance(seq)) return;
    this.emitter.inTurn(() => {
      this.cursor.delivered = seq;
      this.save();
    });
    if (record.type === "reply") this.calls.onReply(record);
    else this.emitter.emit("event", { name: record.name, data: record.data, seq, tick } as RoomEvent<Game>);
  }

  private onStatus(status: ConnectionStatus): void {
    if (status === "connected" && !this.isSpectator && !this.isTurnBased) this.inputs.start();
    // A client that draws goes on through a move, so that the player's own motion does not show it.
    else if (status !== "moving" || !this.smooth.isDrawn) this.inputs.stop();
    if (!this.joining) this.emitter.emit("status", status);
  }

  private onClosed(error: MatchfleetError | null): void {
    if (error) this.inputs.discardPending();
    this.calls.close();
    // The connection that replaced this one may share the storage.
    if (error?.code !== "replaced") this.forget();
    const outcome = this.result ? `, with the outcome "${this.result.outcome}"` : "";
    this.joining?.reject(
      error ?? new MatchfleetError("room_closed", `The room closed before play began${outcome}`),
    );
    this.moveTimer.finish();
    this.stopListening?.();
    this.emitter.emit("closed", error);
    // Without `dispose`, the last state stays there to be read.
    if ("dispose" in this.setup.game) this.emitter.inTurn(() => this.showState(undefined, 0));
  }

  private allowSnapshotGap(steps: number): void {
    const gapMs = (1000 * steps) / this.setup.game.tickRate;
    this.connection.snapshotGapMs = Math.max(gapMs, this.isTurnBased ? IDLE_SNAPSHOT_MS : 0);
  }

  /** A spectator leaves the saved room alone: the player may also have a seat in the room they watch. */
  private forget(): void {
    if (!this.isSpectator) this.setup.session.forgetRoom(this.id);
  }

  private save(): void {
    const { received, delivered } = this.cursor;
    if (this.isSpectator || !this.resume || !received || this.result || this.status === "closed") return;
    this.setup.session.saveRoom({
      roomId: this.id,
      ...this.resume,
      ...(this.canSleep && { canSleep: true }),
      cursor: { ...received, event: delivered },
    });
  }
}
