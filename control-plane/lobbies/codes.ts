import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../context.js";
import { lobbyCodes } from "../records/lobby.js";
import type { Transaction } from "../store/transaction.js";

/** Without 0, O, 1, I and L. */
const ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const MAX_DRAWS = 16;
const MAX_TYPED_LENGTH = 64;

export function normaliseCode(typed: string): string {
  if (typed.length > MAX_TYPED_LENGTH)
    throw new MatchfleetError("invalid_request", "That is too long to be a lobby's code.");
  // A code that was copied from a chat may bring invisible characters along.
  return typed.replaceAll(/[\s\p{DI}]/gu, "").toUpperCase();
}

export async function claimCode(context: Context, tx: Transaction, lobbyId: string): Promise<string> {
  const { codeLength: length } = context.settings.lobbies;
  for (let draw = 0; draw < MAX_DRAWS; draw++) {
    const code = Array.from({ length }, () => ALPHABET[context.newSeed() % ALPHABET.length]).join("");
    if (await tx.peek(lobbyCodes, code)) continue;
    tx.put(lobbyCodes, code, lobbyId);
    return code;
  }
  context.logger.warn("nearly every lobby code is taken; raise lobbies.codeLength");
  throw new MatchfleetError("unavailable", "Too many lobbies are open; try again shortly.", 1);
}
