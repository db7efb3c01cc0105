import { createVerifier, TokenError, type VerifierOptions } from "fast-jwt";
import { errors, type JWTPayload } from "jose";
import type { Clock } from "../../protocol/clock.js";

type Rules = Partial<Omit<VerifierOptions, "clockTimestamp" | "complete">>;

/** Gives a token's claims, or throws. */
export type HmacVerifier = (token: string) => JWTPayload;

/** Verifies JWTs of a shared secret on this thread. jose hands each to the thread pool, which costs more than the HMAC. */
export function hmacVerifier(clock: Clock, key: Buffer, rules: Rules): HmacVerifier {
  let current: { readonly second: number; readonly verify: HmacVerifier } | undefined;
  return (token) => {
    const second = Math.floor(clock.now() / 1000);
    // A verifier takes the time only when it is made. Without the 1 ms, a token would pass in the second of its `exp`.
    if (current?.second !== second)
      current = { second, verify: createVerifier({ ...rules, key, clockTimestamp: second * 1000 + 1 }) };
    return current.verify(token);
  };
}

/** For a refusal from either library. */
export function isExpiry(error: unknown): boolean {
  return (
    error instanceof errors.JWTExpired ||
    (error instanceof TokenError && error.code === TokenError.codes.expired)
  );
}
