import type { LobbyMember, LobbyView } from "../../protocol/lobby.js";
import { Table } from "../store/table.js";

export interface LobbyMemberRecord extends LobbyMember {
  /** Of the client that marked them ready, if it said. */
  readonly viewVersion: string | null;
  readonly latencies: Readonly<Record<string, number>>;
  /** When they were first found neither connected nor in a seat. */
  readonly awaySince: number | null;
  /** Their game socket is all that shows them to be connected. */
  readonly isOnlyPlaying: boolean;
}

export interface LobbyRecord extends Pick<
  LobbyView,
  "id" | "code" | "revision" | "state" | "playlist" | "bots" | "leaderId" | "ticketId" | "roomId"
> {
  readonly members: readonly LobbyMemberRecord[];
  /** The last players to be kicked, for whom the code no longer works. */
  readonly kicked: readonly string[];
  /** When time alone may next change it. */
  readonly checkAt: number;
}

/** A lease on being connected. It expires unless the member asks, or keeps an event socket open. */
export interface Presence {
  readonly until: number;
}

export const LOBBY_CHECKS = "lobby-checks";

export const lobbies = new Table<LobbyRecord>({
  name: "lobby",
  format: 1,
  entries: (member, lobby) => [{ index: LOBBY_CHECKS, member, score: lobby.checkAt }],
});
/** A lobby's id, by its code. */
export const lobbyCodes = new Table<string>({ name: "lobby-code", format: 1 });
/** A lobby's id, by player. Joining goes through this record, so a player has one lobby. */
export const memberships = new Table<string>({ name: "membership", format: 1 });
export const presences = new Table<Presence>({ name: "presence", format: 1 });
