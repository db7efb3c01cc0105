import { checkText, fitText } from "./player-text.js";

export const MAX_NAME_LENGTH = 32;
const NAMELESS = "Player";

/** The name as other players will see it. A refusal begins with `subject`. */
export function checkedName(text: string, subject = "A name"): string {
  const name = text.trim();
  checkText(name, { subject, maxLength: MAX_NAME_LENGTH });
  return name;
}

/** For a name in a token. The player did not type it here, and so must not be locked out by it. */
export function fittedName(claim: unknown): string {
  return (typeof claim === "string" && fitText(claim, MAX_NAME_LENGTH)) || NAMELESS;
}
