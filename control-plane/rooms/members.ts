import type { PlayerStatus, RoomStatus } from "../../runtime/link/room-status.js";
import { isInvited, type Member } from "../records/room.js";

/** Merges a host's word into the stored members. Returns the same array when nothing is new. */
export function withReportedPresence(
  members: readonly Member[],
  reported: readonly PlayerStatus[],
  now: number,
): readonly Member[] {
  const byId = new Map(reported.map((player) => [player.playerId, player]));
  const merged = members.map((member) => {
    const player = byId.get(member.playerId);
    if (!player || member.presence === "gone" || isInvited(member) || isEarlierStay(player, member))
      return member;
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

/** Whether a host's word is of the player's stay before their latest invitation. */
export function isEarlierStay(player: PlayerStatus, { late }: Member): boolean {
  return player.generation < (late?.generation ?? 0);
}

/**
 * Adds the players of a host's copy whom the store has forgotten. It also brings back those whom the copy
 * still has, short of a kick: an older copy, reported first, may have seen them go only because they moved.
 */
export function withReportedPlayers(members: readonly Member[], copy: RoomStatus): Member[] {
  const { spec, seating } = copy;
  const unknown = { ticketId: null, generation: 0, presence: "expected", graceEndsAt: null } as const;
  const all = new Map<string, Member>();
  for (const { playerId, team } of spec.players) all.set(playerId, { ...unknown, playerId, team });
  for (const { playerId, team, name, generation } of seating?.latecomers ?? [])
    all.set(playerId, { ...unknown, playerId, team, generation, late: { name, generation, deadline: null } });
  const staying = new Map(
    copy.players.filter(({ presence }) => presence !== "gone").map((each) => [each.playerId, each]),
  );
  for (const member of members) {
    const player = staying.get(member.playerId);
    const isBack = member.presence === "gone" && !member.kicked && player && !isEarlierStay(player, member);
    all.set(member.playerId, isBack ? { ...member, presence: "expected" } : member);
  }
  return [...all.values()];
}

export function withMember(members: readonly Member[], playerId: string, change: Partial<Member>): Member[] {
  return members.map((member) => (member.playerId === playerId ? { ...member, ...change } : member));
}
