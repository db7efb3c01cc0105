import type { ChangesOf, InputSchema, StateWith, ValuesOf, ViewOf, ViewSchema } from "./fields.js";

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

export type Phase = "waiting" | "countdown" | "playing" | "finished";
export type Driver = "player" | "bot" | "nobody";

export interface Seat {
  /** A small whole number, unique in the room and never reused. */
  readonly id: number;
  readonly team: number;
  readonly name: string;
  /** Null for a seat that belongs to no player. */
  readonly playerId: string | null;
  readonly driver: Driver;
}

export interface RoomInfo {
  readonly id: string;
  readonly playlist: string;
  readonly mode: string;
  /** What its tickets have in common, such as a map. Players choose these, so check them. */
  readonly attributes: Readonly<Record<string, string>>;
  readonly teams: number;
  readonly teamSize: number;
}

/** How a game ends its match. */
export interface Verdict {
  /** The winning team; null or absent for a draw. */
  readonly winner?: number | null;
  readonly data?: Json;
}

export type EventMap = Record<string, Json>;

/** Who gets an event: these teams and these seats, and nobody else. */
export interface Audience {
  readonly teams?: readonly number[];
  readonly seats?: readonly number[];
}

/** By collection: whether the entity with this id reaches `viewer`. One with no rule reaches everyone. */
export type Visibility<State, View, Viewer> = {
  // A method's type, so that any game fits the plain `Game`.
  readonly [Name in keyof View]?: { rule(state: State, id: number, viewer: Viewer): boolean }["rule"];
};

export interface PredictContext {
  readonly seat: number;
  /** Seconds per step. */
  readonly dt: number;
}

/** Given to every hook. Valid only during the call. */
export interface RoomContext<Events extends EventMap = EventMap> {
  readonly room: RoomInfo;
  readonly phase: Phase;
  readonly tick: number;
  /** Seconds per step. */
  readonly dt: number;
  readonly seats: ReadonlyMap<number, Seat>;
  /** From 0 up to 1, from a generator that moves with the room. */
  readonly random: () => number;
  /** To everyone, unless `to` is given. */
  readonly emit: <Name extends keyof Events & string>(name: Name, data: Events[Name], to?: Audience) => void;
  readonly end: (verdict?: Verdict) => void;
  /** Starts one of the game's `jobs` and returns its key. The outcome arrives at `onJob`. */
  readonly startJob: (name: string, args: Json) => string;
}

export type Job = (args: never, run: { key: string; signal: AbortSignal }) => Promise<Json | void>;

export type JobOutcome = { readonly key: string; readonly name: string; readonly args: Json } & (
  { readonly ok: true; readonly value: Json } | { readonly ok: false; readonly error: string }
);

/** Reusable lifecycle hooks with plain state of their own, which moves with the room. */
export interface RoomModule<State = unknown, Own = unknown, Events extends EventMap = EventMap> {
  readonly name: string;
  create?(context: RoomContext<Events>): Own;
  onJoin?(own: Own, state: State, seat: Seat, context: RoomContext<Events>): void;
  onLeave?(own: Own, state: State, seat: Seat, context: RoomContext<Events>): void;
  /** Return false to refuse a dropped player's return. */
  allowRejoin?(own: Own, state: State, seat: Seat, context: RoomContext<Events>): boolean;
  onPhase?(own: Own, state: State, phase: Phase, context: RoomContext<Events>): void;
  afterStep?(own: Own, state: State, context: RoomContext<Events>): void;
}

export interface FrameOptions {
  /** Raise it whenever the rules change, since clients run them too. It is part of the view version. */
  readonly rulesVersion: number;
  /** How many packets carry each frame on a lossy path. By default 6. */
  readonly repeat?: number;
  /** Steps from one hash of the state to the next. By default 30. */
  readonly hashEvery?: number;
}

export interface FrameMode extends Required<FrameOptions> {
  /** For the SDK. The game brings this code along, so that other games' pages do not carry it. */
  follow<Snapshot extends FrameSnapshot>(game: Game, listener: FrameListener): FrameFollower<Snapshot>;
}

