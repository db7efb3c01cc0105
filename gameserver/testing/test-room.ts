import { readJsonInput } from "../../protocol/codec/index.js";
import type { InputSchema, ValuesOf, ViewOf, ViewSchema } from "../../protocol/fields.js";
import { writeFrames } from "../../protocol/frames/records.js";
import type {
  Audience,
  EventMap,
  FrameFollower,
  FrameSnapshot,
  Game,
  Phase,
  Seat,
} from "../../protocol/game.js";
import type { Ended } from "../../protocol/messages.js";
import { RoomRules } from "../../runtime/room-rules.js";
import { withDefaults } from "../../runtime/settings.js";
import { HostSettings, roomLimitsOf } from "../core/settings.js";
import { runJob } from "../hosting/job-runner.js";
import { entityFilterFor } from "../replication/views.js";
import { readCheckpoint } from "../rooms/checkpoint.js";
import { eventsAfter } from "../rooms/event-log.js";
import { buildGame, type GameBuild } from "../rooms/game-build.js";
import type { ReadonlyPlayer } from "../rooms/room-data.js";
import { Room } from "../rooms/room.js";

export interface TestRoomOptions {
  /** The players that the room expects, dealt to the teams in turn. Other seats go to bots, if the game has any. */
  readonly players: readonly string[];
  /** By default 2. */
  readonly teams?: number;
  /** By default just enough for the players. */
  readonly teamSize?: number;
  readonly mode?: string;
  readonly seed?: number;
  /** As in a playlist, except that there is no countdown by default. */
  readonly rules?: Partial<RoomRules>;
}

type EventOf<Events> = {
  [Name in keyof Events]: { tick: number; name: Name; data: Events[Name]; to?: Audience };
}[keyof Events];

/** The room that a host runs, with no sockets and no clock. Whatever the game throws is thrown on. */
export interface TestRoom<State, Input, View, Events> {
  readonly state: State;
  readonly tick: number;
  readonly phase: Phase;
  readonly seats: ReadonlyMap<number, Seat>;
  /** Every event so far, with `to` if it was not for everyone. */
  readonly events: readonly EventOf<Events>[];
  readonly result: Omit<Ended, "type"> | null;
  /** What a host would log about the game's mistakes. Each also goes to `console.warn`. */
  readonly warnings: readonly string[];
  /** Arrives, or returns after `drop`. Gives the seat's id. */
  join(player: string): number;
  drop(player: string): void;
  leave(player: string): void;
  /** Queues one input. Fields left out are neutral. */
  input(player: string, input: Partial<ValuesOf<Input>>): void;
  step(count?: number): void;
  /** What this player sees, rounded as they receive it. With no player, what a spectator sees. */
  view(player?: string): ViewOf<View>;
  /** Runs the jobs in flight, and hands their outcomes to the game. */
  runJobs(): Promise<void>;
  /** Saves the room and continues from the checkpoint, on `nextBuild` if given. */
  move(nextBuild?: Game): void;
}

export async function createTestRoom<
  State,
  Input extends InputSchema,
  View extends ViewSchema,
  Events extends EventMap,
>(
  game: Game<State, Input, View, Events>,
  options: TestRoomOptions,
): Promise<TestRoom<State, Input, View, Events>> {
  const { players, teams = 2, mode = "default", seed = 1 } = options;
  const { teamSize = Math.max(1, Math.ceil(players.length / teams)) } = options;
  if (players.length < 1 || players.length > teams * teamSize || new Set(players).size < players.length) {
    throw new TypeError(`players must be 1 to ${teams * teamSize} different names.`);
  }
  const spec = {
    id: "test",
    playlist: "test",
    mode,
    teams,
    teamSize,
    load: 1,
    rated: false,
    seed,
    rules: withDefaults(RoomRules, { countdownSeconds: 0, ...options.rules }),
    players: players.map((name, index) => ({ playerId: name, name, team: index % teams })),
  };
  const build = buildGame(game);
  return new DrivenRoom(build, await Room.create(build, spec, roomLimitsOf(withDefaults(HostSettings))));
}

