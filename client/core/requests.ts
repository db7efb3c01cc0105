import type { Ended } from "../../protocol/messages.js";
import type { RatingChange, ReadyCheck, RoomRequest, Ticket, TicketRequest } from "../../protocol/rest.js";

export interface SearchOptions {
  /** Withdraws the ticket, or gives up the seat; the call then rejects with `ticket_cancelled`. */
  readonly signal?: AbortSignal;
  /** Called about once a second. */
  readonly onProgress?: (ticket: Ticket) => void;
}

export type Preferences = Pick<TicketRequest, "attributes" | "latencies">;

export interface QueueOptions extends SearchOptions, Preferences {
  /** Called once for each ready check; abort to decline. Without it, every match is accepted. */
  readonly onReadyCheck?: (check: ReadyCheck, accept: () => void) => void;
}

export type RoomOptions = SearchOptions & Omit<RoomRequest, "playlist" | "viewVersion">;

export interface RoomQuery {
  /** The `next` of the page before. */
  readonly after?: string | null;
  readonly limit?: number;
}

export interface MatchResult extends Omit<Ended, "type"> {
  readonly roomId: string;
  readonly playlist: string;
  readonly recordedAt: string;
  /** Why, for an outcome that the game did not choose. */
  readonly reason: string | null;
  readonly ticks: number;
  readonly players: readonly {
    readonly playerId: string;
    readonly team: number;
    readonly abandoned: boolean;
  }[];
  /** Present if it changed any. */
  readonly ratings?: readonly RatingChange[];
}