export interface FrameSnapshot {
  readonly tick: number;
  /** Whether `view` holds the exact state. Otherwise it holds frames. */
  readonly whole: boolean;
  readonly view: Uint8Array;
}

export interface FrameListener {
  /** Called when frames are missing, and not again until a state has arrived. */
  needsState(): void;
  /** The client's state is no longer the host's: a hash differs, or a hook threw. */
  desynced(error: unknown): void;
}

/** A client's copy of the game's state, stepped by the frames of one connection. */
export interface FrameFollower<Snapshot> {
  readonly state: unknown;
  /** Returns the snapshot that `state` has now reached, or null if none is new. Throws `malformed_message`. */
  take(snapshot: Snapshot): Snapshot | null;
}

/** The part of a game that a client needs. */
export interface GameContract<
  Input extends InputSchema = InputSchema,
  View extends ViewSchema = ViewSchema,
  Events extends EventMap = EventMap,
> {
  readonly name: string;
  /** Steps per second. */
  readonly tickRate: number;
  readonly input: Input;
  readonly view: View;
  /** Types only: `events: {} as { hit: { seat: number } }`. */
  readonly events?: Events;
  /** From `frameMode`, for a deterministic game. Its clients need the whole game, not only this part. */
  readonly frames?: FrameMode;
  /** Runs in the client: what one step with this input does to the player's own entities. It must be pure. */
  predict?(
    view: ViewOf<NoInfer<View>>,
    input: Readonly<ValuesOf<NoInfer<Input>>>,
    context: PredictContext,
  ): ChangesOf<NoInfer<View>>;
}

export interface Game<
  State = unknown,
  Input extends InputSchema = InputSchema,
  View extends ViewSchema = ViewSchema,
  Events extends EventMap = EventMap,
> extends GameContract<Input, View, Events> {
  /** Raise it when a state saved by the last build no longer fits this one. */
  readonly stateVersion: number;
  /** What a seat does when no input has arrived: repeat held controls for a while (the default), or nothing. */
  readonly missingInput?: "repeat" | "neutral";
  /** False for a game whose state cannot be saved: its rooms finish where they are. */
  readonly movable?: boolean;
  readonly visibleToTeam?: Visibility<NoInfer<State>, NoInfer<View>, number>;
  /** Costs an encoding for each player, where `visibleToTeam` costs one for each team. */
  readonly visibleToSeat?: Visibility<NoInfer<State>, NoInfer<View>, Seat>;
  readonly jobs?: Readonly<Record<string, Job>>;
  readonly modules?: readonly RoomModule<NoInfer<State>, unknown, NoInfer<Events>>[];

  create(room: RoomInfo, context: RoomContext<NoInfer<Events>>): State | Promise<State>;
  addSeat(state: NoInfer<State>, seat: Seat, context: RoomContext<NoInfer<Events>>): void;
  removeSeat(state: NoInfer<State>, seat: Seat, context: RoomContext<NoInfer<Events>>): void;
  /** `inputs` has one entry per seat id. Its objects are reused, so copy what you keep. */
  step(
    state: NoInfer<State>,
    inputs: ReadonlyMap<number, Readonly<ValuesOf<Input>>>,
    context: RoomContext<NoInfer<Events>>,
  ): void;
  bot?(state: NoInfer<State>, seat: Seat, context: RoomContext<NoInfer<Events>>): ValuesOf<Input>;
  onJob?(state: NoInfer<State>, outcome: JobOutcome, context: RoomContext<NoInfer<Events>>): void;
  /** With `load`, for state that is not plain data. */
  save?(state: NoInfer<State>): unknown;
  load?(saved: unknown): NoInfer<State>;
  /** Converts what a lower `stateVersion` saved. Return undefined to leave the room where it is. */
  upgrade?(saved: unknown, fromVersion: number): unknown;
  /** The same for what a higher `stateVersion` saved, which this build meets in a rollback. */
  downgrade?(saved: unknown, fromVersion: number): unknown;
}

export function defineGame<
  Input extends InputSchema,
  View extends ViewSchema,
  State extends StateWith<View>,
  Events extends EventMap = EventMap,
>(game: Game<State, Input, View, Events>): Game<State, Input, View, Events> {
  return game;
}
