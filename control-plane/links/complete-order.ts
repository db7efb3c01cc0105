import type { RoomOrder, StandbyGrant } from "../../runtime/link/messages.js";
import { readSaved } from "../rooms/moves.js";
import type { PlannedOrder } from "../rooms/plan-room.js";
import { parkingOf } from "../rooms/room-state.js";
import { standbyOf, type OwnedRoom, type ReservedRoom, type RoomStandby } from "../rooms/room.js";
import { joinToken, routeTo, type TokenContext } from "../rooms/seats.js";
import type { Transaction } from "../store/transaction.js";

/** Long, since an owner goes on trying a standby that it cannot reach, and since clocks differ. */
const STANDBY_PASS_SECONDS = 24 * 3600;

/** Adds the checkpoint or the signatures that an order needs. A host that `fetches` gets no checkpoint this way. */
export async function completeOrder(
  context: TokenContext,
  tx: Transaction,
  order: PlannedOrder,
  fetches: boolean,
): Promise<RoomOrder | undefined> {
  if (!("room" in order)) return order;
  if (order.type === "prepare") return prepareOrder(tx, order.room, fetches);
  const { spec, epoch, members, state } = order.room;
  const { owner } = state;
  const roomId = spec.id;
  if (order.type === "own") {
    const grant = context.signer.signGrant({ roomId, hostId: owner.hostId, epoch });
    return { type: "own", roomId, arrivalId: owner.arrivalId, epoch, grant };
  }
  const standby = standbyOf(order.room);
  if (order.type === "standby") {
    const grant = standby && (await standbyGrant(context, order.room, standby));
    return { type: "standby", roomId, epoch, replaces: order.replaces, standby: grant };
  }
  if (order.type === "retire") {
    const { id, successor } = standby!;
    const grant = successor && { successor: await standbyGrant(context, order.room, successor) };
    return { type: "retire", roomId, standbyId: id, ...grant };
  }
  // Each socket keeps its own generation, so that a redirect cannot displace a newer connection.
  const tokens = order.copy.players
    .filter(({ playerId, attached }) => attached && members.some((member) => member.playerId === playerId))
    .map(async ({ playerId, generation }): Promise<[string, string]> => [
      playerId,
      await joinToken(context, order.room, owner, playerId, generation),
    ]);
  return { type: "redirect", roomId, epoch, url: owner.url, tokens: await Promise.all(tokens) };
}

async function prepareOrder(
  tx: Transaction,
  room: ReservedRoom,
  fetches: boolean,
): Promise<RoomOrder | undefined> {
  const { kind, target } = room.state;
  const start = { type: "prepare", arrivalId: target.arrivalId, spec: room.spec } as const;
  const { rewound = false, failedLoads, wakeId, hasCheckpoint } = parkingOf(room) ?? {};
  if (kind === "starting" || (wakeId && !hasCheckpoint)) return start;
  const prepare = {
    ...start,
    rewound,
    // The journal may end in the very step that hangs or kills a host.
    ...(failedLoads && { skipsJournal: true }),
    rehearse: (kind === "moving" || wakeId !== undefined) && target.build.version !== room.build.version,
  };
  if (target.arrivalId === standbyOf(room)?.id) return { ...prepare, source: "standby" };
  if (fetches) return { ...prepare, source: "store" };
  const saved = await readSaved(tx, room.spec.id);
  return saved && { ...prepare, ...saved };
}

async function standbyGrant(
  context: TokenContext,
  room: OwnedRoom,
  standby: RoomStandby,
): Promise<StandbyGrant> {
  const { id, hostId, url, peerUrl, isRemote, epoch } = standby;
  const now = Math.floor(context.clock.now() / 1000);
  const named = { jti: id, room: room.spec.id, epoch };
  const pass = await context.signer.signStandbyPass({
    ...named,
    exp: now + STANDBY_PASS_SECONDS,
    owner: room.state.owner.hostId,
    standby: hostId,
  });
  if (!context.gatewayUrl) return { id, peerUrl, pass, isRemote, url };
  // Expired, and for no player: it only tells a gateway where the standby is.
  const route = await context.signer.signJoin({
    ...named,
    exp: now,
    sub: "",
    host: hostId,
    generation: 0,
    ...routeTo(context, standby),
  });
  return { id, peerUrl, pass, isRemote, url, route };
}
