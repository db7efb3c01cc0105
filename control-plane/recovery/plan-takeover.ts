import type { Orphan, StandbyOrder } from "../../runtime/link/messages.js";
import type { Heartbeat } from "../fleet/host.js";
import { targetOf } from "../rooms/room-state.js";
import { isIn, standbyOf, type OwnedRoom, type RoomIn, type RoomRecord } from "../rooms/room.js";

/*
 * A takeover is a restore whose target already has the room, as its standby:
 *
 * 1. The standby reports that it has lost the owner. If the control plane has too, the room is parked and reserved.
 * 2. The standby is told `seal`, and stops answering the owner. It is told `prepare`, and replays the journal.
 * 3. The commit that raises the epoch follows, as in any move.
 *
 * A standby that cannot take the room has handed it to the store by then, for any host to replay.
 */

/** A killed host's sockets close together, but its replica may take a moment to say so. */
const CLOSING_MS = 250;
const CLOSING_POLL_MS = 15;
/** How long the owner has to drop its standby, and a player to say that they hear the room. */
const VETO_MS = 450;
const RETRY_MS = 250;

export interface TakeoverFacts {
  readonly now: number;
  readonly hostId: string;
  readonly room: RoomRecord | undefined;
  /** What this host has reported of the room as its standby, and for how long the store could be told. */
  readonly orphan: (Orphan & { readonly forMs: number }) | undefined;
  readonly ownerHeartbeat: Heartbeat | undefined;
}

export type TakeoverChange =
  | { change: "ask" | "disown"; room: OwnedRoom }
  | { change: "takeOver" | "forgetStandby"; room: RoomIn<"parked"> };

export interface TakeoverOrders {
  readonly orders: StandbyOrder[];
  /** When to plan again, even if nothing has changed. */
  readonly againInMs?: number;
}

const wait = (againInMs: number): TakeoverOrders => ({ orders: [], againInMs });

/** What one host is to do as a room's standby. `mayHost` is false once it is known that it cannot run the room. */
export function planTakeover(facts: TakeoverFacts, mayHost = true): TakeoverChange | TakeoverOrders {
  const { now, hostId, room, orphan } = facts;
  const standby = room && standbyOf(room);
  const isStandby = standby?.hostId === hostId;
  const dismissal = (): TakeoverOrders => ({
    orders: [{ type: "dismiss", roomId: orphan!.roomId, standbyId: orphan!.standbyId }],
  });
  // The owner may have reported that this successor has the room, so it may yet become the standby.
  if (orphan && orphan.standbyId === standby?.successor?.id) return wait(RETRY_MS);
  if (orphan && !(isStandby && orphan.standbyId === standby.id))
    return { ...dismissal(), ...(isStandby && { againInMs: RETRY_MS }) };
  if (!room || !isStandby) return { orders: [] };

  if (isIn(room, "running", "moving")) {
    if (!orphan) return { orders: [] };
    return orphan.cause === "missing" ? dismissal() : judgeOwner(room, orphan, facts);
  }
  const seal: StandbyOrder[] = [{ type: "seal", roomId: room.spec.id, standbyId: standby.id }];
  if (!isIn(room, "parked"))
    return { orders: orphan?.cause === "sealed" || orphan?.cause === "missing" ? [] : seal };
  if (orphan?.cause === "missing") return { change: "forgetStandby", room };
  if (now < room.holdUntil) return wait(room.holdUntil - now);
  // A sealed room that is parked has been tried here, and now waits for its bytes to reach the store.
  if (mayHost && orphan?.cause !== "sealed") return { change: "takeOver", room };
  return { orders: seal, againInMs: 4 * RETRY_MS };
}

function judgeOwner(
  room: OwnedRoom,
  { cause, forMs }: NonNullable<TakeoverFacts["orphan"]>,
  { now, ownerHeartbeat }: TakeoverFacts,
): TakeoverChange | TakeoverOrders {
  // A move that has its export ends within seconds, and loses nothing.
  if (targetOf(room)?.loadable || now < room.holdUntil) return wait(RETRY_MS);
  // A standby is sealed only after this change, so the store has lost it.
  if (cause === "sealed") return { change: "disown", room };
  if (cause === "closed" && ownerHeartbeat?.linked === false) return { change: "disown", room };
  if (cause === "closed" && forMs < CLOSING_MS) return wait(CLOSING_POLL_MS);
  if (now < room.trustedUntil) return wait(RETRY_MS);
  const askedAt = room.state.silence?.askedAt;
  if (!askedAt) return { change: "ask", room };
  const leftMs = VETO_MS - Math.min(now - askedAt, forMs);
  return leftMs > 0 ? wait(Math.min(leftMs, VETO_MS)) : { change: "disown", room };
}
