import type { JsonObject } from "./json.js";
import type { TicketRequest } from "./rest.js";

export interface LobbyMember {
  readonly playerId: string;
  readonly name: string;
  /** Null for any team. */
  readonly team: number | null;
  readonly ready: boolean;
  readonly connected: boolean;
  /** Those that they will play. Absent for any. */
  readonly roles?: readonly string[];
}

/** A lobby as one of its members sees it. */
export interface LobbyView {
  readonly id: string;
  readonly code: string;
  /** Rises with every change. */
  readonly revision: number;
  readonly state: "open" | "searching" | "playing";
  readonly playlist: string;
  readonly teams: number;
  readonly teamSize: number;
  /** The role of each of a team's seats, in a playlist with roles. */
  readonly roles?: readonly string[];
  /** Whether bots fill the empty seats of a room of its own. */
  readonly bots: boolean;
  readonly leaderId: string;
  /** The id of the player who is reading. */
  readonly you: string;
  /** Oldest first. */
  readonly members: readonly LobbyMember[];
  /** Set while it is searching. */
  readonly ticketId: string | null;
  /** Set while it is playing. */
  readonly roomId: string | null;
}

/** What the leader chooses. */
export interface LobbyRules {
  readonly playlist: string;
  /** True if absent. */
  readonly bots?: boolean;
}

/** What a member chooses. Whatever is left out stays as it is. */
export interface MemberChoices
  extends Partial<Pick<LobbyMember, "team" | "ready">>, Pick<TicketRequest, "latencies" | "roles" | "avoid"> {
  /** Null for none. */
  readonly data?: JsonObject | null;
}
