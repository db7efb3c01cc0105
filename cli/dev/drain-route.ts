import type { IncomingHttpHeaders } from "node:http";
import type {} from "@fastify/swagger";
import type { FastifyInstance } from "fastify";
import type { Problem } from "../../protocol/rest.js";
import { isLoopback } from "../core/loopback.js";

const REFUSAL: Problem = {
  type: "about:blank",
  title: "Forbidden",
  status: 403,
  code: "forbidden",
  detail: "Only the game's own page, opened at localhost or 127.0.0.1, can drain a host without a key.",
};

/** Lets the game's page drain a host without holding the operator's key. */
export function addDrainRoute(app: FastifyInstance, adminKey: string): void {
  app.post<{ Params: { id: string } }>(
    "/dev/hosts/:id/drain",
    { schema: { hide: true } },
    async (request, reply) => {
      if (!isOwnPage(request.headers)) return reply.code(403).type("application/problem+json").send(REFUSAL);
      const answer = await app.inject({
        method: "POST",
        url: `/v1/admin/hosts/${encodeURIComponent(request.params.id)}/drain`,
        headers: { authorization: `Bearer ${adminKey}` },
      });
      return reply.code(answer.statusCode).type(String(answer.headers["content-type"])).send(answer.body);
    },
  );
}

/** Any site can post to loopback, or point a name of its own at it. */
function isOwnPage({ host = "", origin }: IncomingHttpHeaders): boolean {
  return isLoopback(host.replace(/:\d+$/, "")) && (origin === undefined || origin === `http://${host}`);
}
