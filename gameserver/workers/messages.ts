import type { MetricObjectWithValues, MetricValue } from "prom-client";
import type { KeptContract, RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Seated } from "../../runtime/relay/records.js";
import type { WireFormat } from "../../runtime/sockets/connection.js";
import type { HostSettings } from "../core/settings.js";
import type { CheckpointSummary, RoomReport } from "../hosting/checkpointer.js";
import type { Conditions } from "../hosting/room-table.js";
import type { ShardTotals } from "../hosting/shard.js";
import type { GameBuild } from "../rooms/game-build.js";
import type { SeatRequest } from "../sessions/authenticator.js";
import type { CloseCause, Relayed } from "../sessions/session.js";

/* What a host's main thread and a worker say to each other. Both run the same code, so none is checked. */

/** The kinds of record between threads. Packets have their own, for speed; all else is a serialised `note`. */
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
  | { type: "contracts"; contracts: readonly KeptContract[] }
  | { type: "park" }
  | { type: "ask"; id: number; question: Question }
  | Opening
  | { type: "roundTrip"; session: number; durationMs: number }
  | { type: "closed"; session: number; cause: CloseCause };

export interface WorkerState {
  readonly totals: ShardTotals;
  readonly checkpoints: CheckpointSummary;
  readonly isVacant: boolean;
  /** On the worker's own clock. */
  readonly lastStepAtMs: number;
  readonly sizes: Record<string, number>;
  /** How many `prepare` orders the worker had received when it made this state. */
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
  /** Sent once a second, because the countdowns in a status change without a report. */
  | { type: "statuses"; rooms: RoomStatus[] }
  | { type: "reply"; id: number; series?: Series }
  | { type: "log"; line: string }
  /** An exception was not caught. The worker goes on, so that its rooms can still be saved. */
  | { type: "fault"; error: Error }
  | SessionNote;

/** What a worker thread is started with. */
export interface ThreadData {
  readonly index: number;
  readonly hostId: string;
  readonly gameUrl: string;
  readonly settings: HostSettings;
  readonly frozenCounts: FrozenCounts;
  readonly sourceMaps: boolean;
}

/** Enough to tell that a worker has not loaded some other game. */
export function identityOf({ game, viewVersion }: GameBuild): string {
  return `${game.name} (state ${game.stateVersion}, view ${viewVersion})`;
}

/** How many rooms each worker has frozen for a move, in memory that all threads share. */
export type FrozenCounts = Int32Array<SharedArrayBuffer>;

export function createFrozenCounts(workers: number): FrozenCounts {
  return new Int32Array(new SharedArrayBuffer(workers * Int32Array.BYTES_PER_ELEMENT));
}

/** Writes before it reads, so of two workers that want the last place, at least one sees the other. */
export function tallyFrozen(counts: FrozenCounts, worker: number, frozen: number): number {
  Atomics.store(counts, worker, frozen);
  let total = 0;
  for (let index = 0; index < counts.length; index++) total += Atomics.load(counts, index);
  return total;
}
