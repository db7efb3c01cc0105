import type { TicketRequest } from "./rest.js";

export interface LobbyMember {
  readonly playerId: string;
  readonly name: string;
  /** Null for any team. */
  readonly team: number | null;
  readonly ready: boolean;
  readonly connected: boolean;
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

/** What a member chooses. */
export type MemberChoices = Partial<Pick<LobbyMember, "team" | "ready">> & Pick<TicketRequest, "latencies">;
