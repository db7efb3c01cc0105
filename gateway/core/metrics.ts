import { ServerMetrics } from "../../runtime/server-metrics.js";

export interface GatewayStatus {
  readonly sockets: number;
  readonly players: number;
  readonly hosts: number;
  readonly isReady: boolean;
  readonly isLinked: boolean;
}

export class GatewayMetrics extends ServerMetrics {
  readonly socketErrors = this.counter("socket_errors_total", "Sockets that the gateway refused.", ["code"]);
  readonly moves = this.counter("moves_total", "Sockets that stayed open while their room moved.");
  readonly revivals = this.counter("revivals_total", "Sockets that stayed open across a lost relay.");
  readonly handovers = this.counter("handovers_total", "Players sent to another gateway.");
  readonly relayFailures = this.counter("relay_failures_total", "Relays in use that broke or did not open.");

  constructor() {
    super("matchfleet_gateway_");
    this.countBytes();
  }

  watch(status: () => GatewayStatus): void {
    this.gauge("sockets", "Players' open sockets.", () => status().sockets);
    this.gauge("players", "Sockets that have had a welcome.", () => status().players);
    this.gauge("hosts", "Hosts that this gateway has a relay to.", () => status().hosts);
    this.gauge("ready", "1 while this gateway should be sent new players.", () => status().isReady);
    this.gauge("linked", "1 while this gateway is linked to the control plane.", () => status().isLinked);
  }
}
