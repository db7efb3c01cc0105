import { createDecoder } from "fast-jwt";
import { decodeJwt } from "jose";
import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Authenticate, Player, Signer } from "../core/context.js";
import { GUEST_AUDIENCE } from "./keyring.js";
import { fittedName } from "./player-text.js";

const MAX_TOKEN_LENGTH = 8192;
/** How long a verified token is remembered, and so how long it can outlast the key that signed it. */
const MEMORY_MS = 2000;
const MAX_TOKENS = 4096;

const decodeClaims: (token: string) => { readonly aud?: unknown } = createDecoder();

export function bearerOf(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization ?? "")?.[1];
}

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

/** Reads the token without verifying it, only to choose which check it has to pass. */
function claimsToBeGuest(token: string): boolean {
  try {
    return decodeClaims(token).aud === GUEST_AUDIENCE;
  } catch {
    return false;
  }
}

/** Caches verified tokens briefly, since a player's requests come close together: a ticket, then its poll. */
export function rememberingTokens(clock: Clock, authenticate: Authenticate): Authenticate {
  let accepted = new Map<string, { player: Player; expiresAt?: number }>();
  let forgetAt = -Infinity;
  return async (token) => {
    if (clock.elapsed() >= forgetAt || accepted.size >= MAX_TOKENS) {
      accepted = new Map();
      forgetAt = clock.elapsed() + MEMORY_MS;
    }
    // If the cache is replaced during the check, the result goes to the old one and is forgotten.
    const memory = accepted;
    const known = memory.get(token);
    if (known && clock.now() < (known.expiresAt ??= (decodeJwt(token).exp ?? 0) * 1000)) return known.player;
    const player = await authenticate(token);
    memory.set(token, { player });
    return player;
  };
}
