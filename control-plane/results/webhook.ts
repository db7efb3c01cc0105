import { Webhook } from "standardwebhooks";
import type { Clock } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { BackgroundContext, Context, SendWebhook } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { membersOf, transact } from "../store/transaction.js";
import { published } from "./read-results.js";
import { deliveries, DELIVERIES, DELIVERY_MS, results, type ResultRecord } from "./result.js";

export const MAX_CONCURRENT_DELIVERIES = 32;
const TIMEOUT_MS = 10_000;
/** A delivery is postponed this long while it is sent, so that a new deputy neither repeats it at once nor loses it. */
const CLAIM_MS = TIMEOUT_MS + 5000;
const MIN_RETRY_MS = 2000;
const MAX_RETRY_MS = 30 * 60_000;
const REPEAT_WARNING_MS = 60_000;
const GONE = 410;
/** The statuses after which Standard Webhooks asks a sender to slow down. */
const OVERLOADED = new Set([429, 502, 504]);
const OVERLOAD_PAUSE_MS = 1000;
/** The longest that a receiver can stop deliveries for, so that one wrong answer does not outlast the results. */
const MAX_PAUSE_MS = 60 * 60_000;

export interface WebhookTarget {
  readonly url: string;
  /** Every secret signs, so that a receiver can change from one to another without a gap. */
  readonly secrets: readonly string[];
}

interface Attempt {
  readonly outcome: "delivered" | "refused" | "unreachable" | "timeout" | "interrupted" | "disabled";
  readonly cause?: string;
  readonly status?: number;
  readonly retryAfterMs?: number;
}

/** A refusal with a `Retry-After`. */
export class RetryLater extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterMs: number,
  ) {
    super(`status ${status}, retry after ${retryAfterMs} ms`);
  }
}

/** Delivers each result to the studio's webhook at least once. */
export class WebhookQueue {
  /** How to cut short each request in flight. */
  private readonly interrupts = new Set<() => void>();
  private readonly running = new Set<Promise<void>>();
  private warnedAt = -Infinity;
  /** How many requests may be open. An overload halves it, and each delivery adds one. */
  private slots = MAX_CONCURRENT_DELIVERIES;
  private pausedUntil = -Infinity;
  private disabledUntil = -Infinity;

  constructor(
    private readonly context: BackgroundContext & Pick<Context, "newSeed">,
    private readonly send: SendWebhook,
    private readonly onSlotFree: () => void,
  ) {}

  /** Starts what is due, and waits for no answer. */
  async startDue(): Promise<void> {
    const free = this.slots - this.running.size;
    if (free <= 0 || this.context.clock.elapsed() < this.pausedUntil) return;
    for (const result of await this.claim(free)) {
      const delivery = this.deliver(result)
        .catch((error: unknown) => reportFailure(this.context, "webhook", error))
        .then(() => {
          this.running.delete(delivery);
          this.onSlotFree();
        });
      this.running.add(delivery);
    }
  }

  /** Hands what is in flight back to the store, for the next deputy. */
  async stop(): Promise<void> {
    for (const interrupt of this.interrupts) interrupt();
    await Promise.all(this.running);
  }

  private async claim(most: number): Promise<ResultRecord[]> {
    const { store, clock } = this.context;
    const now = clock.now();
    // More than may be sent, so that results which have expired are cleared quickly even with one slot.
    const roomIds = await membersOf(store, DELIVERIES, MAX_CONCURRENT_DELIVERIES, now);
    return transact(store, async (tx) => {
      const [waiting, found] = await Promise.all([
        tx.getMany(deliveries, roomIds),
        tx.peekMany(results, roomIds),
      ]);
      let claimed = 0;
      return roomIds.flatMap((roomId, position) => {
        const [delivery, result] = [waiting[position], found[position]];
        if (!delivery || delivery.dueAt > now) return [];
        if (result && now - delivery.recordedAt < DELIVERY_MS) {
          if (++claimed > most) return [];
          tx.put(deliveries, roomId, { ...delivery, dueAt: now + CLAIM_MS });
          return [result];
        }
        tx.delete(deliveries, roomId);
        tx.afterCommit(() => reportDropped(this.context, [roomId]));
        return [];
      });
    });
  }

