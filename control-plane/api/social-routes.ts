import { FEED_PATH } from "../../protocol/feed.js";
import { addChatRoute } from "./chat-route.js";
import { jsonChannel } from "./json-channel.js";
import { addLobbyRoutes } from "./lobby-routes.js";
import type { Api, Services } from "./services.js";
import { addWatchRoute } from "./watch-route.js";

/** What keeps players in touch between matches. */
export function addSocialRoutes(api: Api, services: Services, guests: boolean): void {
  api.get(FEED_PATH, { websocket: true, schema: { hide: true } }, (socket) =>
    services.feeds.accept(jsonChannel(socket)),
  );
  addChatRoute(api, services, guests);
  addLobbyRoutes(api, services);
  addWatchRoute(api, services.context);
}
