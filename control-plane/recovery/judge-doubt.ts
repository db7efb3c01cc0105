import type { Pulse } from "../fleet/host.js";
import { mayHaveLostReplica, RECONNECT_MS } from "../rooms/life-signs.js";
import type { Doubt, RoomRecord } from "../rooms/room.js";

/** A reporter that still hears nothing says so again within this time. */
const REPORT_LIFE_MS = 5000;
const ANSWER_MS = 1000;
/** Once the host's lease has run out, a mistake would undo more play, so witnesses get longer. */
const LATE_ANSWER_MS = 4000;

export interface DoubtFacts {
  readonly now: number;
  readonly hasLifeSign: boolean;
  readonly pulse: Pulse | undefined;
  /** How long answers have been able to reach the store. */
  readonly settledMs: number;
}

export function witnessesOf(room: RoomRecord, doubt: Doubt): string[] {
  return room.members
    .filter(({ playerId, presence }) => presence !== "gone" && !doubt.silent.includes(playerId))
    .map((member) => member.playerId);
}

/** A witness whose feed went with the host's replica will answer late, or report the silence too. */
function mayHaveLostFeed(room: RoomRecord, doubt: Doubt, pulse: Pulse | undefined): boolean {
  return (
    mayHaveLostReplica(pulse) &&
    room.members.some(
      ({ playerId, presence }) => presence === "connected" && !doubt.silent.includes(playerId),
    )
  );
}

/** A room is restored only if its checkpoints have stopped, a player says it is silent, and nobody hears it. */
export function judgeDoubt(
  room: RoomRecord,
  doubt: Doubt,
  facts: DoubtFacts,
): "wait" | "ask" | "dismiss" | "restore" {
  const { now, pulse } = facts;
  // The report lasts longer as well, since its repeats may be going to that replica.
  const extraMs = mayHaveLostFeed(room, doubt, pulse) ? RECONNECT_MS : 0;
  if (room.finished || now - doubt.reportedAt > REPORT_LIFE_MS + extraMs) return "dismiss";
  // A move that has its export ends within seconds, and loses nothing.
  if (room.arrival?.loadable || now < room.holdUntil) return "wait";
  if (witnessesOf(room, doubt).length > 0) {
    if (doubt.askedAt === null || now - doubt.askedAt > facts.settledMs) return "ask";
    if (now - doubt.askedAt < Math.max(extraMs, pulse ? ANSWER_MS : LATE_ANSWER_MS)) return "wait";
  }
  return facts.hasLifeSign ? "wait" : "restore";
}
