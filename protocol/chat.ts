import type { ApiErrorCode } from "./errors.js";

/** A WebSocket of JSON text. `?channel=` names the channel; without it, that is the shared one. */
export const CHAT_PATH = "/v1/chat";
export const SHARED_CHANNEL = "shared";
export const LOBBY_CHANNEL_PREFIX = "lobby:";

/** A page cannot set a header, so it offers this subprotocol and, as a second, the prefix with its token. */
export const CHAT_SUBPROTOCOL = "matchfleet.chat.v1";
export const TOKEN_SUBPROTOCOL_PREFIX = "bearer.";

export type ChatRequest =
  | { readonly type: "PingReq"; readonly sentAtUnixMs: string }
  | { readonly type: "JoinReq"; readonly name: string }
  | { readonly type: "ChatMsg"; readonly text: string };

export interface ChatLine {
  /** Tells apart participants who share a name. It lasts as long as their socket. */
  readonly actorId: string;
  readonly name: string;
  readonly text: string;
}

export type ChatReply =
  | { readonly type: "PingRes"; readonly sentAtUnixMs: string }
  | { readonly type: "JoinRes"; readonly actorId: string; readonly name: string }
  | ({ readonly type: "ChatNotify" } & ChatLine)
  | { readonly type: "ErrorRes"; readonly code: ApiErrorCode; readonly message: string };
