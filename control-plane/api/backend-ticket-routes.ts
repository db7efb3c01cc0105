import { Type, type Static } from "@sinclair/typebox";
import { Id, MAX_PLAYERS_PER_ROOM } from "../../runtime/link/room-status.js";
import { checkedPlayerId } from "../auth/player-id.js";
import { checkedName, MAX_NAME_LENGTH } from "../auth/player-text.js";
import type { TicketDraft } from "../matchmaking/check-draft.js";
import { openTicket } from "../matchmaking/open-ticket.js";
import { awaitTicket, cancelTicket, type Opened, type TicketContext } from "../matchmaking/tickets.js";
import { MAX_RATING } from "../results/skill.js";
import { transact } from "../store/transaction.js";
import { checkedDetails, withoutDetails } from "../tickets/player-details.js";
import { MAX_PARTY_SIZE, type Goal } from "../tickets/ticket.js";
import { routesFor } from "./callers.js";
import {
  IdParams,
  Key,
  MatchChoices,
  NoContent,
  playerJson,
  problems,
  SeatChoices,
  strict,
  Ticket,
  TicketFields,
  WaitSeconds,
} from "./schemas.js";
import type { Api, Services } from "./services.js";
import { answerWithTicket } from "./ticket-replies.js";

/** Enough for every player of the largest room, with the most data and claims. */
const MAX_BODY_BYTES = 1024 * 1024;

const NamedPlayer = Type.Object(
  {
    playerId: Id,
    name: Type.String({ minLength: 1, maxLength: MAX_NAME_LENGTH }),
    rating: Type.Optional(
      Type.Number({
        minimum: 0,
        maximum: MAX_RATING,
        description: "Used in place of the stored rating, which the match then leaves alone.",
      }),
    ),
    claims: Type.Optional(playerJson("What you vouch for, which only the game gets.")),
    ...SeatChoices,
  },
  strict,
);

const QueuedPlayer = Type.Object(
  { ...NamedPlayer.properties, ...MatchChoices },
  { ...strict, title: "QueuedPlayer" },
);

const SeatedPlayer = Type.Object(
  {
    ...NamedPlayer.properties,
    team: Type.Optional(Type.Integer({ minimum: 0, description: "Without it, the team with most room." })),
  },
  { ...strict, title: "SeatedPlayer" },
);

const opened = {
  200: Ticket,
  201: Ticket,
  ...problems(
    "unknown_playlist",
    "party_too_large",
    "team_full",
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
};

type BackendDraft = Omit<TicketDraft, "ownerId" | "members" | "goal"> & {
  readonly players: readonly (Static<typeof QueuedPlayer> & Static<typeof SeatedPlayer>)[];
};

const route = routesFor("backend", "backend");

export function addBackendTicketRoutes(api: Api, { context, notices, keys }: Services): void {
  api.post(
    "/v1/backend/tickets",
    {
      bodyLimit: MAX_BODY_BYTES,
      ...route({
        operationId: "createBackendTicket",
        summary: "Queue a player, or a party",
        description:
          "Asking again for the same players and playlist returns the same ticket, with status 200. With `wait`, the answer comes when the search ends or that many seconds have passed.",
        querystring: Type.Object({ wait: WaitSeconds }),
        body: Type.Object(
          {
            ...TicketFields,
            key: Key,
            players: Type.Array(QueuedPlayer, { minItems: 1, maxItems: MAX_PARTY_SIZE }),
          },
          strict,
        ),
        response: opened,
      }),
    },
    (request, reply) => {
      const { key, ...draft } = request.body;
      return answerWithTicket({ context, notices }, request, reply, {
        playerId: null,
        memberId: draft.players[0]!.playerId,
        open: () =>
          key === undefined
            ? openBackendTicket(context, draft, { kind: "match" })
            : keys.enter(checkedDraft(draft), key),
      });
    },
  );

  api.post(
    "/v1/backend/rooms",
    {
      bodyLimit: MAX_BODY_BYTES,
      ...route({
        operationId: "createPrivateRoom",
        summary: "Start a private room with named players",
        description:
          "Gives a ticket, which is `matched`, with a `roomId`, once a host has the room. With `wait`, the answer comes then, or when that many seconds have passed.",
        querystring: Type.Object({ wait: WaitSeconds }),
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
      }),
    },
    (request, reply) => {
      const { bots = false, ...draft } = request.body;
      const goal = { kind: "start", access: "private", bots } as const;
      return answerWithTicket({ context, notices }, request, reply, {
        playerId: null,
        memberId: draft.players[0]!.playerId,
        open: () => openBackendTicket(context, draft, goal),
      });
    },
  );

  api.get(
    "/v1/backend/tickets/:id",
    route({
      operationId: "getBackendTicket",
      summary: "Read any ticket, and keep it alive",
      description: "With `wait`, the answer comes when the search ends or that many seconds have passed.",
      params: IdParams,
      querystring: Type.Object({ wait: WaitSeconds }),
      response: { 200: Ticket, ...problems("ticket_not_found", "outdated_client") },
    }),
    (request) => {
      const poll = { playerId: null, ticketId: request.params.id, waitMs: (request.query.wait ?? 0) * 1000 };
      return awaitTicket(context, notices, poll, () => request.socket.destroyed);
    },
  );

  api.delete(
    "/v1/backend/tickets/:id",
    route({
      operationId: "cancelBackendTicket",
      summary: "Cancel any ticket",
      description: "Succeeds only if its players will not be matched.",
      params: IdParams,
      response: { 204: NoContent, ...problems("ticket_not_found", "already_matched") },
    }),
    async (request, reply) => {
      await cancelTicket(context, null, request.params.id);
      return reply.status(204).send(null);
    },
  );
}

/** Opens a ticket for the players that the studio's backend names. */
function openBackendTicket(context: TicketContext, given: BackendDraft, goal: Goal): Promise<Opened> {
  const draft = { ...checkedDraft(given), goal };
  return transact(context.store, (tx) => openTicket(context, tx, draft));
}

function checkedDraft({ players, ...draft }: BackendDraft): Omit<TicketDraft, "goal"> {
  const members = players.map((player, position) => ({
    ...withoutDetails(player),
    ...checkedDetails(player, `body.players.${position}`),
    playerId: checkedPlayerId(player.playerId, `body.players.${position}.playerId`),
    name: checkedName(player.name, `body.players.${position}.name:`),
  }));
  return { ...draft, ownerId: null, members };
}
