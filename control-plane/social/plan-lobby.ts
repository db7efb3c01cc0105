import type { LobbyMemberRecord, LobbyRecord, Presence } from "./lobby.js";

/** How often a lobby is looked at while it depends on a ticket or a room, in case a notice is lost. */
const RECHECK_MS = 3000;
/** A lease ends by the store's clock, which may be behind ours. */
const MIN_CHECK_MS = 250;

/** What the store shows of one member. */
export interface Signs {
  readonly presence: Presence | undefined;
  /** The room that holds a seat for them, through the grace too. */
  readonly seat: { readonly roomId: string; readonly isAway: boolean } | undefined;
}

/** Of the lobby's ticket: still open, matched to this room, or neither. */
export type Search = "open" | { readonly roomId: string } | "over";

/** The lobby as it should be now. Members whose time is up are left out. */
export function planLobby(
  lobby: LobbyRecord,
  world: { readonly search: Search; readonly signs: readonly Signs[]; readonly now: number },
  awayMs: number,
): LobbyRecord {
  const { search, signs, now } = world;
  const roomId = typeof search === "object" ? search.roomId : lobby.roomId;
  const isPlaying = signs.some(({ seat }) => seat?.roomId === roomId);
  const state = search === "open" ? "searching" : isPlaying ? "playing" : "open";
  const checks = state === "open" ? [] : [now + RECHECK_MS];
  const members: LobbyMemberRecord[] = [];

  lobby.members.forEach((member, position) => {
    const { presence, seat } = signs[position] ?? {};
    const isOnlyPlaying = !presence && seat?.isAway === false;
    const awaySince = presence || seat ? null : (member.awaySince ?? now);
    if (awaySince !== null && now >= awaySince + awayMs) return;
    checks.push(presence?.until ?? (awaySince === null ? now + RECHECK_MS : awaySince + awayMs));
    const ready = member.ready && typeof search !== "object";
    members.push({ ...member, ready, connected: !!presence || isOnlyPlaying, awaySince, isOnlyPlaying });
  });

  const leader = members.find((member) => member.playerId === lobby.leaderId);
  const heir = members.find((member) => member.connected) ?? leader ?? members[0];
  return {
    ...lobby,
    state,
    ticketId: state === "searching" ? lobby.ticketId : null,
    roomId: state === "playing" ? roomId : null,
    leaderId: leader?.connected ? leader.playerId : (heir?.playerId ?? lobby.leaderId),
    members,
    checkAt: Math.max(now + MIN_CHECK_MS, Math.min(...checks)),
  };
}
