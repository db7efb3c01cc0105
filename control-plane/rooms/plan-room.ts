import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomResult, RoomStatus } from "../../runtime/link/room-status.js";
import { canSleep } from "../../runtime/room-rules.js";
import type { AbortCause } from "../core/metrics.js";
import type { StandbyHost } from "../fleet/host.js";
import { memberOrders, newlySeated, withReportedPresence, withReportedSeating } from "./plan-members.js";
import {
  planHandOver,
  planStandby,
  standbyToRetire,
  type HandOver,
  type StandbyChoice,
} from "./plan-standby.js";
import { parkingOf, silenceOf, targetOf } from "./room-state.js";
import {
  isIn,
  isOwnedBy,
  isReservedAt,
  standbyOf,
  type Member,
  type OwnedRoom,
  type ReservedRoom,
  type RoomIn,
  type RoomRecord,
  type Seating,
} from "./room.js";

/** What a host last said of a room that it has ended or let go of. */
export type LastReport = Pick<RoomStatus, "epoch" | "arrivalId" | "grant" | "result">;

export interface RoomFacts {
  readonly now: number;
  readonly hostId: string;
  readonly room: RoomRecord | undefined;
  /** What this host says that it has. */
  readonly copy: RoomStatus | undefined;
  /** The host has just spoken of this room, and so is alive. */
  readonly isHeard: boolean;
  /** It has no record because it has ended, or has gone to sleep since this copy was made. */
  readonly hasResult: boolean;
  /** It shows what a store that has lost writes has forgotten. */
  readonly last?: LastReport;
  /** The last move to this host that the store has been seen to give up. */
  readonly abortedMove?: string;
  /** The hosts that may be the standbys of this host's rooms. */
  readonly standbys: readonly StandbyHost[];
  /** Asked only when it matters, since it costs a signature. */
  readonly hasValidGrant: (copy: Pick<RoomStatus, "epoch" | "grant">) => boolean;
}

/** A change to the store. After one, plan again. */
export type RoomChange =
  | { change: "adopt"; copy: RoomStatus }
  | { change: "commit"; room: ReservedRoom; isReplayed?: boolean }
  | { change: "standby"; room: OwnedRoom; standby: StandbyChoice | null }
  | HandOver
  | { change: "abort"; room: ReservedRoom; cause: AbortCause; detail?: string }
  | { change: "export"; room: RoomIn<"moving">; checkpoint: Uint8Array }
  | { change: "park"; room: OwnedRoom; checkpoint: Uint8Array; why: Pick<RoomStatus, "return" | "sleep"> }
  | { change: "lose"; room: OwnedRoom }
  | { change: "result"; room: RoomRecord; result: RoomResult }
  | { change: "finish" | "acquit"; room: RoomRecord }
  | { change: "confirm"; room: RoomRecord; seated: readonly Member[] }
  | { change: "members"; room: RoomRecord; members: readonly Member[]; seating: Seating | null };

/** An order, or one that still needs a checkpoint or a signature. */
export type PlannedOrder =
  | Exclude<RoomOrder, { type: "prepare" | "own" | "redirect" | "standby" | "retire" }>
  | { type: "standby"; room: OwnedRoom; replaces: string | undefined }
  | { type: "prepare"; room: ReservedRoom }
  | { type: "own"; room: OwnedRoom }
  | { type: "retire"; room: OwnedRoom }
  | { type: "redirect"; room: OwnedRoom; copy: RoomStatus };

export type RoomPlan = RoomChange | PlannedOrder[];

/** What brings one host's copy of a room and the stored record into agreement. */
export function planRoom(facts: RoomFacts): RoomPlan {
  const { hostId, room, copy, last } = facts;
  const owned = copy?.grant ? copy : undefined;

  if (owned && shouldAdopt(facts, owned)) return { change: "adopt", copy: owned };
  if (!room) return copy ? [drop(copy, canSleep(copy.spec) ? "restoring" : "closed")] : [];

  // The store has lost the abort, and the owner may have played on since its export.
  if (isIn(room, "moving") && room.state.target.arrivalId === facts.abortedMove)
    return { change: "abort", room, cause: "unavailable" };
  // The store has lost the commit that made this host the owner, and all that came of it.
  if (last && !owned && last.epoch > room.epoch && facts.hasValidGrant(last)) {
    if (last.result && !room.finished && !canSleep(room.spec))
      return { change: "result", room, result: last.result };
    // A second commit would put the room back to where it was then, under an epoch above its real owner's.
    // A standby no longer has the copy, and refuses by itself.
    if (
      isReservedAt(room, hostId) &&
      room.state.target.arrivalId === last.arrivalId &&
      room.state.kind !== "starting" &&
      last.arrivalId !== standbyOf(room)?.id
    )
      return { change: "abort", room, cause: "unavailable" };
  }

  // Its last host had only stalled, so the room did not bring that down.
  if (facts.isHeard && room.restored?.from === hostId && isIn(room, "running") && !isOwnedBy(room, hostId))
    return { change: "acquit", room };

  if (isOwnedBy(room, hostId)) {
    // The store has lost the result's commit. Without this, the match would be restored and end again.
    if (
      last?.result &&
      last.epoch === room.epoch &&
      !copy?.result &&
      !room.finished &&
      facts.now >= room.holdUntil
    )
      return { change: "result", room, result: last.result };
    if (copy?.arrivalId !== room.state.owner.arrivalId) return { change: "lose", room };
    if (facts.now >= room.holdUntil && (!owned || owned.epoch === room.epoch)) {
      const handOver = planHandOver(room, copy, facts.standbys);
      if (handOver) return handOver;
      const standby = planStandby(room, copy, facts.standbys);
      if (standby !== undefined) return { change: "standby", room, standby };
    }
    // A new room's seating goes in the commit that starts it, so that its first report as owned needs no other.
    const seating = !owned && !room.seating && withReportedSeating(room, copy, facts.now);
    if (seating) return { change: "members", room, members: room.members, seating };
    if (!owned) return [{ type: "own", room }, ...standbyOrders(room, copy)];
    if (owned.epoch === room.epoch) return planForOwner(facts, room, owned);
    // The epochs differ because the store forgot this reservation's first commit, and made a second.
    return owned.epoch < room.epoch ? { change: "adopt", copy: owned } : [drop(owned, "closed")];
  }
  if (owned) {
    const parking = parkingOf(room);
    // The host lets go only once the archive has the room, in case the store loses it first.
    if (owned.epoch === room.epoch && parking?.sleep && !parking.wakeId) return [];
    // The host was taken for lost. This report may be old, so only a new checkpoint wins it the room back.
    if (owned.epoch === room.epoch && parking?.rewound && !parking.hasJournal && !parking.wakeId)
      return standbyOf(room) ? [] : [{ type: "prove", roomId: room.spec.id }];
    return isIn(room, "running", "moving") && room.epoch > owned.epoch
      ? [{ type: "redirect", room, copy: owned }]
      : [drop(owned, "restoring")];
  }
  if (isReservedAt(room, hostId) && room.state.target.loadable) return planForTarget(room, copy);
  return copy ? [drop(copy, "closed")] : [];
}

