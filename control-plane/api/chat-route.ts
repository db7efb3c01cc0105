import { Type } from "@sinclair/typebox";
import type { FastifyRequest } from "fastify";
import { CHAT_PATH, TOKEN_SUBPROTOCOL_PREFIX } from "../../protocol/chat.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { bearerOf } from "../auth/same-secret.js";
import type { Context } from "../core/context.js";
import type { ChatPass } from "../social/chat-channels.js";
import { jsonChannel } from "./json-channel.js";
import { networkOf } from "./rate-limit.js";
import type { Api, Services } from "./services.js";

const ChatQuery = Type.Object({ channel: Type.Optional(Type.String({ pattern: "^[\\w:.-]{1,140}$" })) });

/** A caller who may not use the channel is refused before the upgrade, with an ordinary problem. */
export function addChatRoute(api: Api, { context, chat }: Services, guests: boolean): void {
  api.decorateRequest("chatPass", null);
  api.route({
    method: "GET",
    url: CHAT_PATH,
    schema: { hide: true, querystring: ChatQuery },
    async preHandler(request) {
      checkOrigin(context, request);
      const token = tokenOf(request);
      if (token === undefined && !guests) {
        throw new MatchfleetError(
          "unauthorized",
          "This fleet has no guests, so chat needs a player's token.",
        );
      }
      const playerId = token === undefined ? null : (await context.authenticate(token)).id;
      const pass = await chat.admit(playerId, networkOf(request.ip), request.query.channel);
      request.setDecorator("chatPass", pass);
    },
    handler() {
      throw new MatchfleetError("invalid_request", `${CHAT_PATH} is a WebSocket.`);
    },
    wsHandler: (socket, request) =>
      chat.accept(jsonChannel(socket), request.getDecorator<ChatPass>("chatPass")),
  });
}

/** A header of another scheme counts as a wrong token, not as none. */
function tokenOf({ headers }: FastifyRequest): string | undefined {
  if (headers.authorization !== undefined) return bearerOf(headers.authorization) ?? "";
  return headers["sec-websocket-protocol"]
    ?.split(/\s*,\s*/)
    .find((offer) => offer.startsWith(TOKEN_SUBPROTOCOL_PREFIX))
    ?.slice(TOKEN_SUBPROTOCOL_PREFIX.length);
}

/** Browsers apply no CORS to WebSockets. */
function checkOrigin({ settings }: Context, { headers: { origin }, host }: FastifyRequest): void {
  const { allowedOrigins } = settings.api;
  if (origin === undefined || origin.endsWith(`://${host}`)) return;
  if (allowedOrigins.includes("*") || allowedOrigins.includes(origin)) return;
  throw new MatchfleetError("forbidden", "This page's origin is not in api.allowedOrigins.");
}
