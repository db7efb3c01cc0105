import { Type } from "@sinclair/typebox";
import { setting } from "../../runtime/settings.js";

export const ApiSettings = setting.section(
  {
    joinTokenSeconds: setting.seconds(30, "How long a join token is valid.", 1, 600),
    guestTokenHours: setting.count(24, "How long a guest's token is valid.", 1, 8760),
    guestsPerMinute: setting.count(60, "New guests per IPv4 address or IPv6 /64, over all replicas."),
    requestsPerMinute: setting.count(600, "Requests per player, over all replicas."),
    idempotencyMinutes: setting.count(10, "How long the answer to an `Idempotency-Key` is kept.", 1, 1440),
    allowedOrigins: Type.Array(Type.String({ maxLength: 256 }), {
      default: ["*"],
      maxItems: 64,
      description: "Web origins whose pages may call the players' routes.",
    }),
    trustedProxies: setting.count(0, "How many proxies in front of the API add to `X-Forwarded-For`.", 0, 8),
  },
  "The REST API.",
);
