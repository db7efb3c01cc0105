import { createHash } from "node:crypto";
import { Type } from "@sinclair/typebox";
import type { FastifyReply, FastifySchema } from "fastify";
import { sleep } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import type { TicketContext } from "../matchmaking/tickets.js";
import { Table } from "../store/table.js";
import { transact } from "../store/transaction.js";
import { checkDepth } from "../tickets/player-details.js";
import { callerOf } from "./callers.js";
import type { Api } from "./services.js";

export const REPLAYED_HEADER = "idempotent-replayed";
const MAX_KEY_LENGTH = 255;
const MIN_ANONYMOUS_KEY_LENGTH = 32;
const MIN_ANONYMOUS_KEY_SYMBOLS = 8;
/** How long a replica that dies mid-request blocks the key. */
const CLAIM_MS = 10_000;
const WAIT_MS = 2000;
const POLL_MS = 100;
/** Far more than any route accepts, and far less than would overflow the stack in `digest`. */
const MAX_BODY_DEPTH = 64;
const MAX_ANSWER_BYTES = 64 * 1024;

interface Answer {
  readonly status: number;
  readonly contentType: string | null;
  readonly body: string;
}

/** A request's hold on its key. The holder carries the request out, and stores the answer for repeats. */
interface Claim {
  /** A digest of the caller and their key. */
  readonly id: string;
  /** A digest of the request. */
  readonly fingerprint: string;
  readonly holder: string;
}

const answers = new Table<Omit<Claim, "id"> & { readonly answer: Answer | null }>({
  name: "answer",
  format: 1,
});

/** Makes every creating route safe to repeat under an `Idempotency-Key`. */
export function honourIdempotencyKeys(api: Api, context: TicketContext): void {
  api.decorateRequest("claim", null);

  api.addHook("preHandler", async (request, reply) => {
    const key = request.headers["idempotency-key"];
    if (typeof key !== "string" || !honoursKey(request.method, request.routeOptions.url ?? "")) return;
    const caller = callerOf(request);
    checkKey(key, caller.role === "anonymous");
    checkDepth(request.body, MAX_BODY_DEPTH, "body");
    const claim = {
      id: digest([caller, key]),
      fingerprint: digest([request.url, request.body]),
      holder: context.newId(),
    };
    const answer = await claimOrReplay(context, claim);
    if (!answer) return request.setDecorator("claim", claim);
    if (answer.contentType) reply.type(answer.contentType);
    return reply.status(answer.status).header(REPLAYED_HEADER, "true").send(answer.body);
  });

  api.addHook("onSend", async (_request, reply, payload) => {
    const contentType = reply.getHeader("content-type")?.toString() ?? null;
    await keepAnswer(context, reply, contentType, () => (typeof payload === "string" ? payload : ""));
  });
}

/**
 * For a request that has been carried out, but holds its answer back for longer than a claim lasts.
 * Until that answer is sent, a repeat gets this body.
 */
export function answerRepeatsWith(context: TicketContext, reply: FastifyReply, body: object): Promise<void> {
  return keepAnswer(context, reply, "application/json; charset=utf-8", () => JSON.stringify(body));
}

async function keepAnswer(
  context: TicketContext,
  { request, statusCode: status }: FastifyReply,
  contentType: string | null,
  body: () => string,
): Promise<void> {
  const claim = request.getDecorator<Claim | null>("claim");
  if (!claim) return;
  // The request has been carried out, so its caller is told so even if the answer cannot be kept.
  await storeAnswer(context, claim, { status, contentType, body: body() }).catch((error: unknown) =>
    reportFailure(context, "idempotency", error),
  );
}

/** For the OpenAPI document only; the hook does the checking. */
export function withKeyHeader(schema: FastifySchema, method: unknown, route: string): FastifySchema {
  if (!honoursKey(method, route)) return schema;
  const description = "A random UUID. A repeat with the same one gets the first answer, and changes nothing.";
  const key = Type.String({ maxLength: MAX_KEY_LENGTH, description });
  return { ...schema, headers: Type.Object({ "Idempotency-Key": Type.Optional(key) }) };
}

/** Rejoin, assignment and watch are left out: their tokens work once, so a repeat needs a new one. */
function honoursKey(method: unknown, route: string): boolean {
  return method === "POST" && route.startsWith("/v1/") && !/\/(?:rejoin|assignment|watch)$/.test(route);
}

function checkKey(key: string, isAnonymous: boolean): void {
  if (key.length > MAX_KEY_LENGTH || !/^[\x20-\x7e]+$/.test(key))
    throw new MatchfleetError(
      "invalid_request",
      `Idempotency-Key: must be 1 to ${MAX_KEY_LENGTH} ASCII characters.`,
    );
  // Anonymous callers share addresses, so only an unguessable key keeps one from replaying another's token.
  if (
    isAnonymous &&
    (key.length < MIN_ANONYMOUS_KEY_LENGTH || new Set(key).size < MIN_ANONYMOUS_KEY_SYMBOLS)
  ) {
    throw new MatchfleetError(
      "invalid_request",
      `Idempotency-Key: without credentials it must be ${MIN_ANONYMOUS_KEY_LENGTH} or more random characters, such as a random UUID.`,
    );
  }
}

/** Gives the answer to an earlier request under this key, or null if this one is to be carried out. */
export async function claimOrReplay(
  { store, clock }: Pick<Context, "clock" | "store">,
  claim: Claim,
): Promise<Answer | null> {
  const { id, fingerprint, holder } = claim;
  const deadline = clock.elapsed() + WAIT_MS;
  for (;;) {
    const earlier = await transact(store, async (tx) => {
      const stored = await tx.get(answers, id);
      if (!stored) tx.put(answers, id, { fingerprint, holder, answer: null }, CLAIM_MS);
      return stored;
    });
    if (!earlier) return null;
    if (earlier.fingerprint !== fingerprint)
      throw new MatchfleetError(
        "idempotency_key_reused",
        "This Idempotency-Key was used for another request.",
      );
    if (earlier.answer) return earlier.answer;
    if (clock.elapsed() >= deadline) {
      throw new MatchfleetError(
        "request_in_progress",
        "A request with this Idempotency-Key is still being carried out; ask again shortly.",
        1,
      );
    }
    await sleep(clock, POLL_MS);
  }
}

/** Stores the answer for repeats. After a server error or a rate limit it frees the key, since a retry may succeed. */
export function storeAnswer(
  { store, settings }: Pick<Context, "settings" | "store">,
  claim: Claim,
  answer: Answer,
): Promise<void> {
  const { id, fingerprint, holder } = claim;
  const isKept =
    answer.status < 500 && answer.status !== 429 && Buffer.byteLength(answer.body) <= MAX_ANSWER_BYTES;
  return transact(store, async (tx) => {
    const stored = await tx.get(answers, id);
    if (stored && stored.holder !== holder) return;
    if (isKept)
      tx.put(answers, id, { fingerprint, holder, answer }, settings.api.idempotencyMinutes * 60_000);
    else tx.delete(answers, id);
  });
}

/** A hash that ignores the order of keys in objects. */
function digest(value: unknown): string {
  const text = JSON.stringify(value, (_key, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([one], [other]) => (one < other ? -1 : 1)))
      : part,
  );
  return createHash("sha256").update(text).digest("base64url");
}
