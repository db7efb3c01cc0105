import type { Context } from "../core/context.js";
import { watchRoom } from "../social/spectate.js";
import { playerOf } from "./callers.js";
import { Assignment, IdParams, problems } from "./schemas.js";
import type { Api } from "./services.js";

export function addWatchRoute(api: Api, context: Context): void {
  api.post(
    "/v1/rooms/:id/watch",
    {
      schema: {
        tags: ["rooms"],
        security: [{ player: [] }],
        summary: "Watch a public room, or your lobby's",
        description: "Gives an assignment with no seat. Ask again whenever the socket ends before the match.",
        params: IdParams,
        response: {
          200: Assignment,
          ...problems("room_not_found", "room_restoring", "unauthorized", "rate_limited"),
        },
      },
    },
    (request) => watchRoom(context, playerOf(request).id, request.params.id),
  );
}
