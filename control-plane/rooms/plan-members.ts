import { isDeepStrictEqual } from "node:util";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { isInvited, type Member, type RoomRecord, type Seating } from "../records/room.js";
import { isEarlierStay } from "./members.js";

/** Returns the stored one when nothing is new. */
export function withReportedSeating(room: RoomRecord, { seating }: RoomStatus, now: number): Seating | null {
  if (!seating || room.spec.rated) return room.seating;
  const { phase, bots, playedMs } = seating;
  const playingSince = room.seating?.playingSince ?? (phase === "playing" ? now - playedMs : null);
  const reported = { phase, bots, playingSince };
  return isDeepStrictEqual(reported, room.seating) ? room.seating : reported;
}

/** The invited members whose seats the host has ready. A party is seated together or not at all. */
export function newlySeated({ members }: RoomRecord, { seating, players, result }: RoomStatus): Member[] {
  if (!seating || result || seating.phase === "finished") return [];
  const isReady = ({ playerId, late }: Member): boolean =>
    seating.latecomers.some(
      (each) => each.playerId === playerId && each.generation === late?.generation && each.ready,
    ) && players.some((each) => each.playerId === playerId && each.presence !== "gone");
  const invited = members.filter(isInvited);
  return invited.filter(({ ticketId }) =>
    invited.every((each) => each.ticketId !== ticketId || isReady(each)),
  );
}

/** Brings the players of the owner's copy into line with the record. */
export function memberOrders(
  { spec, members, epoch }: RoomRecord,
  copy: RoomStatus,
): Extract<RoomOrder, { type: "release" | "invite" }>[] {
  const staying = new Map(
    members.filter(({ presence }) => presence !== "gone").map((each) => [each.playerId, each]),
  );
  const present = new Set<string>();
  const playerIds: string[] = [];
  for (const player of copy.players) {
    const member = staying.get(player.playerId);
    const isMeant = member !== undefined && !isEarlierStay(player, member);
    const lingers = player.attached || player.presence !== "gone";
    if (isMeant || lingers) present.add(player.playerId);
    if (!isMeant && lingers) playerIds.push(player.playerId);
  }
  // Also one who was confirmed, if the room was restored from before their invitation.
  const players = [...staying.values()].flatMap(({ playerId, team, late }) =>
    late && !present.has(playerId) ? { playerId, team, name: late.name, generation: late.generation } : [],
  );
  const roomId = spec.id;
  return [
    ...(playerIds.length > 0 ? [{ type: "release", roomId, playerIds } as const] : []),
    ...(players.length > 0 && copy.stage === "running"
      ? [{ type: "invite", roomId, epoch, players } as const]
      : []),
  ];
}
