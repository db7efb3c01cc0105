import { createServer, type ServerResponse } from "node:http";
import type { Registry } from "prom-client";
import { messageOf } from "../protocol/errors.js";
import { listen } from "./listen.js";

export interface MetricsServerOptions {
  readonly registry: Pick<Registry, "metrics" | "contentType">;
  readonly port: number;
  readonly bind: string;
  /** What is wrong with the process, or null if nothing is. */
  readonly healthProblem: () => string | null;
  /** Why it should be sent no new player, or null. With this, `/readyz` is served too. */
  readonly unreadiness?: () => string | null;
}

export interface MetricsServer {
  readonly port: number;
  close(): Promise<void>;
}

function reply(response: ServerResponse, status: number, body: string, type = "text/plain"): void {
  response.writeHead(status, { "content-type": type }).end(body);
}

/** Serves `/metrics` and `/healthz`, on a port that players cannot reach. */
export async function startMetricsServer(options: MetricsServerOptions): Promise<MetricsServer> {
  const { registry } = options;
  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0];
    const probe = path === "/healthz" ? options.healthProblem : path === "/readyz" && options.unreadiness;
    if (path === "/metrics") {
      registry.metrics().then(
        (text) => reply(response, 200, text, registry.contentType),
        (error: unknown) => reply(response, 500, `${messageOf(error)}\n`),
      );
    } else if (probe) {
      const trouble = probe();
      reply(response, trouble ? 503 : 200, `${trouble ?? "ok"}\n`);
    } else reply(response, 404, "This port serves /metrics and /healthz.\n");
  });
  return {
    port: await listen(server, options.port, options.bind),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
