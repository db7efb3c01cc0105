import { Type } from "@sinclair/typebox";
import { MatchfleetError } from "../../protocol/errors.js";
import { Id, nullable } from "../../runtime/link/room-status.js";
import { bearerOf } from "../auth/authenticate.js";
import { guestId } from "../auth/player-id.js";
import { checkedName, MAX_NAME_LENGTH } from "../auth/player-text.js";
import { acceptMatch, awaitTicket, cancelTicket } from "../matchmaking/tickets.js";
import { reportSilence } from "../recovery/silence.js";
import { renewGuest } from "../results/outbox.js";
import { listRatings } from "../results/ratings.js";
import { findRoom, leaveRoom, rejoin } from "../rooms/seats.js";
import { findSearch } from "../social/find-search.js";
import { callerOf, playerOf, routesFor } from "./callers.js";
import { RateLimit } from "./rate-limit.js";
import {
  Assignment,
  IdParams,
  Key,
  MatchChoices,
  NoContent,
  pageOf,
  problems,
  Rating,
  Silent,
  strict,
  Ticket,
  TicketFields,
  WaitSeconds,
} from "./schemas.js";
import type { Api, Services } from "./services.js";
import { answerWithTicket } from "./ticket-replies.js";

const route = routesFor("player", "players");

export function addGuestRoute(api: Api, { context }: Services, enabled: boolean): void {
  const { guestsPerMinute, guestTokenHours } = context.settings.api;
  const guests = new RateLimit(context, "guests", guestsPerMinute);
  api.post(
    "/v1/guests",
    {
      schema: {
        tags: ["players"],
        security: [],
        operationId: "signInAsGuest",
        summary: "Sign in as a new guest",
        description: "With a guest's valid token as `Authorization: Bearer`, it renames that guest instead.",
        body: Type.Object(
          { name: Type.String({ description: `Visible text of up to ${MAX_NAME_LENGTH} characters.` }) },
          strict,
        ),
        response: {
          201: Type.Object({ playerId: Type.String(), token: Type.String() }, { title: "Guest" }),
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
      // A guest's valid token keeps its id. Any other is ignored, so that an expired guest can sign in anew.
      const earlier = bearerOf(request.headers.authorization);
      const guest = earlier ? await context.signer.verifyGuest(earlier).catch(() => undefined) : undefined;
      const player = { id: guest?.id ?? guestId(context.newId()), name };
      if (guest) await renewGuest(context, player);
      const token = await context.signer.signGuest(player, context.clock.now() + guestTokenHours * 3_600_000);
      return reply.status(201).send({ playerId: player.id, token });
    },
  );
}

export function addPlayerRoutes(api: Api, { context, notices, keys }: Services): void {
  api.post(
    "/v1/tickets",
    route({
      operationId: "createTicket",
      summary: "Queue for a playlist",
      description:
        "Asking again for the same playlist returns the same ticket, with status 200. With `wait`, the answer comes when that of a read with the same `wait` would.",
      querystring: Type.Object({ wait: WaitSeconds }),
      body: Type.Object({ ...TicketFields, key: Key, ...MatchChoices }, strict),
      response: {
        200: Ticket,
        201: Ticket,
        ...problems(
          "unknown_playlist",
          "already_queued",
          "already_in_room",
          "outdated_client",
          "too_many_rooms",
          "room_full",
          "forbidden",
          "room_cannot_wake",
          "room_restoring",
          "ticket_not_found",
        ),
      },
    }),
    (request, reply) => {
      const player = playerOf(request);
      return answerWithTicket({ context, notices }, request, reply, {
        playerId: player.id,
        memberId: player.id,
        open: () => keys.queue(player, request.body),
      });
    },
  );

  api.get(
    "/v1/tickets/:id",
    route({
      operationId: "getTicket",
      summary: "Read a ticket, and keep it alive",
      description:
        "With `wait`, the answer comes when the search ends, a ready check needs you, or that many seconds have passed.",
      params: IdParams,
      querystring: Type.Object({ wait: WaitSeconds }),
      response: { 200: Ticket, ...problems("ticket_not_found", "outdated_client") },
    }),
    (request) => {
      const { params, query } = request;
      const poll = { playerId: playerOf(request).id, ticketId: params.id, waitMs: (query.wait ?? 0) * 1000 };
      return awaitTicket(context, notices, poll, () => request.socket.destroyed);
    },
  );

  api.post(
    "/v1/tickets/:id/accept",
    route({
      operationId: "acceptMatch",
      summary: "Accept the match of a ready check",
      description: "To decline, cancel the ticket.",
      params: IdParams,
      response: { 200: Ticket, ...problems("ticket_not_found", "no_ready_check") },
    }),
    (request) => acceptMatch(context, playerOf(request).id, request.params.id),
  );

  api.get(
    "/v1/me/ticket",
    route({
      operationId: "getMyTicket",
      summary: "Find your search, as after a reload",
      description:
        "Gives a ticket that still searches, or whose seat you have yet to take, unless it is your lobby's.",
      response: { 200: Ticket, ...problems("ticket_not_found") },
    }),
    (request) => findSearch(context, playerOf(request).id),
  );

  api.get(
    "/v1/me/ratings",
    route({
      operationId: "listMyRatings",
      summary: "Read your rating in each rated playlist",
      response: { 200: pageOf(Rating) },
    }),
    async (request) => ({ items: await listRatings(context, playerOf(request).id), next: null }),
  );

  api.delete(
    "/v1/tickets/:id",
    route({
      operationId: "cancelTicket",
      summary: "Cancel a ticket",
      description: "Succeeds only if the player will not be matched.",
      params: IdParams,
      response: { 204: NoContent, ...problems("ticket_not_found", "already_matched") },
    }),
    async (request, reply) => {
      await cancelTicket(context, playerOf(request).id, request.params.id);
      return reply.status(204).send(null);
    },
  );

  api.get(
    "/v1/me/room",
    route({
      operationId: "getMyRoom",
      summary: "Find the room that you can rejoin",
      response: {
        200: Type.Object(
          {
            roomId: Type.String(),
            playlist: Type.String(),
            graceSecondsLeft: nullable(Type.Number()),
          },
          { title: "CurrentRoom" },
        ),
        ...problems("no_room"),
      },
    }),
    (request) => findRoom(context, playerOf(request).id),
  );

  api.delete(
    "/v1/me/room",
    route({
      operationId: "leaveRoom",
      summary: "Give up your seat, if you have one",
      description: "With `roomId`, only a seat in that room.",
      querystring: Type.Object({ roomId: Type.Optional(Id) }),
      response: { 204: NoContent },
    }),
    async (request, reply) => {
      await leaveRoom(context, playerOf(request).id, request.query.roomId);
      return reply.status(204).send(null);
    },
  );

  api.post(
    "/v1/me/rejoin",
    route({
      operationId: "rejoin",
      summary: "Get a fresh assignment to your room",
      description: "With `silent`, the answer can take 3 s, while the room is looked into and restored.",
      body: Type.Object({ silent: Silent }, strict),
      response: { 200: Assignment, ...problems("no_room", "room_restoring", "room_paused") },
    }),
    async (request) => {
      const playerId = playerOf(request).id;
      if (request.body.silent) await reportSilence(context, notices, playerId);
      return rejoin(context, playerId);
    },
  );
}
