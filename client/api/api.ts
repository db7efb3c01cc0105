import { isRecord } from "../../protocol/codec/scalar.js";
import { MatchfleetError, messageOf, type ApiErrorCode, type ErrorCode } from "../../protocol/errors.js";
import type { RejoinableRoom } from "../../protocol/rest.js";
import { newAbortController } from "../core/abort.js";
import type { Environment, HttpResponse } from "../core/environment.js";
import { backoffMs, pause, unlessAborted } from "../core/waiting.js";
import { Hedge } from "./hedge.js";
import type { SavedSession } from "./saved-session.js";

const TIMEOUT_MS = 5000;
const RETRY_FOR_MS = 15_000;
const RESTORING_POLL_MS = 250;
const PASSING: readonly ErrorCode[] = [
  "network",
  "rate_limited",
  "unavailable",
  "room_restoring",
  "request_in_progress",
];
/** The control plane learns that a match is over a moment after its players do. */
const LAG_MS = 3000;

interface CallOptions {
  readonly body?: object;
  readonly anonymous?: boolean;
  /** Makes a retry harmless where the route itself does not. */
  readonly idempotencyKey?: string;
  /** A refusal that is retried briefly, since it may only mean that the control plane is behind. */
  readonly lagging?: ErrorCode | false;
  /** Sends copies while no answer has come. The route must be safe to call several times, and late. */
  readonly hedged?: boolean;
  /** How long the server may hold the request, on top of the usual timeout. */
  readonly waitMs?: number;
  readonly signal?: AbortSignal;
  /** Unlike `signal`, it lets a request that is under way finish. */
  readonly stopRetries?: AbortSignal;
}

export function asMatchfleetError(error: unknown): MatchfleetError {
  return error instanceof MatchfleetError ? error : new MatchfleetError("network", messageOf(error));
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof MatchfleetError && codes.includes(error.code);
}

export function isSignedOut(error: unknown): boolean {
  return hasCode(error, "unauthorized", "not_signed_in");
}

export function ownRoomPath(roomId: string): string {
  return `/v1/me/rooms/${encodeURIComponent(roomId)}`;
}