class DrivenRoom<State, Input, View, Events> implements TestRoom<State, Input, View, Events> {
  readonly events: EventOf<Events>[] = [];
  readonly warnings: string[] = [];
  private lastEvent = 0;
  private follower: FrameFollower<FrameSnapshot> | undefined;

  constructor(
    private build: GameBuild,
    private room: Room,
  ) {
    this.collect();
  }

  get state(): State {
    return this.room.data.state as State;
  }

  get tick(): number {
    return this.room.data.tick;
  }

  get phase(): Phase {
    return this.room.data.phase;
  }

  get seats(): ReadonlyMap<number, Seat> {
    return this.room.data.seats;
  }

  get result(): Omit<Ended, "type"> | null {
    const { result } = this.room.data;
    return result && { outcome: result.outcome, winner: result.winner, data: result.data };
  }

  join(name: string): number {
    const player = this.player(name);
    const refusal = this.room.join(player);
    this.collect();
    if (refusal) throw refusal;
    return player.seat!.id;
  }

  drop(name: string): void {
    this.room.drop(this.player(name));
  }

  leave(name: string): void {
    this.room.leave(this.player(name));
  }

  input(name: string, input: Partial<ValuesOf<Input>>): void {
    const player = this.player(name);
    if (player.presence !== "connected") throw new Error(`"${name}" is not in the room; join first.`);
    const slots = new Int32Array(this.build.input.size);
    readJsonInput(this.build.input, input, slots);
    this.room.input(player, player.inputs.received + 1, slots, 0);
  }

  step(count = 1): void {
    for (let step = 0; step < count; step++) {
      this.room.step();
      this.collect();
    }
  }

  view(name?: string): ViewOf<View> {
    const { game, view } = this.build;
    const seat = name === undefined ? null : this.player(name).seat;
    if (name !== undefined && !seat) throw new Error(`"${name}" has no seat; join first.`);
    const frame = view.createFrame(entityFilterFor(game, this.room.data, seat));
    view.capture(this.state, frame, this.room.effects.warnOfClamp);
    this.showWarnings();
    return view.toView(frame) as ViewOf<View>;
  }

  async runJobs(): Promise<void> {
    const { effects, data } = this.room;
    for (const job of effects.jobs.splice(0)) {
      const result = await runJob(this.build, job, new AbortController().signal, data.limits.maxDataBytes);
      this.room.finishJob(job.key, result);
      this.collect();
    }
  }

  move(nextBuild?: Game): void {
    const build = nextBuild ? buildGame(nextBuild) : this.build;
    const checkpoint = this.room.save();
    this.showWarnings();
    this.room = Room.resume(build, readCheckpoint(build, checkpoint).data);
    this.build = build;
    this.follower = undefined;
    this.showWarnings();
  }

  private player(name: string): ReadonlyPlayer {
    const player = this.room.data.players.get(name);
    if (!player) throw new Error(`"${name}" is not among the room's players.`);
    return player;
  }

  private collect(): void {
    const { effects, data } = this.room;
    for (const { event, to } of eventsAfter(data.events, this.lastEvent)) {
      this.events.push({
        tick: event.tick,
        name: event.name,
        data: event.data,
        ...(to && { to }),
      } as EventOf<Events>);
    }
    this.lastEvent = data.events.lastSeq;
    for (const player of data.players.values()) this.room.confirmEvents(player, this.lastEvent);
    effects.notices.length = 0;
    try {
      if (effects.failure) throw effects.failure;
      this.followFrames();
    } finally {
      this.showWarnings();
    }
  }

  private showWarnings(): void {
    for (const warning of [...this.build.warnings, ...this.room.effects.warnings.splice(0)]) {
      if (this.warnings.includes(warning)) continue;
      this.warnings.push(warning);
      console.warn(`${this.build.game.name}: ${warning}`);
    }
  }

  /** In frame mode, does what a client does, and throws if that gives another state. */
  private followFrames(): void {
    const { journal, data } = this.room;
    const { game } = this.build;
    if (!journal) return;
    const { first, entries } = journal.take();
    const whole = !this.follower;
    this.follower ??= game.frames!.follow(game, {
      needsState() {},
      desynced(error) {
        throw error;
      },
    });
    const view = whole ? journal.exactState() : writeFrames(first, entries);
    this.follower.take({ tick: data.tick, whole, view });
  }
}
