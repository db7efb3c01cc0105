import { decodeJwt } from "jose";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Authenticate, Signer } from "../core/context.js";
import { GUEST_AUDIENCE } from "./keyring.js";
import { fittedName } from "./player-text.js";

const MAX_TOKEN_LENGTH = 8192;

/** Accepts guests' tokens while guests are allowed, and the studio's own if it has any. */
export function authenticator(signer: Signer, guests: boolean, studio?: Authenticate): Authenticate {
  return async (token) => {
    if (token.length > MAX_TOKEN_LENGTH)
      throw new MatchfleetError("unauthorized", `A player token may have ${MAX_TOKEN_LENGTH} characters.`);
    if (studio && !claimsToBeGuest(token)) return studio(token);
    const guest = await signer.verifyGuest(token);
    if (!guests) throw new MatchfleetError("unauthorized", "This fleet does not allow guests.");
    // A replica of an earlier release may have signed a name that this one would refuse.
    return { id: guest.id, name: fittedName(guest.name) };
  };
}

/** Unverified: it only chooses which check the token has to pass. */
function claimsToBeGuest(token: string): boolean {
  try {
    return decodeJwt(token).aud === GUEST_AUDIENCE;
  } catch {
    return false;
  }
}
