import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import type { Ranked } from "../store/store.js";
import { transact } from "../store/transaction.js";
import { results, RESULTS_BY_TIME, type ResultRecord } from "./result.js";

export const MAX_RESULTS_PER_PAGE = 100;

/** A result as the routes and the webhook give it. */
export type PublishedResult = Omit<ResultRecord, "recordedAt"> & { readonly recordedAt: string };

export interface ResultQuery {
  readonly since?: string;
  readonly after?: string;
  readonly limit?: number;
}

export function published(result: ResultRecord): PublishedResult {
  return { ...result, recordedAt: new Date(result.recordedAt).toISOString() };
}

/** The reason of a failed room quotes the game's exception, which may hold the studio's secrets. */
function forPlayers(result: ResultRecord): ResultRecord {
  return result.outcome === "failed" ? { ...result, reason: "The game had an error." } : result;
}

/** With `playerId`, a room that the player was not in looks like one that has no result. */
export async function readResult(
  context: Pick<Context, "store">,
  roomId: string,
  playerId?: string,
): Promise<PublishedResult> {
  const result = await transact(context.store, (tx) => tx.peek(results, roomId));
  if (result && playerId === undefined) return published(result);
  if (result?.players.some((each) => each.playerId === playerId)) return published(forPlayers(result));
  const whose = playerId === undefined ? "" : " of yours";
  throw new MatchfleetError(
    "result_not_found",
    `Room ${roomId} has no result${whose}, or it is no longer kept.`,
  );
}

/** Oldest first. */
export async function listResults(
  { store }: Pick<Context, "store">,
  query: ResultQuery,
): Promise<{ items: PublishedResult[]; next: string | null }> {
  const { limit = MAX_RESULTS_PER_PAGE } = query;
  const found = await store.range(RESULTS_BY_TIME, { after: startOf(query), limit: limit + 1 });
  const roomIds = found.slice(0, limit).map((entry) => entry.member);
  const records = await transact(store, (tx) => tx.peekMany(results, roomIds));
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    items: records.filter((record) => record !== undefined).map(published),
    next: last ? `${last.score}_${last.member}` : null,
  };
}

function startOf({ since, after }: ResultQuery): Ranked | undefined {
  if (after !== undefined) {
    const [, score, member] = /^(\d{1,16}(?:\.\d+)?)_([\w.-]+)$/.exec(after) ?? [];
    if (score && member) return { score: Number(score), member };
    throw new MatchfleetError("invalid_request", "querystring.after: must be the `next` of an earlier page.");
  }
  if (since === undefined) return undefined;
  // Without a zone, each replica would read the time in its own.
  const score = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)$/.test(since) ? Date.parse(since) : NaN;
  if (!Number.isNaN(score)) return { score, member: "" };
  throw new MatchfleetError(
    "invalid_request",
    "querystring.since: must be a time such as 2030-01-31T12:00:00Z.",
  );
}
