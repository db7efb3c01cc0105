import { sleep, systemClock, type Clock } from "../../protocol/clock.js";
import type { HostListing } from "../../protocol/rest.js";
import { EXIT, Failure, isOutage } from "../core/failure.js";
import type { AdminClient } from "./admin-client.js";
import {
  formatHost,
  formatRolloutProgress,
  formatStatus,
  progressOf,
  type RolloutProgress,
} from "./format.js";

export interface OperatorOutput {
  readonly json: boolean;
  result(text: string): void;
  progress(text: string): void;
}

export interface RolloutOptions {
  /** The Fleet's present generation. Figures for an earlier one would describe the last deploy, not this one. */
  readonly generation: number;
  readonly watch: boolean;
  readonly timeoutSeconds: number;
}

const DRAIN_POLL_MS = 250;
const ROLLOUT_POLL_MS = 500;
/** Long enough for a replica to be replaced. */
const MAX_OUTAGE_MS = 30_000;

export function consoleOperator(client: AdminClient, json = false): Operator {
  return new Operator(client, systemClock, {
    json,
    result: (text) => console.log(text),
    progress: (text) => console.error(text),
  });
}

/** The operator's commands and what they print, over any transport. */
export class Operator {
  constructor(
    private readonly client: AdminClient,
    private readonly clock: Clock,
    private readonly output: OperatorOutput,
  ) {}

  async status(): Promise<void> {
    const { client } = this;
    const [hosts, queues, rollout, contracts] = await Promise.all([
      client.hosts(),
      client.queues(),
      client.rollout(),
      client.contracts(),
    ]);
    this.print(
      { hosts, queues, ...(rollout && { rollout }), ...(contracts && { contracts }) },
      formatStatus(hosts, queues, rollout, contracts ?? []),
    );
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

  /** Fails unless the deploy is complete: at once, or with `watch` at the timeout. */
  async rollout({ generation, watch, timeoutSeconds }: RolloutOptions): Promise<void> {
    const waitSeconds = watch ? timeoutSeconds : Math.min(timeoutSeconds, MAX_OUTAGE_MS / 1000);
    const deadline = this.clock.elapsed() + waitSeconds * 1000;
    const read = this.throughOutages(async () => {
      const [rollout, hosts] = await Promise.all([this.client.rollout(), this.client.hosts()]);
      return rollout && rollout.generation >= generation ? progressOf(rollout, hosts) : undefined;
    });
    let progress: RolloutProgress | undefined;
    let shown: string[] = [];
    for (;;) {
      progress = (await read()) ?? progress;
      if (progress && (progress.complete || !watch)) break;
      const lines = progress ? formatRolloutProgress(progress) : [];
      for (const line of lines) if (!shown.includes(line)) this.output.progress(line);
      shown = lines;
      if (this.clock.elapsed() >= deadline) {
        const state = lines[0] ?? "The fleet controller has not read the Fleet as it is now; see its log.";
        throw new Failure(`gave up after ${waitSeconds} s. ${state}`, EXIT.timedOut);
      }
      await sleep(this.clock, ROLLOUT_POLL_MS);
    }
    this.print(progress, formatRolloutProgress(progress).join("\n"));
    if (!progress.complete) throw new Failure("the rollout is not complete; --watch follows it", EXIT.failed);
  }

  private async untilDrained(first: HostListing, waitSeconds: number): Promise<HostListing> {
    const deadline = this.clock.elapsed() + waitSeconds * 1000;
    let [host, shown] = [first, ""];
    // A host that has drained may exit, and be forgotten, between two polls.
    const empty = { state: "drained", rooms: 0, arrivingRooms: 0, load: 0, players: 0 } as const;
    const read = this.throughOutages(async () => (await this.client.host(host.id)) ?? { ...host, ...empty });
    while (host.state !== "drained" && !(host.state === "lost" && host.rooms === 0)) {
      const line = formatHost(host);
      if (host.state === "lost") throw new Failure(`the drain did not finish: ${line}`, EXIT.failed);
      if (!host.drain) throw new Failure(`the drain of ${host.id} was cancelled`, EXIT.failed);
      if (this.clock.elapsed() >= deadline)
        throw new Failure(`after ${waitSeconds} s, ${line}`, EXIT.timedOut);
      if (line !== shown) this.output.progress((shown = line));
      await sleep(this.clock, DRAIN_POLL_MS);
      host = (await read()) ?? host;
    }
    return host;
  }

  /** Gives undefined while the control plane is out of reach, and throws once that has lasted. */
  private throughOutages<Result>(read: () => Promise<Result>): () => Promise<Result | undefined> {
    let answeredAt = this.clock.elapsed();
    return async () => {
      try {
        const result = await read();
        answeredAt = this.clock.elapsed();
        return result;
      } catch (error) {
        if (!isOutage(error) || this.clock.elapsed() - answeredAt > MAX_OUTAGE_MS) throw error;
        return undefined;
      }
    };
  }

  private print(data: unknown, text: string): void {
    this.output.result(this.output.json ? JSON.stringify(data, null, 2) : text);
  }
}
