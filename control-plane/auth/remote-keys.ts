import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from "jose";
import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Logger } from "../../runtime/logger.js";

const FRESH_MS = 5 * 60_000;
const USABLE_MS = 24 * 3_600_000;
/** Bounds the fetches that tokens with made-up key ids can cause. */
const COOLDOWN_MS = 5000;
const FETCH_TIMEOUT_MS = 3000;
const MAX_JWKS_BYTES = 256 * 1024;

/** Fetches the studio's JWKS. It must resolve or reject within a bounded time. */
export type LoadKeys = () => Promise<JSONWebKeySet>;

/** The studio's public keys. Unlike jose's remote set, it goes on with the last good ones during an outage. */
export class RemoteKeys {
  private known: { readonly find: JWTVerifyGetKey; readonly loadedAt: number } | undefined;
  private loading: Promise<void> | undefined;
  private triedAt = -Infinity;
  private isFailing = false;

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
    private readonly load: LoadKeys,
  ) {}

  readonly find: JWTVerifyGetKey = async (header, token) => {
    if (this.ageMs >= FRESH_MS) void this.refresh();
    const lookUp = async (): Promise<Awaited<ReturnType<JWTVerifyGetKey>> | undefined> => {
      try {
        return this.ageMs < USABLE_MS ? await this.known?.find(header, token) : undefined;
      } catch (error) {
        if (error instanceof errors.JWKSNoMatchingKey) return undefined;
        throw error;
      }
    };
    const key = (await lookUp()) ?? (await this.refresh().then(lookUp));
    if (key) return key;
    if (!this.isFailing) throw new errors.JWKSNoMatchingKey();
    throw new MatchfleetError(
      "unavailable",
      "The keys that verify players' tokens cannot be fetched; try again.",
      COOLDOWN_MS / 1000,
    );
  };

  private get ageMs(): number {
    return this.clock.elapsed() - (this.known?.loadedAt ?? -Infinity);
  }

  private async refresh(): Promise<void> {
    if (this.clock.elapsed() - this.triedAt >= COOLDOWN_MS) this.loading ??= this.reload();
    await this.loading;
  }

  private async reload(): Promise<void> {
    try {
      this.known = { find: createLocalJWKSet(await this.load()), loadedAt: this.clock.elapsed() };
      if (this.isFailing) this.logger.info("the JWKS can be fetched again");
      this.isFailing = false;
    } catch (err) {
      if (!this.isFailing) this.logger.warn({ err }, "cannot fetch the JWKS");
      this.isFailing = true;
    }
    this.triedAt = this.clock.elapsed();
    this.loading = undefined;
  }
}

export function keysAt(url: string): LoadKeys {
  return async () => {
    const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      throw new Error(`It answered ${response.status}`);
    }
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
      bytes += chunk.length;
      if (bytes > MAX_JWKS_BYTES) throw new Error(`It has more than ${MAX_JWKS_BYTES} bytes`);
      chunks.push(chunk);
    }
    return JSON.parse(Buffer.concat(chunks).toString()) as JSONWebKeySet;
  };
}
