import type { Assignment } from "../../protocol/rest.js";
import type { Context } from "../context.js";
import type { Member, Place, RoomRecord } from "../records/room.js";

export function joinToken(
  context: Context,
  room: RoomRecord,
  owner: Place,
  playerId: string,
  generation: number,
): Promise<string> {
  return context.signer.signJoin({
    jti: context.newId(),
    exp: Math.ceil(context.clock.now() / 1000 + context.settings.api.joinTokenSeconds),
    sub: playerId,
    room: room.spec.id,
    host: owner.hostId,
    epoch: room.epoch,
    generation,
    ...(context.gatewayUrl && { address: owner.url }),
  });
}

export async function assignmentOf(
  context: Context,
  room: RoomRecord,
  owner: Place,
  member: Member,
): Promise<Assignment> {
  const token = await joinToken(context, room, owner, member.playerId, member.generation);
  return { roomId: room.spec.id, url: context.gatewayUrl ?? owner.url, token };
}
