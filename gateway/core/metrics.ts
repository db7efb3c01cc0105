import { Counter, Gauge, Registry } from "prom-client";

export interface GatewayStatus {
  readonly sockets: number;
  readonly players: number;
  readonly hosts: number;
  readonly isReady: boolean;
  readonly isLinked: boolean;
}

export class GatewayMetrics {
  readonly registry = new Registry();
  /** Plain numbers, because they grow with every packet; a scrape moves them into the counter. */
  bytesIn = 0;
  bytesOut = 0;
  readonly socketErrors = this.counter("socket_errors_total", "Sockets that the gateway refused.", ["code"]);
  readonly moves = this.counter("moves_total", "Sockets that stayed open while their room moved.");
  readonly revivals = this.counter("revivals_total", "Sockets that stayed open across a lost relay.");
  readonly handovers = this.counter("handovers_total", "Players sent to another gateway.");
  readonly relayFailures = this.counter("relay_failures_total", "Relays in use that broke or did not open.");

  constructor() {
    const bytes: Counter<"direction"> = new Counter({
      ...this.describe("bytes_total", "Bytes of messages to and from players."),
      labelNames: ["direction"],
      collect: () => {
        bytes.inc({ direction: "in" }, this.bytesIn);
        bytes.inc({ direction: "out" }, this.bytesOut);
        this.bytesIn = this.bytesOut = 0;
      },
    });
  }

  watch(status: () => GatewayStatus): void {
    const gauge = (name: string, help: string, key: keyof GatewayStatus): void => {
      const made: Gauge = new Gauge({
        ...this.describe(name, help),
        collect: () => made.set(Number(status()[key])),
      });
    };
    gauge("sockets", "Players' open sockets.", "sockets");
    gauge("players", "Sockets that have had a welcome.", "players");
    gauge("hosts", "Hosts that this gateway has a relay to.", "hosts");
    gauge("ready", "1 while this gateway should be sent new players.", "isReady");
    gauge("linked", "1 while this gateway is linked to the control plane.", "isLinked");
  }

  private counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ ...this.describe(name, help), labelNames });
  }

  private describe(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `matchfleet_gateway_${name}`, help, registers: [this.registry] };
  }
}
