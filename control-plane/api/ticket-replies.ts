import type { FastifyReply, FastifyRequest } from "fastify";
import type { Ticket } from "../../protocol/rest.js";
import { openAndAwait, type Opened } from "../matchmaking/tickets.js";
import { answerRepeatsWith } from "./idempotency.js";
import type { Services } from "./services.js";

interface TicketOrder {
  /** Null for the backend. */
  readonly playerId: string | null;
  /** Any one of the ticket's players. */
  readonly memberId: string;
  readonly open: () => Promise<Opened>;
}

/** Answers a request that makes a ticket: at once or, with `wait`, when a read with that wait would. */
export async function answerWithTicket(
  { context, notices }: Pick<Services, "context" | "notices">,
  request: FastifyRequest & { readonly query: { readonly wait?: number } },
  reply: FastifyReply,
  { playerId, memberId, open }: TicketOrder,
): Promise<Ticket> {
  const waitMs = (request.query.wait ?? 0) * 1000;
  const openAndKeep = async (): Promise<Opened> => {
    const opened = await open();
    reply.status(opened.created ? 201 : 200);
    if (waitMs > 0) await answerRepeatsWith(context, reply, opened.ticket);
    return opened;
  };
  const isAbandoned = (): boolean => request.socket.destroyed;
  return (await openAndAwait(context, notices, { playerId, memberId, waitMs }, openAndKeep, isAbandoned))
    .ticket;
}
