import type { HostMessage, HostStatus, Pace, RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { Seater } from "../sessions/front-door.js";
import type { SessionListener } from "../sessions/gateway-relay.js";
import type { Session } from "../sessions/session.js";

/** What holds for all of a host's rooms. */
export interface Conditions {
  /** Why the host takes no new room, or null if it does. */
  readonly unavailability: string | null;
  readonly isLinked: boolean;
  readonly mayFreeze: boolean;
}

export type RoomReport = Extract<HostMessage, { type: "room" | "gone" | "checkpoints" }>;
export type Census = Omit<HostStatus, "ready" | "terminating"> & { pace: Pace };

/** Of the running rooms' last checkpoints: their sum, and the age of the oldest. */
export interface CheckpointSummary {
  readonly bytes: number;
  readonly ageMs: number;
}

export interface ShardOwner {
  conditions(): Conditions;
  report(message: RoomReport): void;
  /** A turn's changes have been reported, and no room is in the middle of anything. */
  settled(): void;
}

/** All of a host's rooms: one shard on its own thread, or a pool of workers with a shard each. */
export interface Shards extends Seater {
  /** Of the step loop that has waited longest. */
  readonly msSinceLastStep: number;
  /** Until the next step, or 0 while rooms move. Absent where the steps run on other threads. */
  readonly msToRest?: number;
  /** No copy and no handoff is left. */
  readonly isEmpty: boolean;
  /** Nothing is left that stopping would harm. */
  readonly isVacant: boolean;
  readonly sizes: Record<string, number>;
  readonly checkpoints: CheckpointSummary;
  census(): Census;
  roomStatuses(): RoomStatus[];
  /** Call when the conditions may have changed. `settled` follows soon. */
  refresh(): void;
  obey(order: RoomOrder): void;
  /** Where the transport is to send what comes for a session that the front door has just opened. */
  listenerFor(session: Session, connection: PlayerConnection): SessionListener;
  /** Parks as many rooms as the link can carry at once. Call it again as they go. */
  parkRooms(): void;
  /** Ends every running room that could not be restored. */
  forceRooms(reason: string): Promise<void>;
  /** The link must close in this turn. With `dismiss`, players are told to look for their room. */
  halt(dismiss: boolean): Promise<void>;
}
