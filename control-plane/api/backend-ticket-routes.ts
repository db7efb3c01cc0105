import { Type } from "@sinclair/typebox";
import { MAX_PLAYERS_PER_ROOM } from "../../runtime/link/room-status.js";
import { MAX_PARTY_SIZE } from "../matchmaking/ticket-order.js";
import { cancelTicket } from "../matchmaking/tickets.js";
import { BACKEND_ROUTE, NamedPlayer } from "./backend-schemas.js";
import { awaitAnyTicket, openBackendTicket } from "./backend-tickets.js";
import { IdParams, NoContent, problems, strict, Ticket, TicketFields, WaitSeconds } from "./schemas.js";
import type { Api, Services } from "./services.js";

/** Enough to name every player of the largest room. */
const MAX_ROOM_BODY_BYTES = 128 * 1024;

const SeatedPlayer = Type.Object(
  {
    ...NamedPlayer.properties,
    team: Type.Optional(Type.Integer({ minimum: 0, description: "Without it, the team with most room." })),
  },
  strict,
);
const opened = {
  200: Ticket,
  201: Ticket,
  ...problems(
    "unauthorized",
    "unknown_playlist",
    "party_too_large",
    "team_full",
    "already_queued",
    "already_in_room",
    "outdated_client",
  ),
};

export function addBackendTicketRoutes(api: Api, { context, notices }: Services): void {
  api.post(
    "/v1/backend/tickets",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Queue a player, or a party",
        description:
          "Asking again for the same players and playlist returns the same ticket, with status 200.",
        body: Type.Object(
          { ...TicketFields, players: Type.Array(NamedPlayer, { minItems: 1, maxItems: MAX_PARTY_SIZE }) },
          strict,
        ),
        response: opened,
      },
    },
    async (request, reply) => {
      const { ticket, created } = await openBackendTicket(context, request.body, { kind: "match" });
      return reply.status(created ? 201 : 200).send(ticket);
    },
  );

  api.post(
    "/v1/backend/rooms",
    {
      bodyLimit: MAX_ROOM_BODY_BYTES,
      schema: {
        ...BACKEND_ROUTE,
        summary: "Start a private room with named players",
        description: "Gives a ticket, which is `matched`, with a `roomId`, once a host has the room.",
        body: Type.Object(
          {
            ...TicketFields,
            players: Type.Array(SeatedPlayer, { minItems: 1, maxItems: MAX_PLAYERS_PER_ROOM }),
            bots: Type.Optional(
              Type.Boolean({ description: "Whether bots take the other seats. By default they do not." }),
            ),
          },
          strict,
        ),
        response: opened,
      },
    },
    async (request, reply) => {
      const { bots = false, ...order } = request.body;
      const { ticket, created } = await openBackendTicket(context, order, {
        kind: "start",
        access: "private",
        bots,
      });
      return reply.status(created ? 201 : 200).send(ticket);
    },
  );

  api.get(
    "/v1/backend/tickets/:id",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Read any ticket, and keep it alive",
        description: "With `wait`, the answer comes when the search ends or that many seconds have passed.",
        params: IdParams,
        querystring: Type.Object({
          wait: WaitSeconds,
        }),
        response: { 200: Ticket, ...problems("unauthorized", "ticket_not_found", "outdated_client") },
      },
    },
    (request) => {
      const poll = { ticketId: request.params.id, waitMs: (request.query.wait ?? 0) * 1000 };
      return awaitAnyTicket(context, notices, poll, () => request.socket.destroyed);
    },
  );

  api.delete(
    "/v1/backend/tickets/:id",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Cancel any ticket",
        description: "Succeeds only if its players will not be matched.",
        params: IdParams,
        response: { 204: NoContent, ...problems("unauthorized", "ticket_not_found", "already_matched") },
      },
    },
    async (request, reply) => {
      await cancelTicket(context, null, request.params.id);
      return reply.status(204).send(null);
    },
  );
}
