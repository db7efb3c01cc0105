import { constants } from "node:os";
import { InvalidArgumentError } from "commander";
import { messageOf } from "../../../protocol/errors.js";

export function numberFrom(least: number, most: number, { whole = false } = {}): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Expected a ${whole ? "whole " : ""}number from ${least} to ${most}.`);
  };
}

/** Always leaves by `process.exit`, which ends every process that was started. */
export async function runToExit(main: () => Promise<number>): Promise<void> {
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }
  const code = await main().catch((error: unknown) => {
    console.error(`error: ${messageOf(error)}`);
    return 1;
  });
  process.stdout.write("", () => process.exit(code));
}
