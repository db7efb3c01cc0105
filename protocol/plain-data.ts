/*
 * The one definition of plain data: primitives other than symbols, and objects of the kinds below with
 * ordinary properties. A checkpoint holds all of it. Frame mode and JSON each carry a part.
 */

export type PlainKind = "object" | "bareObject" | "array" | "map" | "set" | "buffer" | "view" | "date";

/** A checkpoint stores a view's index in this list: add to the end, and never reorder. */
export const VIEW_TYPES = [
  DataView,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  // A game's client loads this file, also on phones that are too old for these.
  ...(typeof BigInt64Array === "function" ? [BigInt64Array, BigUint64Array] : []),
] as const;

/** UTF-8 cannot hold a string that matches this. */
export const LONE_SURROGATE = /[\ud800-\udfff]/u;

/** Undefined for an instance of any other class, subclasses included. */
export function kindOf(object: object): PlainKind | undefined {
  const prototype: object | null = Object.getPrototypeOf(object);
  if (prototype === Object.prototype) return "object";
  if (prototype === Array.prototype) return "array";
  if (prototype === null) return "bareObject";
  if (prototype === Map.prototype) return "map";
  if (prototype === Set.prototype) return "set";
  if (prototype === ArrayBuffer.prototype) return "buffer";
  if (prototype === Date.prototype) return "date";
  return viewTypeOf(object) < 0 ? undefined : "view";
}

/** The index in VIEW_TYPES, or -1. */
export function viewTypeOf(object: object): number {
  const prototype: object | null = Object.getPrototypeOf(object);
  return VIEW_TYPES.findIndex((type) => type.prototype === prototype);
}

/** The first property that copying the object's entries would lose or change. */
export function findOddProperty(
  object: object,
): { key: string | symbol; flaw: "symbol" | "accessor" | "hidden" } | undefined {
  const [symbol] = Object.getOwnPropertySymbols(object);
  if (symbol) return { key: symbol, flaw: "symbol" };
  for (const key of Object.getOwnPropertyNames(object)) {
    const property = Object.getOwnPropertyDescriptor(object, key)!;
    if (!("value" in property)) return { key, flaw: "accessor" };
    if (!property.enumerable) return { key, flaw: "hidden" };
  }
  return undefined;
}

/** An assignment would let the key `__proto__` change the object's prototype. */
export function setOwn(object: object, key: string, value: unknown): void {
  Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** A key as it would be written between brackets. */
export function keyLabel(key: unknown): string {
  if (typeof key === "string") return JSON.stringify(key);
  return typeof key === "object" ? "object" : String(key as number);
}

/** One step of a path into objects and arrays, as in `.ships` or `[3]`. */
export function pathStep(key: unknown): string {
  return typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${keyLabel(key)}]`;
}

export function instanceName(object: object): string {
  const prototype: object = Object.getPrototypeOf(object);
  return `an instance of ${prototype.constructor?.name || "a class"}`;
}