/** How long to wait before asking again after `error`. */
export function retryDelayMs(error: MatchfleetError, failures: number, random: () => number): number {
  if (error.code === "room_restoring") return RESTORING_POLL_MS * (0.9 + random() / 5);
  return (error.retryAfterSeconds ?? 0) * 1000 + backoffMs(failures, random);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function errorOf({ status, headers }: HttpResponse, problem: unknown, call: string): MatchfleetError {
  const seconds = Number(headers.get("retry-after"));
  const retryAfter = seconds > 0 ? seconds : undefined;
  if (isRecord(problem) && typeof problem.code === "string" && typeof problem.detail === "string") {
    return new MatchfleetError(problem.code as ApiErrorCode, problem.detail, retryAfter);
  }
  const code = status === 429 ? "rate_limited" : status >= 500 ? "unavailable" : "network";
  return new MatchfleetError(code, `${call} answered ${status}, but not as Matchfleet does`, retryAfter);
}

/** The control plane's REST routes. Every failure is a MatchfleetError. */
export class Api {
  private readonly hedge: Hedge;

  constructor(
    private readonly environment: Environment,
    private readonly url: string,
    private readonly session: SavedSession,
  ) {
    this.hedge = new Hedge(environment.clock, TIMEOUT_MS);
  }

  /** Retries for a while if the failure may pass. */
  async call<Reply>(method: string, path: string, options: CallOptions = {}): Promise<Reply> {
    const { clock, random } = this.environment;
    const signal = options.signal ?? options.stopRetries;
    let firstFailedAt: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await this.callOnce<Reply>(method, path, options);
      } catch (thrown) {
        const error = asMatchfleetError(thrown);
        const delayMs = retryDelayMs(error, failures, random);
        const limitMs = PASSING.includes(error.code)
          ? RETRY_FOR_MS
          : error.code === options.lagging
            ? LAG_MS
            : 0;
        firstFailedAt ??= clock.elapsed();
        if (clock.elapsed() + delayMs > firstFailedAt + limitMs) throw error;
        await pause(clock, delayMs, signal);
        if (signal?.aborted) throw error;
      }
    }
  }

  /** Makes one request, and a second only if the token was refused and can be renewed. */
  async callOnce<Reply>(method: string, path: string, options: CallOptions = {}): Promise<Reply> {
    const { session } = this;
    if (options.anonymous) return this.sendAs(undefined, method, path, options);
    for (let isRenewed = false; ; isRenewed = true) {
      const token = session.token ?? (await unlessAborted(session.loadToken(), options.signal));
      try {
        return await this.sendAs(token, method, path, options);
      } catch (error) {
        if (!hasCode(error, "unauthorized")) throw error;
        // A refused guest cannot be renewed, so `signedIn` must become false.
        session.forgetGuest(token);
        const isRenewable = session.renew(token);
        if (isRenewable && !isRenewed) continue;
        if (isRenewable || session.token !== token) throw error;
        const hint = "The token was given as text, so the SDK cannot renew it; pass a function as `token`.";
        throw new MatchfleetError("unauthorized", `${messageOf(error)} ${hint}`);
      }
    }
  }

  private sendAs<Reply>(
    token: string | undefined,
    method: string,
    path: string,
    options: CallOptions,
  ): Promise<Reply> {
    const send = (signal?: AbortSignal): Promise<Reply> =>
      this.send(token, method, path, { ...options, signal });
    return options.hedged ? this.hedge.run(send, options.signal) : send(options.signal);
  }

  private async send<Reply>(
    token: string | undefined,
    method: string,
    path: string,
    options: CallOptions,
  ): Promise<Reply> {
    const call = `${method} ${this.url}${path}`;
    const timeoutMs = TIMEOUT_MS + (options.waitMs ?? 0);
    const finished = newAbortController();
    const finish = (): void => finished.abort();
    if (options.signal?.aborted) finish();
    options.signal?.addEventListener("abort", finish);
    const expiry = pause(this.environment.clock, timeoutMs, finished.signal).then(() => {
      throw new Error(`no answer within ${timeoutMs} ms`);
    });
    const exchange = async (): Promise<[HttpResponse, unknown]> => {
      const headers: Record<string, string> = {};
      if (token !== undefined) headers.authorization = `Bearer ${token}`;
      if (options.idempotencyKey) headers["idempotency-key"] = options.idempotencyKey;
      if (options.body) headers["content-type"] = "application/json";
      const body = options.body && JSON.stringify(options.body);
      // A browser's cache can hold a GET back until an equal one before it has its answer.
      const cache = options.hedged && method === "GET" ? "no-store" : undefined;
      const { fetch } = this.environment;
      const response = await fetch(this.url + path, {
        method,
        headers,
        body,
        cache,
        signal: finished.signal,
      });
      return [response, parse(await response.text())];
    };

    const [response, reply] = await Promise.race([exchange(), expiry])
      .catch((error: unknown) => {
        const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
        throw new MatchfleetError("network", `${call} failed: ${messageOf(error)}${cause}`);
      })
      .finally(() => {
        options.signal?.removeEventListener("abort", finish);
        finish();
      });
    if (response.status === 204 || (response.status < 300 && isRecord(reply))) return reply as Reply;
    throw errorOf(response, reply, call);
  }

  /** A POST that takes effect once, however often it has to be sent. */
  create<Reply>(path: string, body: object): Promise<Reply> {
    return this.call("POST", path, { body, idempotencyKey: `${this.environment.random()}` });
  }

  findRoom(): Promise<RejoinableRoom> {
    return this.call("GET", "/v1/me/room", { hedged: true });
  }

  /** With `roomId`, a request that comes late cannot cost the player a newer seat. */
  async giveUpSeat(roomId?: string): Promise<void> {
    // A control plane from before the parameter ignores it.
    if (roomId && this.session.room && this.session.room.roomId !== roomId) return;
    try {
      await this.call("DELETE", `/v1/me/room${roomId ? `?roomId=${encodeURIComponent(roomId)}` : ""}`);
    } catch (error) {
      // A guest whom the fleet has forgotten has no seat in it.
      if (this.session.signedIn && !hasCode(error, "no_room")) throw error;
    }
  }
}
