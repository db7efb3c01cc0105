import type { CollectionField, PressField, ValueField, ValueSchema } from "../fields.js";
import type { GameContract } from "../game.js";
import { describeValue, isRecord, Scalar } from "./scalar.js";
import { encodeUtf8 } from "./utf8.js";

export type Field = ValueField | PressField | CollectionField;

const MAX_TICK_RATE = 240;
const MAX_INPUT_FIELDS = 32;
/** For the view itself, and for each kind of entity in it. */
const MAX_VIEW_FIELDS = 64;
const MAX_OPTIONS = 256;
/** Keeps every multiple of a precision exact in a double. */
const MAX_MULTIPLE = 2 ** 48;
const SCALAR_KINDS = ["int", "fixed", "bool", "choice"] as const;
const REQUIRED_KINDS = [...SCALAR_KINDS, "float", "text", "list", "object"] as const;
export const VALUE_KINDS: readonly string[] = [...REQUIRED_KINDS, "optional"];
const MAX_LENGTH = 16_384;
/** How many lists, objects and optionals may lie within each other. */
const MAX_DEPTH = 8;

function refuse(path: string, complaint: string): never {
  throw new TypeError(`Invalid game: ${path} ${complaint}`);
}

const FIELD_NAME = fieldNamePattern();

/** Cocos Creator on Android knows no Unicode properties. There any name will do, since the game's hosts check it. */
function fieldNamePattern(): RegExp {
  try {
    return new RegExp("^[\\p{L}_$][\\p{L}\\p{N}_$-]{0,63}$", "u");
  } catch {
    return /./;
  }
}

export function isTickRate(value: unknown): value is number {
  return Number.isInteger(value) && Number(value) >= 1 && Number(value) <= MAX_TICK_RATE;
}

/** Throws a TypeError that names the path of the first mistake. */
export function checkContract(game: unknown): asserts game is GameContract {
  if (!isRecord(game)) refuse("the game", `must be an object, not ${describeValue(game)}`);
  const { name, tickRate } = game;
  if (typeof name !== "string" || !/^[A-Za-z0-9][\w.-]{0,62}$/.test(name)) {
    const rule = `1 to 63 letters, digits, "_", "." or "-", starting with a letter or digit`;
    refuse("name", `must be ${rule}, not ${describeValue(name)}`);
  }
  if (!isTickRate(tickRate)) {
    refuse("tickRate", `must be a whole number from 1 to ${MAX_TICK_RATE}, not ${describeValue(tickRate)}`);
  }
  checkSchema("input", game.input, MAX_INPUT_FIELDS, [...SCALAR_KINDS, "press"]);
  checkSchema("view", game.view, MAX_VIEW_FIELDS, [...VALUE_KINDS, "collection"]);
}

/** For the fields of a command, a reply or an event. Throws as `checkContract` does. */
export function checkValueSchema(path: string, schema: unknown): asserts schema is ValueSchema {
  checkSchema(path, schema, MAX_VIEW_FIELDS, VALUE_KINDS);
}

function checkSchema(
  path: string,
  schema: unknown,
  maxFields: number,
  kinds: readonly string[],
  depth = 0,
): void {
  if (!isRecord(schema)) refuse(path, `must be an object of fields, not ${describeValue(schema)}`);
  const fields = Object.entries(schema);
  if (fields.length > maxFields) refuse(path, `has ${fields.length} fields; the limit is ${maxFields}`);
  for (const [name, field] of fields) {
    const at = `${path}.${name}`;
    if (!FIELD_NAME.test(name) || name === "__proto__") {
      refuse(at, "needs a name of 1 to 64 letters and digits that starts with a letter");
    }
    checkField(at, field, kinds, depth);
  }
}

function checkField(path: string, field: unknown, kinds: readonly string[], depth: number): void {
  if (!isRecord(field) || typeof field.kind !== "string" || !kinds.includes(field.kind)) {
    refuse(path, `must be made by one of ${kinds.map((kind) => `t.${kind}()`).join(", ")}`);
  }
  if (depth > MAX_DEPTH) refuse(path, `lies within more than ${MAX_DEPTH} lists, objects and optionals`);
  const { kind, maxLength } = field;
  const isLength = Number.isInteger(maxLength) && Number(maxLength) >= 1 && Number(maxLength) <= MAX_LENGTH;
  if ((kind === "text" || kind === "list") && !isLength) {
    refuse(path, `needs a maxLength from 1 to ${MAX_LENGTH}, not ${describeValue(maxLength)}`);
  }
  if (kind === "collection") checkValueSchema(path, field.fields);
  else if (kind === "object") checkSchema(path, field.fields, MAX_VIEW_FIELDS, VALUE_KINDS, depth + 1);
  else if (kind === "list") checkField(`${path}[]`, field.item, VALUE_KINDS, depth + 1);
  else if (kind === "optional") checkField(path, field.field, REQUIRED_KINDS, depth + 1);
  else if (kind === "choice") checkOptions(path, field.options);
  else if (kind === "int" || kind === "fixed") checkRange(path, field);
  else if (kind === "float") checkBlending(path, field);
}

