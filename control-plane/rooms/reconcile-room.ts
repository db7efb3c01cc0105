import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { resultHorizon, results } from "../results/result.js";
import type { Transaction } from "../store/transaction.js";
import { abortArrival, commitArrival, storeExport } from "./arrivals.js";
import { finishRoom, recordResult } from "./endings.js";
import { confirmInvitations } from "./latecomers.js";
import { adoptRoom, loseRoom, parkRoom } from "./ownership.js";
import { planRoom, type PlannedOrder, type RoomChange } from "./plan-room.js";
import { saveRoom } from "./room-writes.js";
import { checkpoints, rooms, type Place, type RoomRecord } from "./room.js";
import { joinToken } from "./seats.js";

const MAX_CHANGES = 10;

export type Reporter = Omit<Place, "arrivalId">;

export interface Reconciled {
  /** To be sent only once the transaction has committed. */
  readonly orders: RoomOrder[];
  /** A hold postpones something, so look again shortly. */
  readonly held: boolean;
}

/** Carries out `planRoom` for one host's copy of a room. */
export async function reconcileRoom(
  context: Context,
  tx: Transaction,
  host: Reporter,
  roomId: string,
  copy: RoomStatus | undefined,
): Promise<Reconciled> {
  const { hostId } = host;
  const now = context.clock.now();
  const hasValidGrant = ({ grant, epoch }: RoomStatus): boolean =>
    context.signer.verifyGrant(grant ?? "", { roomId, hostId, epoch });

  for (let changes = 0; changes <= MAX_CHANGES; changes++) {
    const room = await tx.get(rooms, roomId);
    const hasResult = !room && copy !== undefined && (await hasEnded(tx, copy));
    const plan = planRoom({ now, hostId, room, copy, hasResult, hasValidGrant });
    if (Array.isArray(plan)) {
      const orders = await Promise.all(plan.map((order) => complete(context, tx, order)));
      return { orders: orders.filter((order) => order !== undefined), held: now < (room?.holdUntil ?? 0) };
    }
    await apply(context, tx, host, room, plan);
  }
  throw new Error(`The plan for room ${roomId} does not settle.`);
}

/**
 * For a room with no record, whose host may have been frozen while it ended elsewhere. An epoch is a time, and
 * a room that the store has merely forgotten is newer than any result which the store remembers removing.
 */
async function hasEnded(tx: Transaction, { spec, epoch }: RoomStatus): Promise<boolean> {
  return (
    (await tx.get(results, spec.id)) !== undefined || epoch <= ((await tx.peek(resultHorizon, "")) ?? -1)
  );
}

async function apply(
  context: Context,
  tx: Transaction,
  host: Reporter,
  known: RoomRecord | undefined,
  plan: RoomChange,
): Promise<void> {
  switch (plan.change) {
    case "adopt":
      return adoptRoom(context, tx, known, plan.copy, { ...host, arrivalId: plan.copy.arrivalId });
    case "commit":
      return commitArrival(context, tx, plan.room, plan.arrival);
    case "abort":
      return abortArrival(context, tx, plan.room, plan.cause, plan.detail);
    case "export":
      return storeExport(context, tx, plan.room, plan.arrival, plan.checkpoint);
    case "park":
      return parkRoom(context, tx, plan.room, plan.checkpoint);
    case "lose":
      // If the store has forgotten a move, the real owner is about to report.
      return loseRoom(
        context,
        tx,
        plan.room,
        context.clock.now() + context.settings.fleet.settleSeconds * 1000,
      );
    case "result":
      return recordResult(context, tx, plan.room, plan.result);
    case "finish":
      return finishRoom(context, tx, plan.room);
    case "confirm":
      return confirmInvitations(context, tx, plan.room, plan.seated);
    case "members":
      saveRoom(tx, plan.room, { members: plan.members, seating: plan.seating });
  }
}

async function complete(
  context: Context,
  tx: Transaction,
  order: PlannedOrder,
): Promise<RoomOrder | undefined> {
  switch (order.type) {
    case "prepare": {
      const { spec, owner, parked } = order.room;
      const { arrivalId } = order.arrival;
      if (!owner && !parked) return { type: "prepare", arrivalId, spec };
      const saved = await tx.peek(checkpoints, spec.id);
      return (
        saved && {
          type: "prepare",
          arrivalId,
          spec,
          checkpoint: saved.bytes,
          rewound: parked?.rewound ?? false,
          rehearse: !parked && order.arrival.build.version !== order.room.build.version,
        }
      );
    }
    case "own": {
      const { epoch, spec } = order.room;
      const grant = context.signer.signGrant({ roomId: spec.id, hostId: order.owner.hostId, epoch });
      return { type: "own", roomId: spec.id, arrivalId: order.owner.arrivalId, epoch, grant };
    }
    case "redirect": {
      const { room, owner, copy } = order;
      // Each socket keeps its own generation, so that a redirect cannot displace a newer connection.
      const tokens = copy.players
        .filter(
          ({ playerId, attached }) => attached && room.members.some((member) => member.playerId === playerId),
        )
        .map(async ({ playerId, generation }): Promise<[string, string]> => [
          playerId,
          await joinToken(context, room, owner, playerId, generation),
        ]);
      return {
        type: "redirect",
        roomId: room.spec.id,
        epoch: room.epoch,
        url: owner.url,
        tokens: await Promise.all(tokens),
      };
    }
    default:
      return order;
  }
}
