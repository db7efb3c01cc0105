import type { JoinTokenVerifier } from "../../runtime/join-token.js";
import type { ClockSkew } from "../../runtime/link/clock-skew.js";
import type { Logger } from "../../runtime/logger.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import type { SocketContext } from "../../runtime/sockets/settings.js";
import type { GatewayMetrics } from "./metrics.js";
import type { GatewaySettings } from "./settings.js";

/** What every part of one gateway shares. */
export interface GatewayContext extends SocketContext {
  readonly settings: GatewaySettings & SocketContext["settings"];
  readonly logger: Logger;
  readonly metrics: GatewayMetrics;
  readonly verifier: JoinTokenVerifier;
  readonly skew: ClockSkew;
  /** Opens a relay to a host, and must settle in bounded time. */
  readonly dialHost: (address: string, pass: string) => Promise<RelayChannel>;
}
