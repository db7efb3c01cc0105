import type { ApiErrorCode } from "./errors.js";
import type { LobbyView } from "./lobby.js";
import type { Ticket } from "./rest.js";

/** A WebSocket of JSON text on which the control plane reaches a player. */
export const FEED_PATH = "/v1/events";
export const FEED_PING_MS = 10_000;

export type FeedRequest =
  /** First, with the player's token. */
  | { readonly type: "hello"; readonly token: string }
  /** Answers a probe, once something has come from the room since. */
  | { readonly type: "heard"; readonly roomId: string };

export type FeedMessage =
  | { readonly type: "ready" }
  | { readonly type: "ping" }
  /** After `ready` if there is one, and whenever more than its time waited has changed. */
  | { readonly type: "ticket"; readonly ticket: Ticket }
  /** In place of a ticket that no host can serve any more, since all run another version of the game. */
  | { readonly type: "outdated"; readonly message: string }
  /** After `ready`, and with every change. Null for a player who is in no lobby. */
  | { readonly type: "lobby"; readonly lobby: LobbyView | null }
  /** Another player says that this room is silent. Unless somebody hears it, it is restored elsewhere. */
  | { readonly type: "probe"; readonly roomId: string }
  /** The socket closes next. */
  | { readonly type: "error"; readonly code: ApiErrorCode; readonly message: string };
