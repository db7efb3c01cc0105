import type { Clock } from "../../protocol/clock.js";
import type { Logger } from "../../runtime/logger.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import type { GameBuild } from "../rooms/game-build.js";
import type { Isolation } from "./isolation.js";
import type { HostMetrics } from "./metrics.js";
import type { HostSettings } from "./settings.js";
import type { Wire } from "./wire.js";

/** What every part of one host, or of one of its workers, shares. */
export interface HostContext {
  readonly hostId: string;
  readonly clock: Clock;
  readonly build: GameBuild;
  readonly settings: HostSettings;
  readonly logger: Logger;
  readonly metrics: HostMetrics;
  /** A fresh, unguessable string of at least 20 letters, digits, `-` and `_`. */
  readonly secret: () => string;
  readonly wire: Wire;
  readonly isolation: Isolation;
  /** Opens a connection to a standby's peer port, and must settle in bounded time. */
  readonly dialPeer: (url: string, pass: string) => Promise<RelayChannel>;
}