  private async deliver(result: ResultRecord): Promise<void> {
    const { store, clock, metrics, logger, newSeed } = this.context;
    const { roomId } = result;
    // A disabled webhook is sent nothing, but its results fail as in an outage, so the same alerts tell of it.
    const attempt: Attempt =
      clock.elapsed() < this.disabledUntil
        ? { outcome: "disabled", cause: `status ${GONE} within the last hour` }
        : await this.attempt(result);
    const { outcome, cause, retryAfterMs = 0 } = attempt;
    this.throttle(attempt);
    metrics.webhookAttempts.inc({ outcome });
    if (cause && clock.elapsed() - this.warnedAt >= REPEAT_WARNING_MS) {
      this.warnedAt = clock.elapsed();
      logger.warn({ roomId, outcome, cause }, "the webhook did not accept a result; it will be sent again");
    }
    await transact(store, async (tx) => {
      if (outcome === "delivered") return tx.delete(deliveries, roomId);
      const delivery = await tx.get(deliveries, roomId);
      if (!delivery) return;
      const now = clock.now();
      const delayMs = Math.max(retryAfterMs, retryDelayMs(now - delivery.recordedAt, newSeed()));
      tx.put(deliveries, roomId, { ...delivery, dueAt: now + delayMs });
    });
  }

  private throttle({ outcome, status = 0, retryAfterMs }: Attempt): void {
    const now = this.context.clock.elapsed();
    if (outcome === "delivered") {
      this.slots = Math.min(MAX_CONCURRENT_DELIVERIES, this.slots + 1);
    } else if (status === GONE) {
      this.slots = 1;
      this.disabledUntil = now + MAX_PAUSE_MS;
    } else if (OVERLOADED.has(status) || retryAfterMs !== undefined) {
      this.slots = Math.ceil(this.slots / 2);
      this.pausedUntil = Math.max(this.pausedUntil, now + Math.max(OVERLOAD_PAUSE_MS, retryAfterMs ?? 0));
    }
  }

  private attempt(result: ResultRecord): Promise<Attempt> {
    const data = published(result);
    const body = JSON.stringify({ type: "room.result", timestamp: data.recordedAt, data });
    const request = new AbortController();
    return new Promise((resolve) => {
      const end = (attempt: Attempt): void => {
        cancelTimer();
        this.interrupts.delete(interrupt);
        resolve(attempt);
        request.abort();
      };
      const interrupt = (): void => end({ outcome: "interrupted" });
      const cancelTimer = this.context.clock.after(TIMEOUT_MS, () =>
        end({ outcome: "timeout", cause: `no answer in ${TIMEOUT_MS} ms` }),
      );
      this.interrupts.add(interrupt);
      this.send({ id: `result_${result.roomId}`, body }, request.signal).then(
        (status) =>
          end(
            status >= 200 && status < 300
              ? { outcome: "delivered" }
              : { outcome: "refused", cause: `status ${status}`, status },
          ),
        (error: Error) => end(failedAttempt(error)),
      );
    });
  }
}

function failedAttempt(error: Error): Attempt {
  if (!(error instanceof RetryLater))
    return { outcome: "unreachable", cause: messageOf(error.cause ?? error) };
  const { message: cause, status, retryAfterMs } = error;
  return { outcome: "refused", cause, status, retryAfterMs: Math.min(MAX_PAUSE_MS, retryAfterMs) };
}

/** Posts by the Standard Webhooks convention. Rejects with `RetryLater` if the receiver names a time. */
export function webhookSender({ url, secrets }: WebhookTarget, clock: Clock): SendWebhook {
  const signers = secrets.map((secret) => new Webhook(secret));
  return async ({ id, body }, signal) => {
    const seconds = Math.floor(clock.now() / 1000);
    const headers = {
      "content-type": "application/json",
      "user-agent": "matchfleet",
      "webhook-id": id,
      "webhook-timestamp": String(seconds),
      "webhook-signature": signers.map((signer) => signer.sign(id, new Date(seconds * 1000), body)).join(" "),
    };
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    // The header holds seconds or a date.
    const retryAfter = response.headers.get("retry-after") ?? "";
    const waitMs = /^\d+$/.test(retryAfter)
      ? Number(retryAfter) * 1000
      : Date.parse(retryAfter) - clock.now();
    if (!response.ok && waitMs > 0) throw new RetryLater(response.status, waitMs);
    return response.status;
  };
}

export function reportDropped(
  { metrics, logger }: Pick<Context, "logger" | "metrics">,
  roomIds: readonly string[],
): void {
  if (roomIds.length === 0) return;
  metrics.webhookDropped.inc(roomIds.length);
  logger.error({ roomIds }, "gave up sending a result to the webhook");
}

/**
 * Waits a quarter of the result's age, so that a delivery is late by little more than the receiver's outage.
 * The seed takes up to a quarter off that, so that results which failed together do not return together.
 */
function retryDelayMs(ageMs: number, seed: number): number {
  const jitter = 1 - seed / 2 ** 31 / 4;
  return Math.round(jitter * Math.min(MAX_RETRY_MS, Math.max(MIN_RETRY_MS, ageMs / 4)));
}
