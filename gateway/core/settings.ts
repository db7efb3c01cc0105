import type { Static } from "@sinclair/typebox";
import { setting } from "../../runtime/settings.js";

export const GatewaySettings = setting.section(
  {
    maxSockets: setting.count(
      10_000,
      "Players' sockets on one gateway. The next gets `gateway_unavailable`.",
    ),
    gatherSeconds: setting.seconds(
      0.005,
      "How long an input waits for others, to share a write. A busy gateway reads its sockets only this often.",
      0,
      0.1,
    ),
    resumeHours: setting.count(
      24,
      "How long after its join token expired a `resume` still finds its host.",
      1,
      720,
    ),
    unreadySeconds: setting.seconds(5, "How long a stopping gateway goes on taking sockets.", 0, 600),
    handoverSeconds: setting.seconds(
      10,
      "It then hands its players to other gateways over this long.",
      0,
      3600,
    ),
  },
  "How a gateway runs. It also follows `host.sockets`.",
);
export type GatewaySettings = Static<typeof GatewaySettings>;
