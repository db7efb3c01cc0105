import type { MetricObjectWithValues, MetricValue } from "prom-client";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Seated } from "../../runtime/relay/records.js";
import type { WireFormat } from "../../runtime/sockets/connection.js";
import type { Census, CheckpointSummary, Conditions, RoomReport } from "../hosting/shards.js";
import type { SeatRequest } from "../sessions/front-door.js";
import type { Parting, Relayed } from "../sessions/session.js";

/* What a host's main thread and a worker say to each other. Both run the same code, so none is checked. */

/** What comes with every packet is a record of its own kind. All else is a `note`. */
export const Traffic = {
  note: 0,
  /** Either way: one message of a player's connection. */
  binary: 1,
  text: 2,
  /** To a worker: u32 snapshot id, then any inputs. From one: a message that may be lost. */
  lossy: 3,
  /** To a worker: a probe that has come back. */
  echo: 4,
  /** From a worker: send the messages ahead of this in one write. The body is a probe, or empty. */
  write: 5,
} as const;

export const SNAPSHOT_ID_BYTES = 4;

export type Series = MetricObjectWithValues<MetricValue<string>>[];

/** Each is answered by a `reply`. */
export type Question = { type: "metrics" } | { type: "force"; reason: string } | { type: "halt" };

export interface Opening {
  readonly type: "open";
  readonly session: number;
  readonly request: SeatRequest;
  readonly format: WireFormat;
  readonly isLossy: boolean;
  /** The player sent `leave` while the token was checked. */
  readonly left: boolean;
  readonly relayed?: Pick<Relayed, "gateway" | "route" | "continues">;
}

export type ToWorker =
  | { type: "conditions"; conditions: Conditions }
  | { type: "order"; order: RoomOrder; isHostFull: boolean }
  | { type: "park" }
  | { type: "ask"; id: number; question: Question }
  | Opening
  | { type: "closed"; session: number; parting: Parting };

export interface WorkerState {
  readonly census: Census;
  readonly checkpoints: CheckpointSummary;
  readonly isVacant: boolean;
  /** On the worker's own clock. */
  readonly lastStepAtMs: number;
  readonly sizes: Record<string, number>;
  /** How many `prepare` orders, in all, this and the reports ahead of it take into account. */
  readonly prepares: number;
}

export type SessionNote = { session: number } & (
  | { type: "answered" | "moving" | "close" }
  | { type: "seated"; seat: Seated }
  | { type: "moved"; token: string }
);

export type FromWorker =
  | { type: "report"; report: RoomReport }
  /** After each turn's reports, and ten times a second. */
  | { type: "state"; state: WorkerState; hasSettled: boolean }
  /** Once a second, for the times in them, whose passing is not reported. */
  | { type: "statuses"; rooms: RoomStatus[] }
  | { type: "reply"; id: number; series?: Series }
  | { type: "log"; line: string }
  /** An exception was not caught. The worker goes on, so that its rooms can still be saved. */
  | { type: "fault"; error: Error }
  | SessionNote;
