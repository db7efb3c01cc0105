import { readFile, realpath } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { extname, join, sep } from "node:path";
import type { FastifyInstance } from "fastify";
import type { Problem } from "../../protocol/rest.js";
import { causeOf } from "../core/failure.js";
import { isLoopback } from "../core/loopback.js";
import { firstIn } from "../game/find-game.js";

const NODE_ADVICE =
  ". A page cannot use Node: import data as JSON, or give the page only the game's name, tickRate, input and view.";
const SCRIPT = "text/javascript; charset=utf-8";
const TEXT = "text/plain; charset=utf-8";
const CONTENT_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": SCRIPT,
  ".mjs": SCRIPT,
  ".txt": TEXT,
  ".json": "application/json",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".ico": "image/x-icon",
  ".mp3": "audio/mpeg",
  ".ogg": "audio/ogg",
  ".wav": "audio/wav",
  ".woff2": "font/woff2",
};
const REFUSAL: Problem = {
  type: "about:blank",
  title: "Forbidden",
  status: 403,
  code: "forbidden",
  detail: "Only the game's own page, opened at localhost or 127.0.0.1, can drain a host without a key.",
};

/** Serves a game's page folder. Nothing is cached, so reloading the page shows an edit. */
export function addPageRoutes(
  app: FastifyInstance,
  folder: string | undefined,
  report: (line: string) => void,
): void {
  const hidden = { schema: { hide: true } };
  if (!folder) {
    const note =
      "Matchfleet is running. To serve a page here, add page/index.html beside the game and restart.\n";
    app.get("/", hidden, (_, reply) => reply.type(TEXT).send(note));
    return;
  }

  const entry = firstIn(folder, ["main.ts", "main.js"]);
  if (entry) {
    app.get("/main.js", hidden, async (_, reply) => {
      const { bundlePage } = await import("../game/bundle.js");
      const code = await bundlePage(entry).catch((error: unknown) => {
        const cause = causeOf(error) + (causeOf(error).includes('resolve "node:') ? NODE_ADVICE : "");
        report(cause);
        return `throw new Error((document.body.textContent = ${JSON.stringify(cause)}));\n`;
      });
      return reply.type(SCRIPT).header("cache-control", "no-store").send(code);
    });
  }

  app.get<{ Params: { "*": string } }>("/*", hidden, async (request, reply) => {
    const name = request.params["*"].replace(/(^|\/)$/, "$1index.html");
    const content = await readInside(folder, name);
    if (!content) {
      reply.callNotFound();
      return reply;
    }
    const type = CONTENT_TYPES[extname(name).toLowerCase()] ?? "application/octet-stream";
    return reply.type(type).header("cache-control", "no-store").send(content);
  });
}

/** Undefined for a missing or hidden file, and for one that a path or a link leads to outside the folder. */
async function readInside(folder: string, name: string): Promise<Buffer | undefined> {
  if (/(?:^|[/\\])\./.test(name)) return undefined;
  try {
    const file = await realpath(join(folder, name));
    return file.startsWith(folder + sep) ? await readFile(file) : undefined;
  } catch {
    return undefined;
  }
}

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

/** Checks Origin, since any site can post to loopback, and Host, since a site can point its own name at loopback. */
function isOwnPage({ host = "", origin }: IncomingHttpHeaders): boolean {
  return isLoopback(host.replace(/:\d+$/, "")) && (origin === undefined || origin === `http://${host}`);
}
