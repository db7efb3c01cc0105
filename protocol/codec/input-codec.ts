import type { InputSchema, ValuesOf } from "../fields.js";
import { malformed, type BitReader, type BitWriter } from "./bits.js";
import { describeValue, isRecord, Scalar, type ScalarValue } from "./scalar.js";

/**
 * An input is `size` slots of an Int32Array, from some offset: one code per field, in the schema's
 * order. A press is 0 or 1. After a method throws, the slots that it was filling hold no valid input.
 */
export class InputCodec<Schema extends InputSchema = InputSchema> {
  readonly size: number;
  /** The length of one input on the wire. */
  readonly bits: number;
  /** 0 or the bound nearest to it, false, and the first choice. Not to be written to. */
  readonly neutral: Int32Array;
  readonly pressSlots: readonly number[];
  readonly fields: readonly Scalar[];

  constructor(schema: Schema) {
    this.fields = Object.entries(schema).map(([name, field]) => new Scalar(name, field));
    this.size = this.fields.length;
    this.bits = this.fields.reduce((sum, field) => sum + field.bits, 0);
    this.neutral = Int32Array.from(this.fields, (field) => field.neutralCode);
    this.pressSlots = this.fields.flatMap((field, slot) => (field.kind === "press" ? [slot] : []));
  }

  write(writer: BitWriter, slots: Int32Array, offset = 0): void {
    for (let slot = 0; slot < this.size; slot++) writer.write(slots[offset + slot]!, this.fields[slot]!.bits);
  }

  /** Throws `malformed_message`. */
  read(reader: BitReader, into: Int32Array, offset = 0): void {
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      const code = reader.read(field.bits);
      if (code > field.maxCode) throw malformed(`input.${field.name} is out of range`);
      into[offset + slot] = code;
    }
  }

  /**
   * An input from trusted code, such as a bot. Numbers are rounded and clamped, absent fields are
   * neutral and unknown ones ignored. A value of the wrong type throws a TypeError.
   */
  quantise(input: unknown, into: Int32Array, offset = 0): void {
    if (!isRecord(input)) throw new TypeError(`input must be an object, not ${describeValue(input)}`);
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      const value = Object.hasOwn(input, field.name) ? input[field.name] : undefined;
      const code = value === undefined ? field.neutralCode : field.codeOf(value);
      if (code < 0) throw new TypeError(`input.${field.name} ${field.complaintAbout(value)}`);
      into[offset + slot] = code;
    }
  }

  /** A new object that holds the neutral input, to pass to `unpack`. */
  createValues(): ValuesOf<Schema> {
    return this.unpack(this.neutral, 0, {} as ValuesOf<Schema>);
  }

  unpack(slots: Int32Array, offset: number, into: ValuesOf<Schema>): ValuesOf<Schema> {
    const values: Record<string, ScalarValue> = into;
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      values[field.name] = field.decode(slots[offset + slot]! >>> 0);
    }
    return into;
  }
}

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
