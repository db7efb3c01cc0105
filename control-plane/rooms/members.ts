import type { PlayerStatus } from "../../runtime/link/room-status.js";
import type { Member } from "../records/room.js";

/** Merges a host's word into the stored members. Returns the same array when nothing is new. */
export function withReportedPresence(
  members: readonly Member[],
  reported: readonly PlayerStatus[],
  now: number,
): readonly Member[] {
  const byId = new Map(reported.map((player) => [player.playerId, player]));
  const merged = members.map((member) => {
    const player = byId.get(member.playerId);
    if (!player || member.presence === "gone") return member;
    if (player.presence === member.presence && player.generation <= member.generation) return member;
    return {
      ...member,
      presence: player.presence,
      generation: Math.max(member.generation, player.generation),
      graceEndsAt: player.graceMsLeft === null ? null : now + player.graceMsLeft,
    };
  });
  return merged.every((member, position) => member === members[position]) ? members : merged;
}

export function withMember(members: readonly Member[], playerId: string, change: Partial<Member>): Member[] {
  return members.map((member) => (member.playerId === playerId ? { ...member, ...change } : member));
}
