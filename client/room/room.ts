import type { MatchfleetError } from "../../protocol/errors.js";
import type { ValuesOf, ViewOf } from "../../protocol/fields.js";
import type { CommandArgs, EventData } from "../../protocol/context.js";
import type { GameContract, ReplyOf } from "../../protocol/game.js";
import type { Ended, Notice, Roster } from "../../protocol/messages.js";
import type { ConnectionStatus } from "../connection/connection.js";

type EventsOf<Game extends GameContract> = NonNullable<Game["events"]>;
export type CommandsOf<Game extends GameContract> = NonNullable<Game["commands"]>;

/** Only a game in frame mode has its state on the client. */
export type StateOf<Game> = Game extends { create(...rest: never[]): infer State }
  ? Awaited<State> | undefined
  : GameContract extends Game
    ? unknown
    : undefined;

/** One of the game's events. Checking `name` narrows `data`. */
export type RoomEvent<Game extends GameContract = GameContract> = {
  [Name in keyof EventsOf<Game> & string]: {
    readonly name: Name;
    readonly data: EventData<EventsOf<Game>[Name]>;
    readonly seq: number;
    readonly tick: number;
  };
}[keyof EventsOf<Game> & string];

export interface Move {
  /** Host ids. */
  readonly from: string;
  readonly to: string;
  /** The longest gap between two snapshots during the move. */
  readonly pauseMs: number;
}

export interface RoomEvents<Game extends GameContract> {
  /** Read `tick` and `view` from the room. */
  snapshot: undefined;
  roster: Roster;
  notice: Notice;
  event: RoomEvent<Game>;
  status: ConnectionStatus;
  moved: Move;
  ended: Ended;
  /** Null after the end of the match, `disconnect` or `leave`. */
  closed: MatchfleetError | null;
}

export interface RoomStats {
  readonly moves: number;
  /** Every loss of the socket, other than by a redirect or a normal end. */
  readonly disconnects: number;
  /** How often the room was restored from an older checkpoint. */
  readonly rewinds: number;
  /** One for each step, whether or not it had to be sent. */
  readonly inputsSent: number;
  /** Sent, and not yet known to be applied. */
  readonly inputsPending: number;
  /** Never applied by the host's count, or dropped here by a rewind or a failed connection. */
  readonly inputsLost: number;
  readonly bytesReceived: number;
  /** Smoothed, from an input to the snapshot that shows its arrival. Up to a step above the network's own. */
  readonly roundTripMs: number;
  /** This player's inputs that waited on the host ahead of the last one. */
  readonly queueDepth: number;
  /** Snapshots that showed a prediction to be wrong. */
  readonly corrections: number;
  /** In frame mode: how often this client asked for the exact state. */
  readonly resyncs: number;
  /** In frame mode: how often its copy of the state went wrong. Above 0, the game is not deterministic. */
  readonly desyncs: number;
}

/** A player's seat in a match, whichever host runs it. */
export interface Room<Game extends GameContract = GameContract> {
  readonly id: string;
  readonly hostId: string;
  /** A spectator has -1 as seat and team, and its input goes nowhere. */
  readonly isSpectator: boolean;
  readonly seat: number;
  readonly team: number;
  readonly tick: number;
  /** A new object for each snapshot, so an earlier one can be kept. */
  readonly view: ViewOf<Game["view"]>;
  /** In frame mode, the whole state at `tick`. Read it, and neither change nor keep it. */
  readonly state: StateOf<Game>;
  readonly roster: Roster;
  readonly result: Ended | null;
  readonly status: ConnectionStatus;
  readonly stats: RoomStats;
  /** The view to draw at this moment: the player's own entities predicted, and the rest interpolated. */
  smoothView(): ViewOf<Game["view"]>;
  /** Sends `count` inputs per packet, from 1 to 8. Each beyond the first adds up to a step of delay. */
  batchInputs(count: number): void;
  /** Held controls persist. A press is kept until it has been sent, once. */
  setInput(input: Partial<ValuesOf<Game["input"]>>): void;
  /** Sends a command. It settles once `view` shows the effect, and rejects with a `CommandError`. */
  call<Name extends keyof CommandsOf<Game> & string>(
    name: Name,
    ...args: CommandArgs<CommandsOf<Game>[Name]>
  ): Promise<ReplyOf<Game, Name>>;
  /** Returns a function that unsubscribes. */
  on<Name extends keyof RoomEvents<Game>>(
    name: Name,
    listener: (value: RoomEvents<Game>[Name]) => void,
  ): () => void;
  /** Closes the connection and keeps the seat: for the grace, or in a room that keeps seats until `enterRoom`. */
  disconnect(): void;
  /** Gives up the seat for good. */
  leave(): Promise<void>;
}
