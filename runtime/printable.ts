/** Hosts choose their own names and versions, which must not steer the operator's terminal. */
export function printable(text: string): string {
  return text.replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}

/** For a game's error, which may have several lines, and may quote a player. */
export function printableLine(text: string): string {
  return printable(text.replaceAll(/\s+/g, " ").trim());
}
