import type { Clock } from "../../protocol/clock.js";
import type { HostStatus } from "../../runtime/link/messages.js";
import type { Standing } from "../hosting/host.js";
import type { GameServerView, SidecarConnection } from "./sidecar.js";

/** Each write costs the cluster an update of the GameServer, and a counter's an Event too. */
export const COUNTER_PERIOD_MS = 10_000;
const LABEL_PERIOD_MS = 2000;
const COUNTERS = ["rooms", "players", "load"] as const;

type Write = (connection: SidecarConnection) => Promise<void>;

/** Shows a host's figures and its drain on its GameServer. They are for people and autoscalers only. */
export class StatusBoard {
  private countedAtMs = -Infinity;
  private labelledAtMs = -Infinity;

  constructor(private readonly clock: Clock) {}

  /** Compares with the GameServer, not with what was sent, so that a write which was lost is made again. */
  dueWrites(server: GameServerView, status: HostStatus, standing: Standing): Write[] {
    const nowMs = this.clock.elapsed();
    const labels = nowMs - this.labelledAtMs >= LABEL_PERIOD_MS ? labelWrites(server, status, standing) : [];
    const counts = nowMs - this.countedAtMs >= COUNTER_PERIOD_MS ? counterWrites(server, status) : [];
    if (labels.length > 0) this.labelledAtMs = nowMs;
    if (counts.length > 0) this.countedAtMs = nowMs;
    return [...labels, ...counts];
  }
}

function labelWrites({ labels }: GameServerView, status: HostStatus, standing: Standing): Write[] {
  const drain = standing.drained ? "drained" : standing.draining || status.terminating ? "draining" : "none";
  return labels.get("agones.dev/sdk-drain") === drain ? [] : [(sdk) => sdk.setLabel("drain", drain)];
}

/** Agones refuses a counter that the Fleet does not declare, and a count above its capacity. */
function counterWrites({ counters }: GameServerView, status: HostStatus): Write[] {
  return COUNTERS.flatMap((name): Write[] => {
    const shown = counters.get(name);
    const count = Math.min(status[name], shown?.capacity ?? 0);
    return !shown || shown.count === count ? [] : [(sdk) => sdk.setCounter(name, count)];
  });
}
