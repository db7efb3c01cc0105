import type { InputCodec } from "../codec/index.js";
import type { Scalar } from "../codec/scalar.js";

/** The code in `to` of the value that `code` has in `from`: a number is clamped, and an unknown choice is the first. */
export function convertCode(from: Scalar, to: Scalar, code: number): number {
  return Math.max(0, to.codeOf(from.decode(code)));
}

/** Converts inputs from one contract to another, by name. Fields of the same name must be of the same kind. */
export class InputConverter {
  /** For each slot of `to`, the slot of `from` with its name, or -1. */
  readonly sources: readonly number[];
  private readonly converted: Int32Array;

  constructor(
    readonly from: InputCodec,
    readonly to: InputCodec,
  ) {
    this.sources = to.fields.map(({ name }) => from.fields.findIndex((field) => field.name === name));
    this.converted = to.neutral.slice();
  }

  /** The result holds until the next call. */
  convert(slots: Int32Array, offset: number): Int32Array {
    const { from, to, sources, converted } = this;
    for (let slot = 0; slot < to.size; slot++) {
      const source = sources[slot]!;
      if (source < 0) continue;
      converted[slot] = convertCode(from.fields[source]!, to.fields[slot]!, slots[offset + source]! >>> 0);
    }
    return converted;
  }
}
