import { Type } from "@sinclair/typebox";
import type { FastifyRequest } from "fastify";
import type { WebSocket } from "ws";
import { CHAT_PATH, TOKEN_SUBPROTOCOL_PREFIX } from "../../protocol/chat.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { FEED_PATH } from "../../protocol/feed.js";
import type { Channel } from "../../runtime/link/channel.js";
import { bearerOf } from "../auth/authenticate.js";
import type { ChatAccess } from "../social/chat-channels.js";
import { networkOf } from "./rate-limit.js";
import type { Api, Services } from "./services.js";

export const MAX_SOCKET_MESSAGE_BYTES = 16 * 1024;
const MAX_UNSENT_BYTES = 256 * 1024;
const PING_MS = 30_000;
const CLOSE_WAIT_MS = 1000;

const ChatQuery = Type.Object({ channel: Type.Optional(Type.String({ pattern: "^[\\w:.-]{1,140}$" })) });

/** The players' two WebSockets: events, and chat. */
export function addSocketRoutes(api: Api, { context, feeds, chat }: Services, guests: boolean): void {
  api.get(FEED_PATH, { websocket: true, schema: { hide: true } }, (socket) =>
    feeds.accept(jsonChannel(socket)),
  );

  // A caller who may not use a chat channel is refused before the upgrade, with an ordinary HTTP problem.
  api.decorateRequest("chatAccess", null);
  api.route({
    method: "GET",
    url: CHAT_PATH,
    schema: { hide: true, querystring: ChatQuery },
    async preHandler(request) {
      checkOrigin(request, context.settings.api.allowedOrigins);
      const token = tokenOf(request);
      if (token === undefined && !guests) {
        throw new MatchfleetError(
          "unauthorized",
          "This fleet has no guests, so chat needs a player's token.",
        );
      }
      const playerId = token === undefined ? null : (await context.authenticate(token)).id;
      const access = await chat.admit(playerId, networkOf(request.ip), request.query.channel);
      request.setDecorator("chatAccess", access);
    },
    handler() {
      throw new MatchfleetError("invalid_request", `${CHAT_PATH} is a WebSocket.`);
    },
    wsHandler: (socket, request) =>
      chat.accept(jsonChannel(socket), request.getDecorator<ChatAccess>("chatAccess")),
  });
}

/** An `Authorization` header of another scheme counts as a wrong token, so its sender does not chat anonymously. */
function tokenOf({ headers }: FastifyRequest): string | undefined {
  if (headers.authorization !== undefined) return bearerOf(headers.authorization) ?? "";
  return headers["sec-websocket-protocol"]
    ?.split(/\s*,\s*/)
    .find((offer) => offer.startsWith(TOKEN_SUBPROTOCOL_PREFIX))
    ?.slice(TOKEN_SUBPROTOCOL_PREFIX.length);
}

/** Browsers apply no CORS to WebSockets, so the origin is checked here. */
function checkOrigin({ headers: { origin }, host }: FastifyRequest, allowedOrigins: string[]): void {
  if (origin === undefined || origin.endsWith(`://${host}`)) return;
  if (allowedOrigins.includes("*") || allowedOrigins.includes(origin)) return;
  throw new MatchfleetError("forbidden", "This page's origin is not in api.allowedOrigins.");
}

/** Carries JSON text; a message that is not JSON arrives as undefined. Cuts a peer that is gone or not reading. */
function jsonChannel<Out>(socket: WebSocket): Channel<unknown, Out> {
  let hasAnswered = true;
  const pinger = setInterval(() => {
    if (hasAnswered) socket.ping();
    else socket.terminate();
    hasAnswered = false;
  }, PING_MS);
  socket.on("pong", () => (hasAnswered = true));
  socket.on("close", () => clearInterval(pinger));
  return {
    send(message) {
      if (socket.readyState !== socket.OPEN) return;
      if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
      else socket.send(JSON.stringify(message));
    },
    close() {
      socket.close(1000);
      setTimeout(() => socket.terminate(), CLOSE_WAIT_MS).unref();
    },
    listen(listener) {
      socket.on("message", (data: Buffer) => listener.message(parse(data)));
      socket.on("close", () => listener.closed("closed"));
    },
  };
}

function parse(data: Buffer): unknown {
  try {
    return JSON.parse(data.toString());
  } catch {
    return undefined;
  }
}
