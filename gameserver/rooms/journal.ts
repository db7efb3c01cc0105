import type { Json } from "../../protocol/json.js";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import type { Latecomer, RoomResult } from "../../runtime/link/room-status.js";
import type { JobRequest, OrphanKind, WaitingCommand } from "./room-data.js";

export type JobResult =
  | { readonly ok: true; readonly value: Json; readonly warnings?: readonly string[] }
  | { readonly ok: false; readonly error: string };

/**
 * One change to a room, as plain data: the name of a method of `Room`, and its arguments with a player as their id.
 * A checkpoint and the entries after it give the exact present, if the game is deterministic.
 */
export type JournalEntry =
  | readonly ["step" | "stepEarly" | "notePause" | "skipWait" | "markResultRecorded"]
  | readonly ["join" | "leave" | "confirmRewind", playerId: string]
  | readonly ["input", playerId: string, seq: number, slots: Int32Array, moment: number]
  | readonly ["command", playerId: string, command: WaitingCommand | null]
  | readonly ["confirmEvents" | "noteRoundTrip" | "holdInputs", playerId: string, value: number]
  | readonly ["attach", playerId: string, generation: number, secret: string, gateway?: GatewayIdentity]
  | readonly ["orphan", playerId: string, kind: OrphanKind]
  | readonly ["drop", playerId: string, kind: Exclude<OrphanKind, "ended">]
  | readonly ["invite", latecomers: readonly Latecomer[]]
  | readonly ["forget", playerIds: readonly string[]]
  | readonly ["setClock", nowMs: number]
  | readonly ["finishJob", key: string, result: JobResult]
  | readonly ["rewind", timeline: number]
  | readonly ["takeOver", timeline: number, isExact: boolean]
  | readonly ["pinJob", job: JobRequest, jobsStarted: number]
  | readonly ["pinResult", result: RoomResult]
  /** No change, but what a replay must have given: the checksum of the reply that is event `seq`. */
  | readonly ["reply", seq: number, checksum: number]
  /** The same for the number of the last event. Only a room on trial has it, since only another build would differ. */
  | readonly ["lastEvent", seq: number]
  /** No change: the inputs from here on have the fields of this view version. */
  | readonly ["contract", viewVersion: string]
  | readonly ["force" | "fail", reason: string];
