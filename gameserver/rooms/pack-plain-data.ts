import { isDeepStrictEqual, types } from "node:util";
import { PackWriter } from "./pack-writer.js";
import { NODE, SPECIAL, VIEW_TYPES } from "./plain-data.js";
import { instanceName, keyLabel, pathStep } from "./value-paths.js";

const VIEW_PROTOTYPES: readonly object[] = VIEW_TYPES.map((type) => type.prototype);
const MAX_ITEMS = 4_000_000;
/** Looking for a typed array's added properties costs more than saving it. */
const MAX_VIEWS_INSPECTED = 100;
export const LONE_SURROGATE = /\p{Surrogate}/u;

export class UnsavableError extends Error {
  override readonly name = "UnsavableError";
}

/**
 * Gives the encoding in parts, for the caller to join. The search for getters and hidden properties is
 * costly, so it covers only the `foreign` objects, and what is first reached through them.
 * `warn` hears of an object whose data is saved, but which will not come back quite as it was.
 */
export function packPlainData(
  value: unknown,
  foreign: readonly unknown[] = [value],
  warn?: (warning: string) => void,
): Uint8Array[] {
  return new Flattener(foreign, warn).flatten(value);
}

class Flattener {
  private readonly writer = new PackWriter();
  private readonly indexes = new Map<object, number>();
  private readonly keys = new Map<string, number>();
  /** Where each object was first found, so that a path is built only for an error. */
  private readonly found: { object: object; parent: number; key: unknown; isForeign: boolean }[] = [];
  private current = -1;
  /** Of the object in hand. */
  private isForeign = false;
  private items = 0;
  private views = 0;

  constructor(
    private readonly foreign: readonly unknown[],
    private readonly warn?: (warning: string) => void,
  ) {}

  flatten(value: unknown): Uint8Array[] {
    const { writer, found, keys } = this;
    writer.array(3);
    this.item(value, "");
    const nodesAt = writer.length;
    while (++this.current < found.length) {
      const { object, isForeign } = found[this.current]!;
      this.isForeign = isForeign;
      this.node(object);
      const loss = isForeign && this.lossOf(object);
      if (loss) this.warn?.(`${this.path()} is ${loss}.`);
    }
    // The keys and the count of nodes go ahead of the nodes, but are known only after them.
    const keysAt = writer.length;
    writer.array(keys.size);
    for (const key of keys.keys()) this.text(key);
    writer.array(found.length);
    return [writer.bytes(0, nodesAt), writer.bytes(keysAt, writer.length), writer.bytes(nodesAt, keysAt)];
  }

