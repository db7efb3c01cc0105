import { sleep, type Clock } from "../../protocol/clock.js";
import type { HostListing } from "../../protocol/rest.js";
import { EXIT, Failure } from "../failure.js";
import type { AdminClient } from "./admin-client.js";
import { formatHost, formatStatus } from "./format.js";

export interface OperatorOutput {
  readonly json: boolean;
  result(text: string): void;
  progress(text: string): void;
}

const POLL_MS = 250;
/** Long enough for a replica to be replaced. */
const MAX_OUTAGE_MS = 30_000;

/** The operator's commands and what they print, over any transport. */
export class Operator {
  constructor(
    private readonly client: AdminClient,
    private readonly clock: Clock,
    private readonly output: OperatorOutput,
  ) {}

  async status(): Promise<void> {
    const [hosts, queues] = await Promise.all([this.client.hosts(), this.client.queues()]);
    this.print({ hosts, queues }, formatStatus(hosts, queues));
  }

  /** With `waitSeconds`, returns only when the host is drained. */
  async drain(id: string, waitSeconds?: number): Promise<void> {
    let host = await this.client.drain(id);
    if (waitSeconds !== undefined) host = await this.untilDrained(host, waitSeconds);
    this.print(host, formatHost(host));
  }

  async undrain(id: string): Promise<void> {
    const host = await this.client.undrain(id);
    this.print(host, formatHost(host));
  }

  private async untilDrained(first: HostListing, waitSeconds: number): Promise<HostListing> {
    const deadline = this.clock.elapsed() + waitSeconds * 1000;
    let [host, shown, answeredAt] = [first, "", this.clock.elapsed()];
    while (host.state !== "drained" && !(host.state === "lost" && host.rooms === 0)) {
      const line = formatHost(host);
      if (host.state === "lost") throw new Failure(`the drain did not finish: ${line}`, EXIT.failed);
      if (!host.drain) throw new Failure(`the drain of ${host.id} was cancelled`, EXIT.failed);
      if (this.clock.elapsed() >= deadline)
        throw new Failure(`after ${waitSeconds} s, ${line}`, EXIT.timedOut);
      if (line !== shown) this.output.progress((shown = line));
      await sleep(this.clock, POLL_MS);
      try {
        // A host that has drained may exit, and be forgotten, between two polls.
        host = (await this.client.host(host.id)) ?? {
          ...host,
          state: "drained",
          rooms: 0,
          load: 0,
          players: 0,
        };
        answeredAt = this.clock.elapsed();
      } catch (error) {
        const outage = error instanceof Failure && error.exitCode === EXIT.unreachable;
        if (!outage || this.clock.elapsed() - answeredAt > MAX_OUTAGE_MS) throw error;
      }
    }
    return host;
  }

  private print(data: unknown, text: string): void {
    this.output.result(this.output.json ? JSON.stringify(data, null, 2) : text);
  }
}
