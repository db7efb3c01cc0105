import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Api } from "./services.js";

const SCRIPT = "text/javascript; charset=utf-8";
const ASSETS = { "swagger-ui-bundle.js": SCRIPT, "swagger-ui.css": "text/css; charset=utf-8" };
/** Keys are typed into this page, so it may neither load from nor send to another origin. */
const POLICY =
  "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

/** Every address here is relative, so that a proxy may add a path prefix. */
const PAGE = `<!doctype html>
<html lang="en">
  <meta charset="utf-8" />
  <meta name="viewport" content="width=device-width, initial-scale=1" />
  <title>Matchfleet API</title>
  <link rel="icon" href="data:," />
  <link rel="stylesheet" href="docs/swagger-ui.css" />
  <div id="docs"></div>
  <script src="docs/swagger-ui-bundle.js"></script>
  <script src="docs/start.js"></script>
</html>
`;
const START = `const ui = SwaggerUIBundle({
  url: new URL("openapi.json", location.href).href,
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  responseInterceptor(response) {
    if (response.ok && response.url.endsWith("/v1/guests")) ui.preauthorizeApiKey("player", response.body.token);
    return response;
  },
});
`;

/** Swagger UI over /openapi.json. Its files are read when first asked for, so it adds nothing to start-up. */
export function addDocsRoutes(api: Api): void {
  const hidden = { schema: { hide: true } };
  api.get("/docs", hidden, (_request, reply) =>
    reply.type("text/html; charset=utf-8").header("content-security-policy", POLICY).send(PAGE),
  );
  api.get("/docs/", hidden, (_request, reply) => reply.redirect("../docs"));
  api.get("/docs/start.js", hidden, (_request, reply) => reply.type(SCRIPT).send(START));

  for (const [name, type] of Object.entries(ASSETS)) {
    let loaded: ReturnType<typeof load> | undefined;
    api.get(`/docs/${name}`, hidden, async (request, reply) => {
      const { plain, zipped } = await (loaded ??= load(name));
      reply.type(type).header("cache-control", "public, max-age=3600").header("vary", "accept-encoding");
      if (!request.headers["accept-encoding"]?.includes("gzip")) return reply.send(plain);
      return reply.header("content-encoding", "gzip").send(zipped);
    });
  }
}

async function load(name: string): Promise<{ plain: Buffer; zipped: Buffer }> {
  const plain = await readFile(createRequire(import.meta.url).resolve(`swagger-ui-dist/${name}`));
  return { plain, zipped: await promisify(gzip)(plain) };
}
