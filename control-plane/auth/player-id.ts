import { createHash } from "node:crypto";
import { MatchfleetError } from "../../protocol/errors.js";

const MAX_SUBJECT_LENGTH = 255;
const MAX_ID_LENGTH = 128;
const PLAYER_ID = /^(?:guest-|user-|user64-|user256-)[\w.-]+$/;

export function guestId(uniqueId: string): string {
  return `guest-${uniqueId}`;
}

/** Distinct subjects get distinct ids, each safe in a store key, a path and a log line, and none a guest's. */
export function idOfSubject(subject: unknown): string {
  // Broken surrogates would all encode alike.
  if (
    typeof subject !== "string" ||
    !subject ||
    subject.length > MAX_SUBJECT_LENGTH ||
    /\p{Cs}/u.test(subject)
  ) {
    throw new MatchfleetError(
      "unauthorized",
      `The token's "sub" claim must be text of 1 to ${MAX_SUBJECT_LENGTH} characters.`,
    );
  }
  const readable = /^[\w.-]+$/.test(subject)
    ? `user-${subject}`
    : `user64-${Buffer.from(subject).toString("base64url")}`;
  if (readable.length <= MAX_ID_LENGTH) return readable;
  return `user256-${createHash("sha256").update(subject).digest("hex")}`;
}

/** Catches a backend that sends its own id for a player, whose seat nobody could then take. */
export function checkedPlayerId(id: string, where: string): string {
  if (PLAYER_ID.test(id)) return id;
  throw new MatchfleetError(
    "invalid_request",
    `${where}: is not a player's id. The player whose token has the subject 42 is user-42.`,
  );
}
