import { sleep } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../context.js";
import { Table } from "../store/table.js";
import { transact } from "../store/transaction.js";

/** How long a replica that dies mid-request blocks the key. */
const CLAIM_MS = 10_000;
const WAIT_MS = 2000;
const POLL_MS = 100;
const MAX_ANSWER_BYTES = 64 * 1024;

export interface Answer {
  readonly status: number;
  readonly contentType: string | null;
  readonly body: string;
}

/** The right to carry out a request, and to say what its repeats are told. */
export interface Claim {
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

/** Gives the answer to an earlier request under this key, or null if this one is to be carried out. */
export async function claimOrReplay({ store, clock }: Context, claim: Claim): Promise<Answer | null> {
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

/** Keeps the answer for repeats, or frees the key if asking again could fare better. */
export function settle({ store, settings }: Context, claim: Claim, answer: Answer): Promise<void> {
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