  private item(value: unknown, key: unknown): void {
    const { writer } = this;
    if (++this.items > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`, { key });
    if (typeof value === "number") {
      if (Object.is(value, -0)) writer.array(1).number(SPECIAL.negativeZero);
      else writer.number(value);
    } else if (value === null || typeof value === "boolean") writer.constant(value);
    else if (typeof value === "object") writer.array(1).number(this.indexOf(value, key));
    else if (typeof value === "string") this.text(value);
    else if (value === undefined) writer.array(1).number(SPECIAL.undefined);
    else if (typeof value === "bigint") writer.array(2).number(SPECIAL.bigint).string(value.toString());
    else throw this.refuse(`a ${typeof value}`, { key });
  }

  private text(value: string): void {
    const { writer } = this;
    if (writer.shortAscii(value)) return;
    if (!LONE_SURROGATE.test(value)) writer.string(value);
    else writer.array(2).number(SPECIAL.utf16).binary(Buffer.from(value, "utf16le"));
  }

  private indexOf(object: object, key: unknown): number {
    let index = this.indexes.get(object);
    if (index === undefined) {
      const isForeign = this.isForeign || this.foreign.includes(object);
      index = this.found.push({ object, parent: this.current, key, isForeign }) - 1;
      this.indexes.set(object, index);
    }
    return index;
  }

  private open(kind: number, items: number): PackWriter {
    return this.writer.array(1 + items).number(kind);
  }

  private node(object: object): void {
    const prototype: object | null = Object.getPrototypeOf(object);
    if (prototype === Object.prototype) return this.objectNode(NODE.object, object);
    if (prototype === null) return this.objectNode(NODE.bareObject, object);
    if (prototype === Array.prototype) return this.arrayNode(object as unknown[]);
    const viewType = VIEW_PROTOTYPES.indexOf(prototype);
    if (viewType >= 0) return this.viewNode(viewType, object as DataView | Uint8Array);
    this.builtInNode(object, prototype);
    this.refuseExtraKeys(object, 0);
  }

  private viewNode(type: number, view: DataView | Uint8Array): void {
    this.open(NODE.view, 4).number(type);
    this.item(view.buffer, "buffer");
    this.writer.number(view.byteOffset).number(view instanceof DataView ? view.byteLength : view.length);
  }

  private builtInNode(object: object, prototype: object): void {
    if (prototype === ArrayBuffer.prototype)
      this.open(NODE.buffer, 1).binary(new Uint8Array(object as ArrayBuffer));
    else if (prototype === Date.prototype) this.open(NODE.date, 1).number((object as Date).getTime());
    else if (prototype === Map.prototype) {
      const map = object as Map<unknown, unknown>;
      this.open(NODE.map, 2 * map.size);
      for (const [key, value] of map) {
        this.item(key, key);
        this.item(value, key);
      }
    } else if (prototype === Set.prototype) {
      const set = object as Set<unknown>;
      this.open(NODE.set, set.size);
      let position = 0;
      for (const value of set) this.item(value, position++);
    } else throw this.refuse(instanceName(object));
  }

  private objectNode(kind: number, object: object): void {
    if (this.isForeign) this.refuseOddProperties(object);
    const keys = Object.keys(object);
    const values = Object.values(object);
    this.open(kind, 2 * keys.length);
    for (let at = 0; at < keys.length; at++) {
      const key = keys[at]!;
      let keyIndex = this.keys.get(key);
      if (keyIndex === undefined) this.keys.set(key, (keyIndex = this.keys.size));
      this.writer.number(keyIndex);
      this.item(values[at], key);
    }
  }

  private arrayNode(array: unknown[]): void {
    const { length } = array;
    if (this.items + length > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`);
    this.open(NODE.array, length);
    let holes = 0;
    for (let index = 0; index < length; index++) {
      if (index in array) this.item(array[index], index);
      else {
        this.writer.array(1).number(SPECIAL.hole);
        this.items++;
        holes++;
      }
    }
    this.refuseExtraKeys(array, length - holes);
  }

  private refuseOddProperties(object: object): void {
    const [symbol] = Object.getOwnPropertySymbols(object);
    if (symbol) throw this.refuse("keyed by a symbol", { key: symbol });
    for (const key of Object.getOwnPropertyNames(object)) {
      const property = Object.getOwnPropertyDescriptor(object, key)!;
      if (!("value" in property)) throw this.refuse("a getter or setter", { key });
      if (!property.enumerable) throw this.refuse("not enumerable", { key });
    }
  }

  private refuseExtraKeys(object: object, expected: number): void {
    const key = this.isForeign ? Object.keys(object)[expected] : undefined;
    if (key !== undefined) throw this.refuse("a property added to a built-in type", { key });
  }

  private lossOf(object: object): string | undefined {
    if (types.isProxy(object)) return "a Proxy, which is saved as plain data";
    if (object instanceof ArrayBuffer && "resizable" in object && object.resizable) {
      return "a resizable ArrayBuffer, which is saved with a fixed length";
    }
    if (!ArrayBuffer.isView(object) || ++this.views > MAX_VIEWS_INSPECTED) return undefined;
    const isBare = types.isTypedArray(object)
      ? isDeepStrictEqual(object, object.subarray())
      : Object.keys(object).length === 0;
    return isBare ? undefined : "a typed array with added properties, which are not saved";
  }

  private refuse(what: string, child?: { key: unknown }): UnsavableError {
    return new UnsavableError(`${this.path(child)} is ${what}, which cannot be saved.`);
  }

  /** Names the object in hand, or a child of it. */
  private path(child?: { key: unknown }): string {
    let path = child ? this.pathStep(this.current, child.key) : "";
    for (let at = this.found[this.current]; at; at = this.found[at.parent]) {
      path = this.pathStep(at.parent, at.key) + path;
    }
    return path.replace(/^\./, "") || "The value";
  }

  private pathStep(parent: number, key: unknown): string {
    if (parent < 0) return "";
    return this.found[parent]!.object instanceof Map ? `.get(${keyLabel(key)})` : pathStep(key);
  }
}
