import type { Heartbeat } from "../fleet/host.js";
import { targetOf, type SilenceReport } from "../rooms/room-state.js";
import { LIFE_SIGN_MS, RECONNECT_MS, type LifeSign, type Member, type RoomRecord } from "../rooms/room.js";

/** A player who still hears nothing reports again within this time. */
const REPORT_LIFE_MS = 5000;
const ANSWER_MS = 1000;
/** Once the host's lease has run out, a mistake would undo more play, so witnesses get longer. */
const LATE_ANSWER_MS = 4000;

export interface SilenceFacts {
  readonly now: number;
  readonly lifeSign: LifeSign | undefined;
  /** The heartbeat of the room's owner. */
  readonly heartbeat: Heartbeat | undefined;
  /** How long answers have been able to reach the store. */
  readonly settledMs: number;
}

export type Verdict = "wait" | "ask" | "dismiss" | "restore";

/** The players who have not reported silence, and can be asked whether they hear the room. */
export function witnessesOf({ members }: RoomRecord, { silent }: SilenceReport): Member[] {
  return members.filter(({ playerId, presence }) => presence !== "gone" && !silent.includes(playerId));
}

/** A room is restored only if its checkpoints have stopped, a player says it is silent, and nobody hears it. */
export function judgeSilence(room: RoomRecord, report: SilenceReport, facts: SilenceFacts): Verdict {
  const { now, heartbeat } = facts;
  const witnesses = witnessesOf(room, report);
  // Answers and repeated reports may be going to the replica that stopped, so both get longer.
  const mayBeLate =
    mayHaveLostReplica(heartbeat) && witnesses.some(({ presence }) => presence === "connected");
  const extraMs = mayBeLate ? RECONNECT_MS : 0;
  if (room.finished || now - report.reportedAt > REPORT_LIFE_MS + extraMs) return "dismiss";
  // A move that has its export ends within seconds, and loses nothing.
  if (targetOf(room)?.loadable || now < room.holdUntil) return "wait";
  if (witnesses.length > 0) {
    if (report.askedAt === null || now - report.askedAt > facts.settledMs) return "ask";
    if (now - report.askedAt < Math.max(extraMs, heartbeat ? ANSWER_MS : LATE_ANSWER_MS)) return "wait";
  }
  return showsLife(facts) ? "wait" : "restore";
}

/** Unless a replica has seen the host's link end, it may be the replica that has stopped, not the host. */
function mayHaveLostReplica(heartbeat: Heartbeat | undefined): boolean {
  return heartbeat?.linked !== false;
}

function showsLife({ lifeSign, heartbeat, now }: SilenceFacts): boolean {
  if (typeof lifeSign !== "object") return lifeSign === true;
  return mayHaveLostReplica(heartbeat) || now - lifeSign.grantedAt < LIFE_SIGN_MS;
}
