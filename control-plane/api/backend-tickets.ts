import { MatchfleetError } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/rest.js";
import { checkedPlayerId } from "../auth/player-id.js";
import { checkedName } from "../auth/player-text.js";
import type { Context } from "../core/context.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { openTicket, type Opened } from "../matchmaking/open-ticket.js";
import type { TicketOrder } from "../matchmaking/ticket-order.js";
import { readTicket } from "../matchmaking/tickets.js";
import { transact } from "../store/transaction.js";
import { tickets, type Goal, type TicketMember } from "../tickets/ticket.js";

/** Half of the shortest time that a ticket may be left unasked. */
const REREAD_MS = 1000;

type BackendOrder = Omit<TicketOrder, "ownerId" | "members" | "goal"> & {
  readonly players: readonly TicketMember[];
};

/** Opens a ticket for the players that the studio's backend names. */
export function openBackendTicket(
  context: Context,
  { players, ...order }: BackendOrder,
  goal: Goal,
): Promise<Opened> {
  const members = players.map((player, position) => ({
    ...player,
    playerId: checkedPlayerId(player.playerId, `body.players.${position}.playerId`),
    name: checkedName(player.name, `body.players.${position}.name:`),
  }));
  return transact(context.store, (tx) => openTicket(context, tx, { ...order, ownerId: null, members, goal }));
}

/** Any ticket, as soon as its search ends, the wait is over, or nobody waits any more. */
export async function awaitAnyTicket(
  context: Context,
  notices: PlayerNotices,
  { ticketId, waitMs }: { readonly ticketId: string; readonly waitMs: number },
  isAbandoned: () => boolean,
): Promise<Ticket> {
  // Each member hears of every change, so one of them is enough to listen for.
  const member = (await transact(context.store, (tx) => tx.peek(tickets, ticketId)))?.members[0];
  if (!member) throw new MatchfleetError("ticket_not_found", `There is no ticket ${ticketId}.`);
  return notices.poll(
    member.playerId,
    { waitMs, rereadMs: REREAD_MS },
    () => readTicket(context, null, ticketId),
    ({ status }) => status !== "searching" || isAbandoned(),
  );
}
