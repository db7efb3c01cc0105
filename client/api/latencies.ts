import type { Page, Region } from "../../protocol/rest.js";
import { newAbortController } from "../core/abort.js";
import type { Environment } from "../core/environment.js";
import { pause } from "../core/waiting.js";
import { hasCode, type Api } from "./api.js";

/** The first also pays for the connection, and one may be unlucky. */
const PINGS = 3;
/** A region that has not answered by then is left out. */
const PINGS_MS = 2000;
const KEPT_MS = 300_000;

type Measured = Readonly<Record<string, number>> | undefined;

/** Measures the round trip to each of the fleet's regions, for tickets that give none of their own. */
export class Latencies {
  private latest: { readonly atMs: number; readonly measured: Promise<Measured> } | undefined;

  constructor(
    private readonly environment: Pick<Environment, "clock" | "fetch">,
    private readonly api: Api,
  ) {}

  /** Undefined if there is nothing to choose between. It never rejects, since a player can play without it. */
  get(): Promise<Measured> {
    const atMs = this.environment.clock.elapsed();
    if (!this.latest || atMs - this.latest.atMs >= KEPT_MS) this.latest = { atMs, measured: this.measure() };
    return this.latest.measured;
  }

  private async measure(): Promise<Measured> {
    let regions: readonly Region[];
    try {
      regions = (await this.api.callOnce<Page<Region>>("GET", "/v1/regions", { hedged: true })).items;
    } catch (error) {
      // A control plane from before this route answers `not_found`.
      if (!hasCode(error, "not_found")) this.latest = undefined;
      return undefined;
    }
    if (regions.length < 2) return undefined;
    const times = await Promise.all(
      regions.map(async ({ pingUrl }) => (pingUrl ? this.ping(pingUrl) : Infinity)),
    );
    const answered = regions.flatMap(({ name }, at) => (times[at]! < Infinity ? [[name, times[at]!]] : []));
    return answered.length > 0 ? Object.fromEntries(answered) : undefined;
  }

  private async ping(url: string): Promise<number> {
    const { clock, fetch } = this.environment;
    const over = newAbortController();
    const { signal } = over;
    let bestMs = Infinity;
    const pings = async (): Promise<void> => {
      for (let count = 0; count < PINGS && !signal.aborted; count++) {
        const sentAt = clock.elapsed();
        // Only the time is wanted, so the server need not let the page read its answer.
        const request = {
          method: "GET",
          headers: {},
          body: undefined,
          cache: "no-store",
          mode: "no-cors",
          signal,
        } as const;
        await (await fetch(url, request)).text();
        bestMs = Math.min(bestMs, Math.round(clock.elapsed() - sentAt));
      }
    };
    await Promise.race([pings().catch(() => {}), pause(clock, PINGS_MS, signal)]);
    over.abort();
    return bestMs;
  }
}
