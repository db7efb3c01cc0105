import { readFileSync } from "node:fs";
import { causeOf } from "../cli/core/failure.js";

/** Reads the JSON file that `variable` names. These schemas are other projects', so the repository has no copy. */
export function readSchema(variable: string, holding: string): unknown {
  const file = process.env[variable];
  const advice = `It names a file with ${holding}.`;
  if (!file) return failWith([`${variable} is not set. ${advice}`]);
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    return failWith([`cannot read ${variable}: ${causeOf(error)}. ${advice}`]);
  }
}

export function failWith(faults: readonly string[]): never {
  for (const fault of faults) console.error(`error: ${fault}`);
  process.exit(1);
}
