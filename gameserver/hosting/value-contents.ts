import { types } from "node:util";

/* Looks into any value without running its code: no getter, proxy trap or overridden method is called. */

const MAX_NAME_LENGTH = 100;
/** Writing out a larger bigint would take long. */
const MAX_BIGINT = 10n ** 1000n;
const TYPED_ARRAY: object = Object.getPrototypeOf(Uint8Array.prototype);
/** Stand in for a property that has no value to read. */
const [GETTER, HOLE] = [Symbol("getter"), Symbol("empty")];

export interface Member {
  /** Names it in a path: its key or index, or `@` and its position if its key would not do. */
  readonly segment: string;
  readonly value: unknown;
  /** For a field whose key is not its segment. */
  readonly name?: string;
  /** For a Map's entry. If the key would not do as a segment, this is absent and the value is the pair. */
  readonly key?: string | number;
}

export interface Contents {
  readonly type: string;
  readonly form: "fields" | "items" | "entries";
  list(offset: number): { size: number; members: Iterable<Member> };
  find(segment: string): Member | undefined;
}

/** Undefined for a value that has no members. */
export function contentsOf(value: unknown): Contents | undefined {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return undefined;
  if (types.isDate(value) || types.isRegExp(value) || types.isNativeError(value)) return undefined;
  const type = classOf(value);
  if (Array.isArray(value)) return itemsOf(type, value, value.length);
  if (types.isTypedArray(value)) return itemsOf(type, value, Reflect.get(TYPED_ARRAY, "length", value));
  if (types.isMap(value)) return entriesOf(type, value);
  if (types.isSet(value)) return membersOf(type, value);
  const bytes = bytesOf(value);
  return bytes ? itemsOf(type, bytes, bytes.length) : fieldsOf(type, value);
}

/** The type and the text of a value that has no members, and is no proxy. */
export function textOf(value: unknown): [type: string, text: string] {
  if (value === GETTER || value === HOLE) return [value.description!, ""];
  if (value === undefined) return ["undefined", ""];
  if (typeof value === "function") return ["function", ownText(value, "name")];
  if (typeof value === "bigint" && (value >= MAX_BIGINT || value <= -MAX_BIGINT))
    return ["bigint", "(over 1000 digits)"];
  if (types.isDate(value)) {
    const time = Date.prototype.getTime.call(value);
    return ["Date", Number.isNaN(time) ? "invalid" : new Date(time).toISOString()];
  }
  if (types.isRegExp(value)) return ["RegExp", Reflect.get(RegExp.prototype, "source", value)];
  if (types.isNativeError(value)) return [classOf(value), ownText(value, "message")];
  return [
    typeof value,
    Object.is(value, -0) ? "-0" : (value as string | number | bigint | symbol).toString(),
  ];
}

function own(owner: object, key: PropertyKey): unknown {
  const property = Object.getOwnPropertyDescriptor(owner, key);
  if (!property) return HOLE;
  return "value" in property ? property.value : GETTER;
}

function ownText(owner: object, key: string): string {
  const text = own(owner, key);
  return typeof text === "string" ? text : "";
}

function classOf(value: object): string {
  const prototype: object | null = Object.getPrototypeOf(value);
  const maker = prototype && !types.isProxy(prototype) && own(prototype, "constructor");
  const name = typeof maker === "function" && !types.isProxy(maker) && ownText(maker, "name");
  return name ? name.slice(0, MAX_NAME_LENGTH) : "Object";
}

function bytesOf(value: object): Uint8Array | undefined {
  try {
    if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
    if (!types.isDataView(value)) return undefined;
    const read = <Key extends keyof DataView>(key: Key): DataView[Key] =>
      Reflect.get(DataView.prototype, key, value);
    return new Uint8Array(read("buffer"), read("byteOffset"), read("byteLength"));
  } catch {
    // The buffer is detached, as WebAssembly's is once its memory has grown.
    return new Uint8Array();
  }
}

function isSegment(key: unknown): key is string {
  return typeof key === "string" && key.length <= MAX_NAME_LENGTH && !/^@|\p{Surrogate}/u.test(key);
}

function* from<Item>(
  all: Iterable<Item>,
  offset: number,
  memberOf: (item: Item, position: number) => Member,
): Iterable<Member> {
  let position = 0;
  for (const item of all) if (position++ >= offset) yield memberOf(item, position - 1);
}

function atPosition(list: Contents["list"], position: string): Member | undefined {
  const [member] = /^\d{1,15}$/.test(position) ? list(Number(position)).members : [];
  return member;
}

function itemsOf(type: string, array: object, size: number): Contents {
  function* members(offset: number): Iterable<Member> {
    for (let index = offset; index < size; index++)
      yield { segment: String(index), value: own(array, index) };
  }
  const list: Contents["list"] = (offset) => ({ size, members: members(offset) });
  return { type, form: "items", list, find: (segment) => atPosition(list, segment) };
}

function membersOf(type: string, set: object): Contents {
  const list: Contents["list"] = (offset) => ({
    size: Reflect.get(Set.prototype, "size", set),
    members: from(Set.prototype.values.call(set), offset, (value, at) => ({ segment: String(at), value })),
  });
  return { type, form: "items", list, find: (segment) => atPosition(list, segment) };
}

function entriesOf(type: string, map: object): Contents {
  const has = (key: unknown): boolean => Map.prototype.has.call(map, key);
  const memberOf = ([key, value]: [unknown, unknown], position: number): Member =>
    isSegment(key) || (typeof key === "number" && Number.isFinite(key) && !has(String(key)))
      ? { segment: String(key), key, value }
      : { segment: `@${position}`, value: [key, value] };
  const list: Contents["list"] = (offset) => ({
    size: Reflect.get(Map.prototype, "size", map),
    members: from(Map.prototype.entries.call(map), offset, memberOf),
  });
  const find: Contents["find"] = (segment) => {
    if (segment.startsWith("@")) return atPosition(list, segment.slice(1));
    const key = has(segment) ? segment : Number(segment);
    const isKey = String(key) === segment && has(key);
    return isKey ? { segment, value: Map.prototype.get.call(map, key) } : undefined;
  };
  return { type, form: "entries", list, find };
}

function fieldsOf(type: string, owner: object): Contents {
  const memberOf = (key: string | symbol, position: number): Member => {
    const value = own(owner, key);
    if (isSegment(key)) return { segment: key, value };
    return { segment: `@${position}`, name: `@${position} ${String(key).slice(0, MAX_NAME_LENGTH)}`, value };
  };
  const list: Contents["list"] = (offset) => {
    const keys = Reflect.ownKeys(owner);
    return { size: keys.length, members: from(keys, offset, memberOf) };
  };
  const find: Contents["find"] = (segment) => {
    if (segment.startsWith("@")) return atPosition(list, segment.slice(1));
    return Object.hasOwn(owner, segment) ? { segment, value: own(owner, segment) } : undefined;
  };
  return { type, form: "fields", list, find };
}