function checkOptions(path: string, options: unknown): void {
  if (!Array.isArray(options) || options.length < 1 || options.length > MAX_OPTIONS) {
    refuse(path, `must have 1 to ${MAX_OPTIONS} options`);
  }
  options.forEach((option: unknown, index) => {
    if (typeof option !== "string") refuse(path, `has an option that is no string: ${describeValue(option)}`);
    if (options.indexOf(option) !== index) refuse(path, `has the option ${describeValue(option)} twice`);
  });
}

type Options = Readonly<Record<string, unknown>>;

function numberAt(path: string, field: Options, key: string): number {
  const [value, whole] = [field[key], field.kind === "int"];
  if (typeof value === "number" && (whole ? Number.isInteger(value) : Number.isFinite(value))) return value;
  refuse(path, `needs a ${whole ? "whole" : "finite"} number as ${key}, not ${describeValue(value)}`);
}

function checkBlending(path: string, field: Options): void {
  for (const key of ["period", "snapAbove"]) {
    if (key in field && numberAt(path, field, key) <= 0) refuse(path, `needs a ${key} above 0`);
  }
}

function checkRange(path: string, field: Options): void {
  const min = numberAt(path, field, "min");
  const max = numberAt(path, field, "max");
  const precision = field.kind === "int" ? 1 : numberAt(path, field, "precision");
  if (min > max) refuse(path, `has min ${min} above max ${max}`);
  if (precision <= 0) refuse(path, `needs a precision above 0, not ${precision}`);
  checkBlending(path, field);
  const { maxCode } = new Scalar(path, { kind: "fixed", min, max, precision });
  if (maxCode < 0) refuse(path, `has no multiple of ${precision} between ${min} and ${max}`);
  if (maxCode >= 2 ** 32)
    refuse(path, `needs more than 32 bits for ${min} to ${max} in steps of ${precision}`);
  if (Math.max(-min, max) / precision > MAX_MULTIPLE) refuse(path, "has a bound over 2^48 steps from 0");
}

function outline(schema: Readonly<Record<string, Field>>): unknown[] {
  return Object.entries(schema).map(([name, field]) => [name, ...outlineField(field)]);
}

function outlineField(field: Field): unknown[] {
  const { kind } = field;
  if (kind === "collection" || kind === "object") return [kind, outline(field.fields)];
  if (kind === "list") return [kind, outlineField(field.item), field.maxLength];
  if (kind === "optional") return [kind, outlineField(field.field)];
  if (kind === "text") return [kind, field.maxLength];
  if (kind === "choice") return [kind, field.options];
  if (kind === "fixed") return [kind, field.min, field.max, field.precision];
  if (kind === "int") return [kind, field.min, field.max];
  return [kind];
}

export function isContractVersion(value: unknown): value is number {
  return Number.isSafeInteger(value) && Number(value) >= 1;
}

type Fingerprinted = Pick<GameContract, "name" | "contractVersion" | "tickRate" | "input" | "view"> & {
  readonly frames?: { readonly rulesVersion: number };
};

/** Equal for builds that understand each other's bytes. 64-bit FNV-1a: a fingerprint, not a safeguard. */
export function viewVersionOf(game: Fingerprinted): string {
  const { contractVersion: number } = game;
  // A client sends nothing else, so raising the number must change this. No number counts as 1.
  const name = isContractVersion(number) && number > 1 ? `${game.name}@${number}` : game.name;
  const rules = game.frames ? [game.frames.rulesVersion] : [];
  const text = JSON.stringify([name, game.tickRate, outline(game.input), outline(game.view), ...rules]);
  // In halves, since older phones have no BigInt. The prime is 2^40 + 0x1b3.
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of encodeUtf8(text)) {
    const mixed = (low ^ byte) >>> 0;
    high = (high * 0x1b3 + (mixed << 8) + Math.floor((mixed * 0x1b3) / 2 ** 32)) >>> 0;
    low = (mixed * 0x1b3) >>> 0;
  }
  return [high, low].map((half) => half.toString(16).padStart(8, "0")).join("");
}
