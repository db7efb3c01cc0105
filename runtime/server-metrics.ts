import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** What the metrics of a host and of a gateway share: a registry, a prefix for names, and a count of traffic. */
export class ServerMetrics {
  readonly registry = new Registry();
  /** Plain numbers, because they grow with every packet; a scrape moves them into the counter. */
  bytesIn = 0;
  bytesOut = 0;

  constructor(private readonly prefix: string) {}

  protected countBytes(): void {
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

  protected gauge(name: string, help: string, read: () => number | boolean): void {
    const gauge: Gauge = new Gauge({
      ...this.describe(name, help),
      collect: () => gauge.set(Number(read())),
    });
  }

  protected counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ ...this.describe(name, help), labelNames });
  }

  protected histogram(name: string, help: string, buckets: number[], labelNames: string[] = []): Histogram {
    return new Histogram({ ...this.describe(name, help), buckets, labelNames });
  }

  private describe(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: this.prefix + name, help, registers: [this.registry] };
  }
}
