import type { SocketErrorCode } from "./errors.js";
import type { CommandOutcome, Driver, Phase } from "./context.js";
import type { Json } from "./json.js";

export const BINARY_SUBPROTOCOL = "matchfleet.v1";
export const JSON_SUBPROTOCOL = "matchfleet.v1.json";
/** A spectator's seat and team. */
export const NO_SEAT = -1;
export const IDLE_SNAPSHOT_MS = 500;
/** A quiet room still sends a snapshot this often, well within the silence after which a client tries the standby. */
export const QUIET_SNAPSHOT_MS = 250;

/** The first message on a socket. It carries exactly one of `token` and `resume`. */
export interface Hello {
  readonly type: "hello";
  readonly token?: string;
  /** From the last welcome. It works on that host even while the control plane is down. */
  readonly resume?: string;
  /** Names the client's contract. Refused with `outdated_client` unless the host serves that. */
  readonly viewVersion?: string;
  /** Promises a message each second, and an `ack` for new events. Without it, an event counts as delivered once written. */
  readonly acks?: boolean;
  /** The last event that the client has, and the `timeline` of the welcome under which it came. */
  readonly cursor?: { readonly event: number; readonly timeline: number };
  /** The last input made, if the client will resend those above the welcome's `ack`. A moved room waits for them. */
  readonly lastSeq?: number;
  /**
   * The last tick that the client has been shown, or 0. It asks to be told the room's standby, and lets a host
   * that has taken the room over see that nothing was lost.
   */
  readonly tick?: number;
  /** Asks to leave out inputs that repeat the one before. The welcome's `holdSteps` grants it. */
  readonly holds?: boolean;
  /** Asks for no snapshots that say nothing new. The welcome's `quietSteps` grants it. */
  readonly quiet?: boolean;
}

export interface Welcome {
  readonly type: "welcome";
  readonly roomId: string;
  readonly hostId: string;
  readonly epoch: number;
  readonly seat: number;
  readonly team: number;
  readonly tick: number;
  readonly tickRate: number;
  /** The highest input sequence that the room holds, applied or still queued. Continue above it. */
  readonly ack: number;
  /** The next event is this one plus 1. */
  readonly event: number;
  /** Changes whenever the room goes on after a crash. */
  readonly timeline: number;
  /** The room went back in time: drop pending inputs and the event cursor. */
  readonly rewound: boolean;
  readonly resume: string;
  readonly maxQueuedInputs: number;
  /** Absent for a spectator, and from a host of release 0.1. */
  readonly commands?: CommandTerms;
  /** The game has `lagCompensation`, so each input should name its moment. */
  readonly moments?: boolean;
  /** An input stands for up to this many steps, so the client may leave out those that repeat it. */
  readonly holdSteps?: number;
  /** Snapshots are due every so many steps. Where one is missing, the view was as in the one before. */
  readonly quietSteps?: number;
  /** The game is turn-based: it takes no inputs, and while nothing happens it repeats a snapshot every IDLE_SNAPSHOT_MS. */
  readonly turns?: boolean;
  /** The room can sleep, so it is found again by its id, and not as the player's one seat. */
  readonly canSleep?: boolean;
}

export interface CommandLimits {
  /** Of one command, as JSON. */
  readonly maxBytes: number;
  readonly perSecond: number;
  /** How many may be sent at once, and how many may be unanswered. */
  readonly burst: number;
}

export interface CommandTerms extends CommandLimits {
  /** The highest command number that the room holds, answered or not. Resend those above it. */
  readonly received: number;
  /** The command whose reply comes next. Earlier replies will not come again. */
  readonly nextReply: number;
}

export interface RosterSeat {
  readonly id: number;
  readonly team: number;
  readonly name: string;
  readonly playerId: string | null;
  readonly driver: Driver;
  /** In a playlist with roles. */
  readonly role?: string;
}

/** Sent on joining, and whenever the phase or a seat changes. */
export interface Roster {
  readonly type: "roster";
  readonly phase: Phase;
  /** The tick at which this phase ends at the latest; null while playing. */
  readonly phaseEndsAtTick: number | null;
  readonly seats: readonly RosterSeat[];
}

export interface Notice {
  readonly type: "notice";
  readonly kind: "joining" | "left" | "disconnected" | "bot_in" | "bot_out" | "reconnected";
  readonly seat: number;
  readonly name: string;
}

export interface SnapshotHeader {
  readonly tick: number;
  /** The last input sequence that a step applied, or took to be left out. */
  readonly ack: number;
  /** Inputs still queued. With `holdSteps`, how many were ahead of the last one when it came. */
  readonly depth: number;
  /** The last input that has come. Where it is absent, that is `ack` plus `depth`. */
  readonly received?: number;
  /** How many of this player's sequence numbers no step ever applied. */
  readonly lost: number;
}

/** On the JSON subprotocol: the whole view, with each collection as an object keyed by id. */
export interface JsonSnapshot extends SnapshotHeader {
  readonly type: "snapshot";
  readonly state: Json;
}

export interface GameEvent {
  readonly type: "event";
  /** 1, 2, 3 and so on, per room. */
  readonly seq: number;
  readonly tick: number;
  readonly name: string;
  readonly data: Json;
}

/** Answers one command. It is numbered and confirmed among the events. */
export type Reply = CommandOutcome & {
  readonly type: "reply";
  readonly seq: number;
  /** The first tick whose view shows the command's effect. */
  readonly tick: number;
  readonly command: number;
};

/** The room is about to move. A client may open a socket to `url` now, and say hello after the redirect. */
export interface Moving {
  readonly type: "moving";
  readonly url: string;
}

/** Where the room goes on if its host is lost. A hello with this `resume` waits there for the takeover. */
export interface Standby {
  readonly type: "standby";
  /** Absent through a gateway, which finds the standby by the resume string. */
  readonly url?: string;
  readonly resume: string;
  /** For a client on UDP: its pass for that host. */
  readonly udp?: string;
}

export interface Redirect {
  readonly type: "redirect";
  readonly url: string;
  readonly token: string;
  /** `handover`: the gateway is stopping, and the room stays where it is. */
  readonly reason: "moved" | "handover";
}

/**
 * `finished`: the game called `end`. `forfeit`: a team was empty. `empty`: everyone left.
 * `voided`: it never started, or could not be restored. `failed`: the game threw.
 * `forced`: a drain's deadline closed it.
 */
export const OUTCOMES = ["finished", "forfeit", "empty", "voided", "failed", "forced"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Sent when the result is known. Snapshots may go on until the host closes the socket. */
export interface Ended {
  readonly type: "ended";
  readonly outcome: Outcome;
  readonly winner: number | null;
  readonly data: Json;
}

/** Always the last message on its socket. */
export interface SocketError {
  readonly type: "error";
  readonly code: SocketErrorCode;
  readonly message: string;
}

/** Everything that a host sends, apart from snapshots. */
export type ControlMessage =
  Welcome | Roster | Notice | GameEvent | Reply | Moving | Standby | Redirect | Ended | SocketError;
