import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Sandbox } from "./sandbox.js";

/** A studio's webhook, which refuses every result until it is opened. */
export interface Webhook {
  readonly flags: readonly string[];
  readonly refused: unknown[];
  readonly accepted: unknown[];
  isOpen: boolean;
}

export async function startWebhook(sandbox: Sandbox): Promise<Webhook> {
  const url = await serve(sandbox, (request, response) => {
    text(request).then(
      (body) => {
        (webhook.isOpen ? webhook.accepted : webhook.refused).push(JSON.parse(body));
        response.writeHead(webhook.isOpen ? 204 : 503).end();
      },
      () => response.destroy(),
    );
  });
  const secret = `whsec_${Buffer.alloc(32, "a webhook's secret").toString("base64")}`;
  const flags = ["--webhook-url", url, "--webhook-secret", secret];
  const webhook: Webhook = { flags, refused: [], accepted: [], isOpen: false };
  return webhook;
}

/** Enough of Kubernetes for a fleet controller to plan: one Fleet, and nothing else. Gives the flags for it. */
export async function startCluster(sandbox: Sandbox): Promise<string[]> {
  const fleet = { metadata: { name: "tally", generation: 7 }, spec: { template: {} } };
  const server = await serve(sandbox, (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://127.0.0.1");
    response.writeHead(200, { "content-type": "application/json" });
    if (searchParams.has("watch")) return response.flushHeaders();
    const items = pathname.endsWith("/fleets") ? [fleet] : [];
    response.end(JSON.stringify({ metadata: { resourceVersion: "1" }, items }));
  });
  const kubeconfig = {
    // The client allows plain HTTP only with this switch.
    clusters: [{ name: "test", cluster: { server, "insecure-skip-tls-verify": true } }],
    users: [{ name: "test", user: {} }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  sandbox.write("kubeconfig", JSON.stringify(kubeconfig));
  return ["--fleet", "tally", "--namespace", "test"];
}

async function serve(sandbox: Sandbox, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  sandbox.onClose(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
