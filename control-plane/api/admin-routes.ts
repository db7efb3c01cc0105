import { Type } from "@sinclair/typebox";
import { sleep } from "../../protocol/clock.js";
import type { Context } from "../core/context.js";
import { cancelDrain, requestDrain } from "../drains/drains.js";
import { listQueues } from "../tickets/ticket.js";
import { routesFor } from "./callers.js";
import { listHosts, listRooms, readHost, readRollout } from "./listings.js";
import { HostListing, IdParams, pageOf, PageQuery, problems, Rollout, RoomListing } from "./schemas.js";
import type { Api } from "./services.js";

const DRAIN_ANSWER_POLLS = 20;
const DRAIN_ANSWER_POLL_MS = 25;

const route = routesFor("operator", "operators");

export function addAdminRoutes(api: Api, context: Context): void {
  api.get(
    "/v1/admin/hosts",
    route({
      summary: "List hosts",
      querystring: PageQuery,
      response: { 200: pageOf(HostListing) },
    }),
    (request) => listHosts(context, request.query),
  );

  api.get(
    "/v1/admin/hosts/:id",
    route({
      summary: "Read a host",
      params: IdParams,
      response: { 200: HostListing, ...problems("host_not_found") },
    }),
    (request) => readHost(context, request.params.id),
  );

  api.post(
    "/v1/admin/hosts/:id/drain",
    route({
      summary: "Drain a host",
      description: "Its rooms move to other hosts. The drain starts once they have somewhere to go.",
      params: IdParams,
      response: { 202: HostListing, ...problems("host_not_found") },
    }),
    async (request, reply) => {
      await requestDrain(context, request.params.id);
      // A short wait for the leader lets the answer say whether the drain started, or what blocks it.
      let host = await readHost(context, request.params.id);
      for (let polls = 0; polls < DRAIN_ANSWER_POLLS; polls++) {
        if (!host.drain || host.drain.started || host.drain.blockedBy) break;
        await sleep(context.clock, DRAIN_ANSWER_POLL_MS);
        host = await readHost(context, request.params.id);
      }
      return reply.status(202).send(host);
    },
  );

  api.delete(
    "/v1/admin/hosts/:id/drain",
    route({
      summary: "Cancel a drain",
      params: IdParams,
      response: { 200: HostListing, ...problems("host_not_found", "host_leaving") },
    }),
    async (request) => {
      await cancelDrain(context, request.params.id);
      return readHost(context, request.params.id);
    },
  );

  api.get(
    "/v1/admin/rooms",
    route({
      summary: "List rooms",
      querystring: PageQuery,
      response: { 200: pageOf(RoomListing) },
    }),
    (request) => listRooms(context, request.query),
  );

  api.get(
    "/v1/admin/rollout",
    route({
      summary: "Follow a deploy on Kubernetes",
      response: { 200: Rollout, ...problems("no_controller") },
    }),
    () => readRollout(context),
  );

  const Queue = Type.Object({ playlist: Type.String(), waiting: Type.Integer() });
  api.get(
    "/v1/admin/queues",
    route({
      summary: "Count waiting players",
      response: { 200: pageOf(Queue) },
    }),
    async () => ({ items: await listQueues(context), next: null }),
  );
}
