import { decodeJwt } from "jose";
import type { Clock } from "../../protocol/clock.js";
import type { Authenticate, Player } from "../core/context.js";

/** Also how long a token can outlast the key that signed it. */
const MEMORY_MS = 2000;
const MAX_TOKENS = 4096;

/** A player's requests come in runs, as a ticket and then its poll do, so a run checks the signature once. */
export function rememberingTokens(clock: Clock, authenticate: Authenticate): Authenticate {
  let accepted = new Map<string, { player: Player; expiresAt: number }>();
  let forgetAt = -Infinity;
  return async (token) => {
    if (clock.elapsed() >= forgetAt || accepted.size >= MAX_TOKENS) {
      accepted = new Map();
      forgetAt = clock.elapsed() + MEMORY_MS;
    }
    // A check that outlasts this map goes with it.
    const memory = accepted;
    const known = memory.get(token);
    if (known && clock.now() < known.expiresAt) return known.player;
    const player = await authenticate(token);
    memory.set(token, { player, expiresAt: (decodeJwt(token).exp ?? 0) * 1000 });
    return player;
  };
}
