import type { Clock } from "../protocol/clock.js";
import type { Logger } from "../runtime/logger.js";
import type { Authenticate, Signer } from "./auth/signer.js";
import type { Metrics } from "./metrics.js";
import type { ControlPlaneSettings } from "./settings.js";
import type { Store } from "./store/store.js";
import type { SendWebhook } from "./webhooks/sender.js";

/** What one replica works with. Nothing in the control plane reaches past it. */
export interface Context {
  readonly store: Store;
  readonly clock: Clock;
  readonly settings: ControlPlaneSettings;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly signer: Signer;
  /** The one check of a player's token, for REST and for sockets. */
  readonly authenticate: Authenticate;
  readonly sendWebhook?: SendWebhook;
  /** Where players reach the gateways, if the fleet has any. */
  readonly gatewayUrl?: string;
  /** Unique in the fleet, and hard to guess. */
  readonly newId: () => string;
  /** A whole number below 2^31. */
  readonly newSeed: () => number;
}
