import { MatchfleetError } from "../../protocol/errors.js";

export const MAX_NAME_LENGTH = 32;
/** Control characters, line breaks, broken surrogates, and marks that reorder the text around them. */
export const NOT_IN_A_LINE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202A-\u202E\u2066-\u2069]/u;

/** The name as other players will see it. `where` says, in a refusal, where the name came from. */
export function checkedName(text: unknown, where: string): string {
  const name = typeof text === "string" ? text.trim() : "";
  if (name !== "" && name.length <= MAX_NAME_LENGTH && !NOT_IN_A_LINE.test(name)) return name;
  throw new MatchfleetError(
    "invalid_request",
    `${where}: must be visible text of at most ${MAX_NAME_LENGTH} characters, with no control characters.`,
  );
}

/** For a name that the player did not type here, and so must not be locked out by. Empty if nothing is left. */
export function fittedName(text: string): string {
  // Cutting first, since that can break a surrogate pair.
  return text.trim().slice(0, MAX_NAME_LENGTH).split(NOT_IN_A_LINE).join(" ").trim();
}
