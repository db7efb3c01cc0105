import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomResult, RoomStatus } from "../../runtime/link/room-status.js";
import type { AbortCause } from "../core/metrics.js";
import { memberOrders, newlySeated, withReportedPresence, withReportedSeating } from "./members.js";
import type { Arrival, Member, Place, RoomRecord, Seating } from "./room.js";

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
  | { change: "commit"; room: RoomRecord; arrival: Arrival }
  | { change: "abort"; room: RoomRecord; cause: AbortCause; detail?: string }
  | { change: "export"; room: RoomRecord; arrival: Arrival; checkpoint: Uint8Array }
  | { change: "park"; room: RoomRecord; checkpoint: Uint8Array }
  | { change: "lose"; room: RoomRecord }
  | { change: "result"; room: RoomRecord; result: RoomResult }
  | { change: "finish"; room: RoomRecord }
  | { change: "confirm"; room: RoomRecord; seated: readonly Member[] }
  | { change: "members"; room: RoomRecord; members: readonly Member[]; seating: Seating | null };

/** An order, or one that still needs a checkpoint or a signature. */
export type PlannedOrder =
  | Exclude<RoomOrder, { type: "prepare" | "own" | "redirect" }>
  | { type: "prepare"; room: RoomRecord; arrival: Arrival }
  | { type: "own"; room: RoomRecord; owner: Place }
  | { type: "redirect"; room: RoomRecord; owner: Place; copy: RoomStatus };

export type RoomPlan = RoomChange | PlannedOrder[];

/** What brings one host's copy of a room and the stored record into agreement. */
export function planRoom(facts: RoomFacts): RoomPlan {
  const { hostId, room, copy } = facts;
  const owned = copy?.grant ? copy : undefined;

  if (owned && shouldAdopt(facts, owned)) return { change: "adopt", copy: owned };
  if (!room) return copy ? [drop(copy, "closed")] : [];

  if (room.owner?.hostId === hostId) {
    if (copy?.arrivalId !== room.owner.arrivalId) return { change: "lose", room };
    if (!owned) return [{ type: "own", room, owner: room.owner }];
    if (owned.epoch === room.epoch) return planForOwner(facts.now, room, owned);
    // The store forgot this arrival's first commit and made a second.
    return owned.epoch < room.epoch ? { change: "adopt", copy: owned } : [drop(owned, "closed")];
  }
  if (owned) {
    // Given up on, but not yet replaced. This report may be old; a new checkpoint would win the room back.
    if (owned.epoch === room.epoch && room.parked?.rewound) return [];
    return room.owner && room.epoch > owned.epoch
      ? [{ type: "redirect", room, owner: room.owner, copy: owned }]
      : [drop(owned, "restoring")];
  }
  if (room.arrival?.hostId === hostId && room.arrival.loadable)
    return planForTarget(room, room.arrival, copy);
  return copy ? [drop(copy, "closed")] : [];
}

function shouldAdopt({ room, hasResult, hasValidGrant }: RoomFacts, copy: RoomStatus): boolean {
  if (!room) return !hasResult && hasValidGrant(copy);
  return copy.epoch > room.epoch && hasValidGrant(copy);
}

function planForTarget(room: RoomRecord, arrival: Arrival, copy: RoomStatus | undefined): RoomPlan {
  if (copy?.arrivalId !== arrival.arrivalId) return [{ type: "prepare", room, arrival }];
  if (copy.stage === "prepared") return { change: "commit", room, arrival };
  if (copy.stage !== "refused") return [];
  const { code = "failed", hung, message } = copy.refusal ?? {};
  return { change: "abort", room, cause: hung ? "hung" : code, detail: message };
}

function planForOwner(now: number, room: RoomRecord, copy: RoomStatus): RoomPlan {
  const members = withReportedPresence(room.members, copy.players, now);
  const seating = withReportedSeating(room, copy, now);
  if (members !== room.members || seating !== room.seating)
    return { change: "members", room, members, seating };
  const seated = newlySeated(room, copy);
  if (seated.length > 0) return { change: "confirm", room, seated };

  const { departure, checkpoint, result } = copy;
  const settled = now >= room.holdUntil;
  if (result && !room.finished && settled) return { change: "result", room, result };
  // A host lets go of a result only once it is recorded, so the store has lost it. There must be no second.
  if (!result && !room.finished && copy.seating?.phase === "finished") return { change: "finish", room };
  if (copy.parking && checkpoint) return { change: "park", room, checkpoint };

  const { arrival, epoch } = room;
  const isCurrentMove = departure !== undefined && departure.moveId === arrival?.arrivalId;
  if (isCurrentMove && departure.abort) return { change: "abort", room, cause: departure.abort };
  if (isCurrentMove && checkpoint && !arrival.loadable)
    return { change: "export", room, arrival, checkpoint };

  const roomId = room.spec.id;
  const orders: PlannedOrder[] = [];
  if (result && room.finished) orders.push({ type: "recorded", roomId });
  if (departure && !isCurrentMove && settled)
    orders.push({ type: "resume", roomId, moveId: departure.moveId });
  if (copy.stage === "running" && !departure && arrival) {
    orders.push({ type: "move", roomId, epoch, moveId: arrival.arrivalId, url: arrival.url });
  }
  if (copy.stage === "running" && room.closing) orders.push({ type: "close", roomId, epoch });
  orders.push(...memberOrders(room, copy));
  return orders;
}

function drop(copy: RoomStatus, reason: "restoring" | "closed"): PlannedOrder {
  return { type: "drop", roomId: copy.spec.id, arrivalId: copy.arrivalId, reason };
}
