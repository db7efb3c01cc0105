import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../context.js";
import { lobbyCodes } from "../records/lobby.js";
import type { Transaction } from "../store/transaction.js";

/** Without 0, O, 1, I and L. */
const ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const MAX_DRAWS = 16;

export function normaliseCode(typed: string): string {
  return typed.replaceAll(/\s/g, "").toUpperCase();
}

export async function claimCode(context: Context, tx: Transaction, lobbyId: string): Promise<string> {
  const { codeLength: length } = context.settings.lobbies;
  for (let draw = 0; draw < MAX_DRAWS; draw++) {
    const code = Array.from({ length }, () => ALPHABET[context.newSeed() % ALPHABET.length]).join("");
    if (await tx.peek(lobbyCodes, code)) continue;
    tx.put(lobbyCodes, code, lobbyId);
    return code;
  }
  throw new MatchfleetError("unavailable", "Nearly every code is taken; raise lobbies.codeLength.", 1);
}
