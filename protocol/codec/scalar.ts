import type { FloatField, PressField, ScalarField } from "../fields.js";
import { bitLength } from "./bits.js";

export type ScalarValue = number | boolean | string;

const MAX_FLOAT = 3.4028234663852886e38;
/** The bits of MAX_FLOAT. Floats are numbered in order, so that near values have near codes; this is 0's code. */
const FLOAT_ZERO = 0x7f7fffff;
/** For reading a float's bits. */
const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

/** Corrects floating-point error, as in 0.3 / 0.1 = 2.9999999999999996. */
function multiplesIn(bound: number, precision: number): number {
  const exact = bound / precision;
  const nearest = Math.round(exact);
  return Math.abs(exact - nearest) <= Math.abs(exact) * 4 * Number.EPSILON ? nearest : exact;
}

/** The power of ten that makes `precision` whole, or 0 if it is no short decimal. */
function decimalScaleOf(precision: number): number {
  for (let scale = 1; scale <= 1e12; scale *= 10) {
    if (Math.round(precision * scale) / scale === precision) return scale;
  }
  return 0;
}

/** Older phones have no `Object.hasOwn`. */
export function hasOwn(values: object, name: string): boolean {
  return Object.prototype.hasOwnProperty.call(values, name);
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return "a bigint";
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "an array" : "an object";
  return String(value);
}

/** Completes a sentence that starts with a value's path. */
export function typeComplaint(expected: string, value: unknown): string {
  return value === undefined ? "is missing" : `must be ${expected}, not ${describeValue(value)}`;
}

/** Maps one field's values to codes from 0 to `maxCode`, and back. */
export class Scalar {
  readonly kind: (ScalarField | FloatField | PressField)["kind"];
  readonly maxCode: number;
  readonly bits: number;
  readonly neutralCode: number;
  /** Added to the width of a delta, since a float's codes lie so close that a small change spans many. */
  readonly extraWidth: number = 0;
  readonly min: number = 0;
  readonly max: number = 1;
  private readonly precision: number = 1;
  private readonly options: readonly string[] = [];
  private readonly decimalScale: number;
  /** Numbers lie on multiples of the precision, so that 0 is exact. Code 0 is this multiple. */
  private readonly firstMultiple: number;

  constructor(
    readonly name: string,
    field: ScalarField | FloatField | PressField,
  ) {
    this.kind = field.kind;
    if (field.kind === "choice") {
      this.options = field.options;
      this.max = field.options.length - 1;
    } else if (field.kind === "int" || field.kind === "fixed") {
      this.min = field.min;
      this.max = field.max;
      if (field.kind === "fixed") this.precision = field.precision;
    }
    this.decimalScale = decimalScaleOf(this.precision);
    this.firstMultiple = Math.ceil(multiplesIn(this.min, this.precision));
    this.maxCode = Math.floor(multiplesIn(this.max, this.precision)) - this.firstMultiple;
    if (field.kind === "float") {
      this.min = -MAX_FLOAT;
      this.max = MAX_FLOAT;
      this.firstMultiple = -FLOAT_ZERO;
      this.maxCode = 2 * FLOAT_ZERO;
      this.extraWidth = 8;
    }
    this.bits = Math.max(1, bitLength(this.maxCode));
    this.neutralCode = this.clampCode(-this.firstMultiple);
  }

  /** Rounds and clamps a number. Gives -1 for a value of the wrong type, NaN included. */
  codeOf(value: unknown): number {
    switch (this.kind) {
      case "int":
      case "fixed":
        if (typeof value !== "number" || Number.isNaN(value)) return -1;
        return this.clampCode(Math.round(value / this.precision) - this.firstMultiple);
      case "float":
        if (typeof value !== "number" || Number.isNaN(value)) return -1;
        float[0] = Math.abs(value);
        return this.clampCode(FLOAT_ZERO + Math.sign(value) * floatBits[0]!);
      case "choice":
        return typeof value === "string" ? this.options.indexOf(value) : -1;
      default:
        return typeof value === "boolean" ? Number(value) : -1;
    }
  }

  /** Whether `codeOf` does more to this value than round it. */
  clamps(value: unknown): boolean {
    return (
      typeof value === "number" &&
      (value > this.max + this.precision / 2 || value < this.min - this.precision / 2)
    );
  }

  /** False for a number out of range, or a fraction where a whole one belongs. */
  isExact(value: unknown): boolean {
    if (typeof value !== "number") return true;
    return value >= this.min && value <= this.max && (this.kind !== "int" || Number.isInteger(value));
  }

  decode(code: number): ScalarValue {
    switch (this.kind) {
      case "int":
        return this.firstMultiple + code;
      case "fixed": {
        const value = (this.firstMultiple + code) * this.precision;
        const scale = this.decimalScale;
        return Math.min(this.max, Math.max(this.min, scale ? Math.round(value * scale) / scale : value));
      }
      case "float":
        floatBits[0] = Math.abs(code - FLOAT_ZERO);
        return Math.sign(code - FLOAT_ZERO) * float[0]!;
      case "choice":
        return this.options[code]!;
      default:
        return code !== 0;
    }
  }

  /** Completes a sentence that starts with the field's path. */
  complaintAbout(value: unknown): string {
    return typeComplaint(this.expected(), value);
  }

  private expected(): string {
    if (this.kind === "choice") return `one of ${this.options.map(describeValue).join(", ")}`;
    if (this.kind === "bool" || this.kind === "press") return "true or false";
    if (this.kind === "float") return "a number that fits a 32-bit float";
    return `a ${this.kind === "int" ? "whole " : ""}number from ${this.min} to ${this.max}`;
  }

  private clampCode(code: number): number {
    return Math.max(0, Math.min(this.maxCode, code));
  }
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && Number(value) >= 0;
}
