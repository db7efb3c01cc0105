import { malformed } from "../codec/bits.js";
import { decodeUtf8, encodeUtf8 } from "../codec/utf8.js";
import { kindOf, setOwn, VIEW_TYPES, viewTypeOf } from "../plain-data.js";

/*
 * Plain data as JSON that a browser reads back exactly, with no library. A JSON scalar stands for
 * itself, and everything else is a list that starts with a tag. Equal data gives equal bytes.
 */
export const MAX_STATE_BYTES = 256 * 1024;
const MAX_DEPTH = 100;

type NumberArray = Exclude<
  (typeof VIEW_TYPES)[number],
  DataViewConstructor | BigInt64ArrayConstructor | BigUint64ArrayConstructor
>;

/** Frame mode has no bigints or buffers, so of all views it sends only typed arrays of numbers. */
function numberArrayNamed(name: unknown): NumberArray | undefined {
  return VIEW_TYPES.find(
    (type): type is NumberArray => type.name === name && !/^(Big|DataView)/.test(type.name),
  );
}

/** Throws a TypeError that names the path of what cannot be sent. `inspect` sees each object once. */
export function writeExact(
  root: unknown,
  inspect?: (object: object, path: readonly unknown[]) => void,
): Uint8Array {
  const seen = new Map<object, number>();
  const path: unknown[] = [];
  const refuse = (what: string): TypeError =>
    new TypeError(`${path.join(".") || "The value"} is ${what}, which frame mode cannot send.`);
  const child = (key: unknown, value: unknown): unknown => {
    if (path.push(key) > MAX_DEPTH) throw refuse(`over ${MAX_DEPTH} levels deep`);
    const node = write(value);
    path.pop();
    return node;
  };
  const items = (list: Iterable<unknown>): unknown[] => Array.from(list, (item, at) => child(at, item));
  const pairs = (list: Iterable<[unknown, unknown]>): unknown[] =>
    Array.from(list).flatMap(([key, value]) => [child(key, key), child(key, value)]);

  const write = (value: unknown): unknown => {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined) return ["undefined"];
    if (Object.is(value, -0)) return ["number", "-0"];
    if (typeof value === "number") return Number.isFinite(value) ? value : ["number", String(value)];
    if (typeof value !== "object") throw refuse(`a ${typeof value}`);
    if (seen.has(value)) return ["same", seen.get(value)];
    seen.set(value, seen.size);
    inspect?.(value, path);
    const kind = kindOf(value);
    if (kind === "object") return ["Object", ...pairs(Object.entries(value))];
    if (kind === "map") return ["Map", ...pairs(value as Map<unknown, unknown>)];
    const type =
      kind === "array" ? Array : kind === "set" ? Set : numberArrayNamed(VIEW_TYPES[viewTypeOf(value)]?.name);
    if (!type)
      throw refuse(`an instance of ${Object.getPrototypeOf(value)?.constructor?.name ?? "no class"}`);
    return [type.name, ...items(value as Iterable<unknown>)];
  };

  const bytes = encodeUtf8(JSON.stringify(write(root)));
  if (bytes.length <= MAX_STATE_BYTES) return bytes;
  throw new TypeError(`The state takes ${bytes.length} bytes; frame mode's limit is ${MAX_STATE_BYTES}.`);
}

/** Throws `malformed_message`. */
export function readExact(bytes: Uint8Array): unknown {
  if (bytes.length > MAX_STATE_BYTES) throw malformed(`a state takes over ${MAX_STATE_BYTES} bytes`);
  const objects: unknown[] = [];
  const keep = <Kept>(object: Kept): Kept => {
    objects.push(object);
    return object;
  };
  const read = (node: unknown, depth: number): unknown => {
    if (typeof node !== "object" || node === null) return node;
    if (!Array.isArray(node) || depth > MAX_DEPTH) throw malformed("a state has a bad value");
    const [tag, ...items] = node as unknown[];
    const [first] = items;
    const at = (index: number): unknown => read(items[index], depth + 1);
    if (tag === "undefined") return undefined;
    if (tag === "number" && typeof first === "string") return Number(first);
    if (tag === "same" && typeof first === "number" && first in objects) return objects[first];
    if (tag === "Array" || tag === "Set") {
      const list = keep(tag === "Set" ? new Set() : ([] as unknown[]));
      items.forEach((_, index) => (list instanceof Set ? list.add(at(index)) : list.push(at(index))));
      return list;
    }
    if (tag === "Object" || tag === "Map") {
      const table = keep(tag === "Map" ? new Map() : {});
      for (let index = 0; index < items.length; index += 2) {
        const [key, value] = [at(index), at(index + 1)];
        if (table instanceof Map) table.set(key, value);
        else if (typeof key !== "string") throw malformed("a state has a key that is no string");
        else setOwn(table, key, value);
      }
      return table;
    }
    const Numbers = numberArrayNamed(tag);
    if (!Numbers) throw malformed("a state has an unknown tag");
    const numbers = keep(new Numbers(items.length));
    items.forEach((_, index) => {
      const value = at(index);
      if (typeof value !== "number") throw malformed("a typed array holds what is no number");
      numbers[index] = value;
    });
    return numbers;
  };

  let root: unknown;
  try {
    root = JSON.parse(decodeUtf8(bytes));
  } catch {
    throw malformed("a state is not JSON in UTF-8");
  }
  return read(root, 0);
}

/** 32-bit FNV-1a of the exact encoding: it finds accidents, not cheats. */
export function hashOf(value: unknown): number {
  let hash = 0x811c9dc5;
  for (const byte of writeExact(value)) hash = Math.imul(hash ^ byte, 0x01000193);
  return hash >>> 0;
}
