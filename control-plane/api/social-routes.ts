import { FEED_PATH } from "../../protocol/feed.js";
import type { Replica } from "../replica.js";
import type { Api } from "./api.js";
import { addChatRoute } from "./chat-route.js";
import { jsonChannel } from "./json-channel.js";
import { addLobbyRoutes } from "./lobby-routes.js";
import { addWatchRoute } from "./watch-route.js";

/** What keeps players in touch between matches. */
export function addSocialRoutes(api: Api, replica: Replica, guests: boolean): void {
  api.get(FEED_PATH, { websocket: true, schema: { hide: true } }, (socket) =>
    replica.feeds.accept(jsonChannel(socket)),
  );
  addChatRoute(api, replica, guests);
  addLobbyRoutes(api, replica);
  addWatchRoute(api, replica.context);
}
