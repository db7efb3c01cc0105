import { malformed } from "./bits.js";
import { isRecord } from "./contract.js";
import type { InputCodec } from "./input-codec.js";
import { describeValue, type Scalar } from "./scalar.js";

/** A player's JSON input. Absent fields are neutral; anything else amiss throws `malformed_message`. */
export function readJsonInput({ fields, neutral }: InputCodec, input: unknown, into: Int32Array): void {
  if (!isRecord(input)) throw malformed(`input must be an object, not ${describeValue(input)}`);
  into.set(neutral);
  for (const name in input) {
    const slot = fields.findIndex((field) => field.name === name);
    const field = fields[slot];
    if (!field) throw malformed(`input has no field ${describeValue(name)}`);
    const code = isExact(field, input[name]) ? field.codeOf(input[name]) : -1;
    if (code < 0) throw malformed(`input.${name} ${field.complaintAbout(input[name])}`);
    into[slot] = code;
  }
}

/** False for a number out of range, or a fraction where a whole one belongs. */
function isExact({ kind, min, max }: Scalar, value: unknown): boolean {
  return (
    typeof value !== "number" || (value >= min && value <= max && (kind !== "int" || Number.isInteger(value)))
  );
}