function shouldAdopt({ room, hasResult, hasValidGrant }: RoomFacts, copy: RoomStatus): boolean {
  if (!room) return !hasResult && hasValidGrant(copy);
  return copy.epoch > room.epoch && hasValidGrant(copy);
}

function planForTarget(room: ReservedRoom, copy: RoomStatus | undefined): RoomPlan {
  if (copy?.arrivalId !== room.state.target.arrivalId) return [{ type: "prepare", room }];
  if (copy.stage === "prepared") return { change: "commit", room, isReplayed: copy.replayed };
  if (copy.stage !== "refused") return [];
  const { code = "failed", hung, message } = copy.refusal ?? {};
  return { change: "abort", room, cause: hung ? "hung" : code, detail: message };
}

function planForOwner({ now, standbys }: RoomFacts, room: OwnedRoom, copy: RoomStatus): RoomPlan {
  // A host lets all players go as it closes a room, but they keep their seats if it is shelved and not ended.
  const mayBeShelved = canSleep(room.spec) && copy.stage === "closed" && !room.finished;
  const members = mayBeShelved ? room.members : withReportedPresence(room.members, copy.players, now);
  const seating = withReportedSeating(room, copy, now);
  if (members !== room.members || seating !== room.seating)
    return { change: "members", room, members, seating };
  const seated = newlySeated(room, copy);
  if (seated.length > 0) return { change: "confirm", room, seated };

  const { departure, checkpoint, result } = copy;
  const settled = now >= room.holdUntil;
  if (result && !room.finished && settled) return { change: "result", room, result };
  // A host drops a result only once it is recorded, so the store has lost this one, and no replica knows it.
  if (!result && !room.finished && copy.seating?.phase === "finished") return { change: "finish", room };
  if (copy.parking && checkpoint)
    return { change: "park", room, checkpoint, why: { return: copy.return, sleep: copy.sleep } };

  const target = targetOf(room);
  const isCurrentMove = departure !== undefined && departure.moveId === target?.arrivalId;
  if (isCurrentMove && isIn(room, "moving")) {
    if (departure.abort) return { change: "abort", room, cause: departure.abort };
    if (checkpoint && !target.loadable) return { change: "export", room, checkpoint };
  }

  const [roomId, epoch] = [room.spec.id, room.epoch];
  const orders: PlannedOrder[] = [];
  if (result && room.finished) orders.push({ type: "recorded", roomId });
  if (departure && !isCurrentMove && settled)
    orders.push({ type: "resume", roomId, moveId: departure.moveId });
  if (copy.stage === "running" && !departure && target)
    orders.push({ type: "move", roomId, epoch, moveId: target.arrivalId, url: target.url });
  if (copy.stage === "running" && room.closing) orders.push({ type: "close", roomId, epoch });
  if (copy.stage === "running" && room.recalled && !target) orders.push({ type: "return", roomId, epoch });
  if (settled) orders.push(...standbyOrders(room, copy));
  // The owner also has a successor if the store has lost the commit that named it.
  const hasSuccessor = copy.standby?.successor !== undefined && copy.standby.id === standbyOf(room)?.id;
  if (settled && (hasSuccessor || standbyToRetire(room, standbys))) orders.push({ type: "retire", room });
  // A room with a standby gives no life sign of its own, and no checkpoint for a while, unless it is asked.
  if (copy.standby && (silenceOf(room) || !settled || !room.build.movable))
    orders.push({ type: "prove", roomId });
  const seatOrders = mayBeShelved ? [] : memberOrders(room, copy);
  orders.push(...seatOrders);
  if (copy.idle && settled && !target && seatOrders.length === 0)
    orders.push({ type: "sleep", roomId, epoch });
  return orders;
}

function standbyOrders(room: OwnedRoom, { standby }: RoomStatus): PlannedOrder[] {
  return standby?.id === standbyOf(room)?.id ? [] : [{ type: "standby", room, replaces: standby?.id }];
}

function drop(copy: RoomStatus, reason: "restoring" | "closed"): PlannedOrder {
  return { type: "drop", roomId: copy.spec.id, arrivalId: copy.arrivalId, reason };
}
