import { MatchfleetError, type ErrorCode } from "../../protocol/errors.js";
import type { Dice } from "./dice.js";

/** Makes an input that has the format's structure, though its values may be wrong. */
export type Sample = (dice: Dice) => Uint8Array;

export interface Target {
  readonly name: string;
  readonly samples: readonly Sample[];
  /**
   * Gives false or null, or a promise of it, if it refuses without throwing. Keeps nothing between
   * calls, so one input replays.
   */
  decode(input: Buffer): unknown;
  /** Whether this error is the decoder's documented refusal. Without it, every error is a crash. */
  readonly isRefusal?: (error: unknown) => boolean;
}

export function withCode(...codes: ErrorCode[]): (error: unknown) => boolean {
  return (error) => error instanceof MatchfleetError && codes.includes(error.code);
}

export const isMalformed = withCode("malformed_message");
