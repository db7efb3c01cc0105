import { readFile } from "node:fs/promises";
import type { FastifyReply } from "fastify";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Api } from "./services.js";

const FOLDER = new URL("../console/", import.meta.url);
const CONTENT_TYPES: Readonly<Record<string, string>> = {
  html: "text/html; charset=utf-8",
  css: "text/css; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  svg: "image/svg+xml",
};
/**
 * The page holds the operator key and shows players' names, so this policy makes the browser refuse injected
 * markup.
 */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The console's files hold nothing of the fleet. What it shows comes from routes that need the operator key. */
export function addConsoleRoutes(api: Api): void {
  const hidden = { schema: { hide: true } };
  api.get("/console", hidden, (_request, reply) => sendFile(reply, "index.html"));
  api.get<{ Params: { name: string } }>("/console/:name", hidden, (request, reply) =>
    // The page's links are relative, so that a proxy may add a path prefix. They work only from /console.
    ["", "index.html"].includes(request.params.name)
      ? reply.redirect("../console")
      : sendFile(reply, request.params.name),
  );
}

async function sendFile(reply: FastifyReply, name: string): Promise<Buffer> {
  const type = CONTENT_TYPES[/^[a-z-]+\.(html|css|js|svg)$/.exec(name)?.[1] ?? ""];
  const content = type && (await readFile(new URL(name, FOLDER)).catch(() => undefined));
  if (!type || !content) throw new MatchfleetError("not_found", "The console has no such file.");
  reply.type(type).header("content-security-policy", POLICY).header("referrer-policy", "no-referrer");
  return content;
}
