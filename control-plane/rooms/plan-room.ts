import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomResult, RoomStatus } from "../../runtime/link/room-status.js";
import type { AbortCause } from "../core/metrics.js";
import { memberOrders, newlySeated, withReportedPresence, withReportedSeating } from "./members.js";
import { parkingOf, targetOf } from "./room-state.js";
import {
  isIn,
  isOwnedBy,
  isReservedAt,
  type Member,
  type OwnedRoom,
  type ReservedRoom,
  type RoomIn,
  type RoomRecord,
  type Seating,
} from "./room.js";

export interface RoomFacts {
  readonly now: number;
  readonly hostId: string;
  readonly room: RoomRecord | undefined;
  /** What this host says that it has. */
  readonly copy: RoomStatus | undefined;
  readonly hasResult: boolean;
  /** Asked only when it matters, since it costs a signature. */
  readonly hasValidGrant: (copy: RoomStatus) => boolean;
}

/** A change to the store. After one, plan again. */
export type RoomChange =
  | { change: "adopt"; copy: RoomStatus }
  | { change: "commit"; room: ReservedRoom }
  | { change: "abort"; room: ReservedRoom; cause: AbortCause; detail?: string }
  | { change: "export"; room: RoomIn<"moving">; checkpoint: Uint8Array }
  | { change: "park"; room: OwnedRoom; checkpoint: Uint8Array }
  | { change: "lose"; room: OwnedRoom }
  | { change: "result"; room: RoomRecord; result: RoomResult }
  | { change: "finish"; room: RoomRecord }
  | { change: "confirm"; room: RoomRecord; seated: readonly Member[] }
  | { change: "members"; room: RoomRecord; members: readonly Member[]; seating: Seating | null };

/** An order, or one that still needs a checkpoint or a signature. */
export type PlannedOrder =
  | Exclude<RoomOrder, { type: "prepare" | "own" | "redirect" }>
  | { type: "prepare"; room: ReservedRoom }
  | { type: "own"; room: OwnedRoom }
  | { type: "redirect"; room: OwnedRoom; copy: RoomStatus };

export type RoomPlan = RoomChange | PlannedOrder[];

/** What brings one host's copy of a room and the stored record into agreement. */
export function planRoom(facts: RoomFacts): RoomPlan {
  const { hostId, room, copy } = facts;
  const owned = copy?.grant ? copy : undefined;

  if (owned && shouldAdopt(facts, owned)) return { change: "adopt", copy: owned };
  if (!room) return copy ? [drop(copy, "closed")] : [];

  if (isOwnedBy(room, hostId)) {
    if (copy?.arrivalId !== room.state.owner.arrivalId) return { change: "lose", room };
    if (!owned) return [{ type: "own", room }];
    if (owned.epoch === room.epoch) return planForOwner(facts.now, room, owned);
    // The epochs differ because the store forgot this reservation's first commit, and made a second.
    return owned.epoch < room.epoch ? { change: "adopt", copy: owned } : [drop(owned, "closed")];
  }
  if (owned) {
    // The host was taken for lost. This report may be old, so only a new checkpoint wins it the room back.
    if (owned.epoch === room.epoch && parkingOf(room)?.rewound) return [];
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
  if (copy.stage === "prepared") return { change: "commit", room };
  if (copy.stage !== "refused") return [];
  const { code = "failed", hung, message } = copy.refusal ?? {};
  return { change: "abort", room, cause: hung ? "hung" : code, detail: message };
}

function planForOwner(now: number, room: OwnedRoom, copy: RoomStatus): RoomPlan {
  const members = withReportedPresence(room.members, copy.players, now);
  const seating = withReportedSeating(room, copy, now);
  if (members !== room.members || seating !== room.seating)
    return { change: "members", room, members, seating };
  const seated = newlySeated(room, copy);
  if (seated.length > 0) return { change: "confirm", room, seated };

  const { departure, checkpoint, result } = copy;
  const settled = now >= room.holdUntil;
  if (result && !room.finished && settled) return { change: "result", room, result };
  // A host drops a result only once it is recorded, so the store has lost this one. Never record a second.
  if (!result && !room.finished && copy.seating?.phase === "finished") return { change: "finish", room };
  if (copy.parking && checkpoint) return { change: "park", room, checkpoint };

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
  orders.push(...memberOrders(room, copy));
  return orders;
}

function drop(copy: RoomStatus, reason: "restoring" | "closed"): PlannedOrder {
  return { type: "drop", roomId: copy.spec.id, arrivalId: copy.arrivalId, reason };
}
