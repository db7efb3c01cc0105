import { Type } from "@sinclair/typebox";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import { problems } from "./schemas.js";
import type { Api, Services } from "./services.js";

const Ok = Type.Object({ status: Type.Literal("ok") });

export function addProbeRoutes(api: Api, services: Services): void {
  const { store, metrics } = services.context;
  const tags = ["probes"];

  api.get(
    "/healthz",
    { schema: { tags, summary: "Whether the process answers", response: { 200: Ok } } },
    () => ({ status: "ok" as const }),
  );

  api.get(
    "/readyz",
    { schema: { tags, summary: "Whether the store can be written", response: { 200: Ok, ...problems() } } },
    async () => {
      if (services.isStopping) throw new MatchfleetError("unavailable", "This replica is stopping.", 1);
      await store.check().catch((error: unknown) => {
        throw new MatchfleetError("unavailable", messageOf(error), 1);
      });
      return { status: "ok" as const };
    },
  );

  api.get("/metrics", { schema: { tags, summary: "Prometheus metrics" } }, async (_request, reply) =>
    reply.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );

  api.get("/openapi.json", { schema: { hide: true } }, () => api.swagger());
}
