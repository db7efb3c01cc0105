import type { HttpRequest, HttpResponse } from "../../client/core/environment.js";
import { listPublicRooms } from "../../control-plane/api/listings.js";
import { problemOf } from "../../control-plane/api/problems.js";
import { enterRoom, leaveOwnRoom, listOwnRooms } from "../../control-plane/lasting/own-rooms.js";
import { createPublicRoom, joinPublicRoom } from "../../control-plane/matchmaking/open-ticket.js";
import {
  acceptMatch,
  awaitTicket,
  cancelTicket,
  openAndAwait,
} from "../../control-plane/matchmaking/tickets.js";
import { reportSilence } from "../../control-plane/recovery/silence.js";
import type { Replica } from "../../control-plane/replica.js";
import { listRatings } from "../../control-plane/results/ratings.js";
import { readResult } from "../../control-plane/results/read-results.js";
import { findRoom, leaveRoom, rejoin } from "../../control-plane/rooms/seats.js";
import { regionsToMeasure } from "../../control-plane/matchmaking/open-regions.js";
import { findSearch } from "../../control-plane/social/find-search.js";
import { watchRoom } from "../../control-plane/social/spectate.js";

/** Answers the SDK as the API would. Starting Fastify for each simulated replica would cost more than the run. */
export async function serve(replica: Replica, url: string, request: HttpRequest): Promise<HttpResponse> {
  try {
    const body = await route(replica, new URL(url), request);
    return respond(body === undefined ? 204 : 200, body);
  } catch (error) {
    const { problem, retryAfterSeconds } = problemOf(error as Error);
    if (problem.code === "internal") replica.context.logger.error({ err: error }, "request failed");
    return respond(problem.status, problem, retryAfterSeconds);
  }
}

async function route(
  replica: Replica,
  { pathname, searchParams }: URL,
  request: HttpRequest,
): Promise<unknown> {
  const { context } = replica;
  const body = JSON.parse(request.body ?? "{}");
  if (pathname === "/v1/guests") {
    return {
      playerId: body.name,
      token: await context.signer.signGuest({ id: body.name, name: body.name }, 0),
    };
  }
  const player = await context.authenticate(request.headers.authorization!.slice("Bearer ".length));
  const [, id = ""] = /^\/v1\/(?:tickets|rooms|me\/rooms)\/([^/]+)/.exec(pathname) ?? [];
  switch (`${request.method} ${id ? pathname.replace(id, ":id") : pathname}`) {
    case "POST /v1/tickets": {
      const wait = {
        playerId: player.id,
        memberId: player.id,
        waitMs: 1000 * Number(searchParams.get("wait")),
      };
      const open = () => replica.keys.queue(player, body);
      return (await openAndAwait(context, replica.notices, wait, open, () => request.signal.aborted)).ticket;
    }
    case "GET /v1/tickets/:id":
      return awaitTicket(
        context,
        replica.notices,
        { playerId: player.id, ticketId: id, waitMs: 1000 * Number(searchParams.get("wait")) },
        () => request.signal.aborted,
      );
    case "DELETE /v1/tickets/:id":
      return cancelTicket(context, player.id, id);
    case "POST /v1/tickets/:id/accept":
      return acceptMatch(context, player.id, id);
    case "GET /v1/regions":
      return { items: await regionsToMeasure(context), next: null };
    case "GET /v1/rooms":
      return listPublicRooms(context, { after: searchParams.get("after") ?? undefined });
    case "POST /v1/rooms":
      return (await createPublicRoom(context, player, body)).ticket;
    case "POST /v1/rooms/:id/join":
      return (await joinPublicRoom(context, player, id, body)).ticket;
    case "POST /v1/rooms/:id/watch":
      return watchRoom(context, player.id, id);
    case "GET /v1/rooms/:id/result":
      return readResult(context, id, player.id);
    case "GET /v1/me/ratings":
      return { items: await listRatings(context, player.id), next: null };
    case "GET /v1/me/ticket":
      return findSearch(context, player.id);
    case "GET /v1/me/room":
      return findRoom(context, player.id);
    case "DELETE /v1/me/room":
      return leaveRoom(context, player.id, searchParams.get("roomId") ?? undefined);
    case "GET /v1/me/rooms":
      return { items: await listOwnRooms(context, player.id), next: null };
    case "POST /v1/me/rooms/:id/enter":
      if (body.silent) await reportSilence(context, replica.notices, player.id, id);
      return enterRoom(context, replica.notices, {
        playerId: player.id,
        roomId: id,
        viewVersion: body.viewVersion,
      });
    case "DELETE /v1/me/rooms/:id":
      return leaveOwnRoom(context, player.id, id);
    case "POST /v1/me/rejoin":
      if (body.silent) await reportSilence(context, replica.notices, player.id);
      return rejoin(context, player.id);
    default:
      throw new Error(`The simulator has no route ${request.method} ${pathname}`);
  }
}

function respond(status: number, body: unknown, retryAfterSeconds?: number): HttpResponse {
  return {
    status,
    headers: {
      get: (name) => (name === "retry-after" && retryAfterSeconds ? String(retryAfterSeconds) : null),
    },
    text: async () => JSON.stringify(body) ?? "",
  };
}
