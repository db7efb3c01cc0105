import { Table } from "../store/table.js";

export interface TicketRecord {
  readonly id: string;
  readonly playlist: string;
  readonly playerId: string;
  readonly name: string;
  /** Null for a client that did not say. */
  readonly viewVersion: string | null;
  /** `placed` has a room that its host has yet to confirm. Players see it as `searching`. */
  readonly status: "searching" | "placed" | "matched" | "cancelled" | "expired";
  readonly roomId: string | null;
  readonly createdAt: number;
  readonly closedAt: number | null;
  /** Put off each time that its owner asks. */
  readonly expiresAt: number;
  /** Rooms that failed to start for it, and when it may be matched again. */
  readonly failures: number;
  readonly retryAt: number;
}

/** Everything that claims a player goes through this record, so there is one claim at a time. */
export interface PlayerRecord {
  readonly ticketId: string | null;
  readonly roomId: string | null;
}

export const TICKET_EXPIRIES = "ticket-expiries";
export const queueOf = (playlist: string): string => `queue:${playlist}`;

export const tickets = new Table<TicketRecord>({
  name: "ticket",
  format: 1,
  entries: (member, ticket) =>
    ticket.status === "searching"
      ? [
          { index: queueOf(ticket.playlist), member, score: ticket.createdAt },
          { index: TICKET_EXPIRIES, member, score: ticket.expiresAt },
        ]
      : [],
});
export const players = new Table<PlayerRecord>({ name: "player", format: 1 });
