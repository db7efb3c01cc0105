import { Type } from "@sinclair/typebox";
import { Id } from "../../runtime/link/room-status.js";
import { checkedPlayerId } from "../auth/player-id.js";
import type { Context } from "../core/context.js";
import { kickPlayer, rejoin } from "../rooms/seats.js";
import { reportPlayer, reportRoom } from "./backend-reports.js";
import { BACKEND_ROUTE, PlayerReport, RoomReport } from "./backend-schemas.js";
import { Assignment, IdParams, NoContent, problems } from "./schemas.js";
import type { Api } from "./services.js";

export function addBackendPlayerRoutes(api: Api, context: Context): void {
  api.get(
    "/v1/backend/players/:id",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Find a player's room, ticket, lobby and ratings",
        description: "A player whom the fleet has never seen has a newcomer's ratings, and nothing else.",
        params: IdParams,
        response: { 200: PlayerReport, ...problems("unauthorized") },
      },
    },
    (request) => reportPlayer(context, checkedPlayerId(request.params.id, "params.id")),
  );

  api.post(
    "/v1/backend/players/:id/assignment",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Get an assignment to pass on to a player",
        description: "Once used, it replaces the player's earlier connection.",
        params: IdParams,
        response: { 200: Assignment, ...problems("unauthorized", "no_room", "room_restoring") },
      },
    },
    (request) => rejoin(context, checkedPlayerId(request.params.id, "params.id")),
  );

  api.get(
    "/v1/backend/rooms/:id",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Read who is in a room",
        params: IdParams,
        response: { 200: RoomReport, ...problems("unauthorized", "room_not_found") },
      },
    },
    (request) => reportRoom(context, request.params.id),
  );

  api.delete(
    "/v1/backend/rooms/:id/players/:playerId",
    {
      schema: {
        ...BACKEND_ROUTE,
        summary: "Kick a player from a room, for good",
        description: "It names the room, so a late repeat cannot end the player's next match.",
        params: Type.Object({ id: Id, playerId: Id }),
        response: { 204: NoContent, ...problems("unauthorized", "no_room") },
      },
    },
    async ({ params }, reply) => {
      await kickPlayer(context, checkedPlayerId(params.playerId, "params.playerId"), params.id);
      return reply.status(204).send(null);
    },
  );
}
