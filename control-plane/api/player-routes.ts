import { Type } from "@sinclair/typebox";
import { MatchfleetError } from "../../protocol/errors.js";
import { Id, nullable } from "../../runtime/link/room-status.js";
import { bearerOf } from "../auth/authenticate.js";
import { guestId } from "../auth/player-id.js";
import { checkedName, MAX_NAME_LENGTH } from "../auth/player-text.js";
import type { Context } from "../core/context.js";
import { createTicket } from "../matchmaking/open-ticket.js";
import { acceptMatch, awaitTicket, cancelTicket, type TicketContext } from "../matchmaking/tickets.js";
import { reportSilence } from "../recovery/silence.js";
import { listRatings } from "../results/ratings.js";
import { findRoom, leaveRoom, rejoin } from "../rooms/seats.js";
import { findSearch } from "../social/find-search.js";
import { callerOf, playerOf } from "./callers.js";
import { RateLimit } from "./rate-limit.js";
import {
  Assignment,
  IdParams,
  NoContent,
  pageOf,
  playerProblems,
  problems,
  Rating,
  strict,
  Ticket,
  TicketFields,
  WaitSeconds,
} from "./schemas.js";
import type { Api, Services } from "./services.js";

export function addGuestRoute(api: Api, context: TicketContext, enabled: boolean): void {
  const { guestsPerMinute, guestTokenHours } = context.settings.api;
  const guests = new RateLimit(context, "guests", guestsPerMinute);
  api.post(
    "/v1/guests",
    {
      schema: {
        tags: ["players"],
        security: [],
        summary: "Sign in as a new guest",
        description: "With a guest's valid token as `Authorization: Bearer`, it renames that guest instead.",
        body: Type.Object(
          { name: Type.String({ description: `Visible text of up to ${MAX_NAME_LENGTH} characters.` }) },
          strict,
        ),
        response: {
          201: Type.Object({ playerId: Type.String(), token: Type.String() }),
          ...problems("guests_disabled", "rate_limited"),
        },
      },
      async onRequest(request) {
        if (!enabled) throw new MatchfleetError("guests_disabled", "This fleet does not allow guests.");
        await guests.spend(callerOf(request).id);
      },
    },
    async (request, reply) => {
      const name = checkedName(request.body.name);
      const player = { id: await idFor(context, request.headers.authorization), name };
      const token = await context.signer.signGuest(player, context.clock.now() + guestTokenHours * 3_600_000);
      return reply.status(201).send({ playerId: player.id, token });
    },
  );
}

/** A guest's valid token keeps its id. Any other token is ignored, so that an expired guest can sign in anew. */
async function idFor(
  { signer, newId }: Pick<Context, "newId" | "signer">,
  authorization: string | undefined,
): Promise<string> {
  const token = bearerOf(authorization);
  const guest = token ? await signer.verifyGuest(token).catch(() => undefined) : undefined;
  return guest?.id ?? guestId(newId());
}

export function addPlayerRoutes(api: Api, services: Services): void {
  const { context } = services;
  const common = { tags: ["players"], security: [{ player: [] }] };

  api.post(
    "/v1/tickets",
    {
      schema: {
        ...common,
        summary: "Queue for a playlist",
        description: "Asking again for the same playlist returns the same ticket, with status 200.",
        body: Type.Object(TicketFields, strict),
        response: {
          200: Ticket,
          201: Ticket,
          ...playerProblems("unknown_playlist", "already_queued", "already_in_room", "outdated_client"),
        },
      },
    },
    async (request, reply) => {
      const { ticket, created } = await createTicket(context, playerOf(request), request.body);
      return reply.status(created ? 201 : 200).send(ticket);
    },
  );

  api.get(
    "/v1/tickets/:id",
    {
      schema: {
        ...common,
        summary: "Read a ticket, and keep it alive",
        description:
          "With `wait`, the answer comes when the search ends, a ready check needs you, or that many seconds have passed.",
        params: IdParams,
        querystring: Type.Object({ wait: WaitSeconds }),
        response: { 200: Ticket, ...playerProblems("ticket_not_found", "outdated_client") },
      },
    },
    (request) => {
      const waitMs = (request.query.wait ?? 0) * 1000;
      return awaitTicket(
        context,
        services.notices,
        { playerId: playerOf(request).id, ticketId: request.params.id, waitMs },
        () => request.socket.destroyed,
      );
    },
  );

  api.post(
    "/v1/tickets/:id/accept",
    {
      schema: {
        ...common,
        summary: "Accept the match of a ready check",
        description: "To decline, cancel the ticket.",
        params: IdParams,
        response: { 200: Ticket, ...playerProblems("ticket_not_found", "no_ready_check") },
      },
    },
    (request) => acceptMatch(context, playerOf(request).id, request.params.id),
  );

  api.get(
    "/v1/me/ticket",
    {
      schema: {
        ...common,
        summary: "Find your search, as after a reload",
        description:
          "Gives a ticket that still searches, or whose seat you have yet to take, unless it is your lobby's.",
        response: { 200: Ticket, ...playerProblems("ticket_not_found") },
      },
    },
    (request) => findSearch(context, playerOf(request).id),
  );

  api.get(
    "/v1/me/ratings",
    {
      schema: {
        ...common,
        summary: "Read your rating in each rated playlist",
        response: { 200: pageOf(Rating), ...playerProblems() },
      },
    },
    async (request) => ({ items: await listRatings(context, playerOf(request).id), next: null }),
  );

  api.delete(
    "/v1/tickets/:id",
    {
      schema: {
        ...common,
        summary: "Cancel a ticket",
        description: "Succeeds only if the player will not be matched.",
        params: IdParams,
        response: { 204: NoContent, ...playerProblems("ticket_not_found", "already_matched") },
      },
    },
    async (request, reply) => {
      await cancelTicket(context, playerOf(request).id, request.params.id);
      return reply.status(204).send(null);
    },
  );

  api.get(
    "/v1/me/room",
    {
      schema: {
        ...common,
        summary: "Find the room that you can rejoin",
        response: {
          200: Type.Object({
            roomId: Type.String(),
            playlist: Type.String(),
            graceSecondsLeft: nullable(Type.Number()),
          }),
          ...playerProblems("no_room"),
        },
      },
    },
    (request) => findRoom(context, playerOf(request).id),
  );

  api.delete(
    "/v1/me/room",
    {
      schema: {
        ...common,
        summary: "Give up your seat, if you have one",
        description: "With `roomId`, only a seat in that room.",
        querystring: Type.Object({ roomId: Type.Optional(Id) }),
        response: { 204: NoContent, ...playerProblems() },
      },
    },
    async (request, reply) => {
      await leaveRoom(context, playerOf(request).id, request.query.roomId);
      return reply.status(204).send(null);
    },
  );

  api.post(
    "/v1/me/rejoin",
    {
      schema: {
        ...common,
        summary: "Get a fresh assignment to your room",
        description: "With `silent`, the answer can take 3 s, while the room is looked into and restored.",
        body: Type.Object(
          { silent: Type.Optional(Type.Boolean({ description: "You have stopped hearing from the room." })) },
          strict,
        ),
        response: { 200: Assignment, ...playerProblems("no_room", "room_restoring") },
      },
    },
    async (request) => {
      const playerId = playerOf(request).id;
      if (request.body.silent) await reportSilence(context, services.notices, playerId);
      return rejoin(context, playerId);
    },
  );
}
