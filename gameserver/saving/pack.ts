import { isDeepStrictEqual, types } from "node:util";
import {
  findOddProperty,
  instanceName,
  keyLabel,
  kindOf,
  LONE_SURROGATE,
  pathStep,
  viewTypeOf,
} from "../../protocol/plain-data.js";
import { NODE, SPECIAL } from "./unpack.js";

const FLAWS = { symbol: "keyed by a symbol", accessor: "a getter or setter", hidden: "not enumerable" };
const CLASS_REMEDY = " Keep plain data, or give the game `save` and `load`.";
const MAX_ITEMS = 4_000_000;
/** Looking for a typed array's added properties costs more than saving it. */
const MAX_VIEWS_INSPECTED = 100;
const FIRST_BYTES = 16_384;
const MAX_HEAD_BYTES = 9;
const MAX_FIX_STRING = 31;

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

/** Listing a typed array's keys would list every index too, so it is compared with a bare view of itself. */
export function hasAddedProperties(view: ArrayBufferView): boolean {
  return types.isTypedArray(view) ? !isDeepStrictEqual(view, view.subarray()) : Object.keys(view).length > 0;
}

class Flattener {
  private readonly writer = new PackWriter();
  private readonly indexes = new Map<object, number>();
  private readonly keys = new Map<string, number>();
  /** Where each object was first found, so that a path is built only for an error. */
  private readonly found: { object: object; parent: number; key: unknown; isForeign: boolean }[] = [];
  private current = -1;
  /** Whether the object being written is the game's. */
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
    const kind = kindOf(object);
    if (!kind) throw this.refuse(instanceName(object), undefined, CLASS_REMEDY);
    if (kind === "object") return this.objectNode(NODE.object, object);
    if (kind === "bareObject") return this.objectNode(NODE.bareObject, object);
    if (kind === "array") return this.arrayNode(object as unknown[]);
    if (kind === "view") return this.viewNode(object as DataView | Uint8Array);
    this.builtInNode(kind, object);
    this.refuseExtraKeys(object, 0);
  }

  private viewNode(view: DataView | Uint8Array): void {
    this.open(NODE.view, 4).number(viewTypeOf(view));
    this.item(view.buffer, "buffer");
    this.writer.number(view.byteOffset).number(view instanceof DataView ? view.byteLength : view.length);
  }

  private builtInNode(kind: "buffer" | "date" | "map" | "set", object: object): void {
    if (kind === "buffer") this.open(NODE.buffer, 1).binary(new Uint8Array(object as ArrayBuffer));
    else if (kind === "date") this.open(NODE.date, 1).number((object as Date).getTime());
    else if (kind === "map") {
      const map = object as Map<unknown, unknown>;
      this.open(NODE.map, 2 * map.size);
      for (const [key, value] of map) {
        this.item(key, key);
        this.item(value, key);
      }
    } else {
      const set = object as Set<unknown>;
      this.open(NODE.set, set.size);
      let position = 0;
      for (const value of set) this.item(value, position++);
    }
  }

  private objectNode(kind: number, object: object): void {
    const odd = this.isForeign && findOddProperty(object);
    if (odd) throw this.refuse(FLAWS[odd.flaw], odd);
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
    return hasAddedProperties(object)
      ? "a typed array with added properties, which are not saved"
      : undefined;
  }

  private refuse(what: string, child?: { key: unknown }, remedy = ""): UnsavableError {
    return new UnsavableError(`${this.path(child)} is ${what}, which cannot be saved.${remedy}`);
  }

  /** The path of the object being written, or of a child of it. */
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

/** Writes MessagePack value by value, which spares a checkpoint the tree that a library would need. */
class PackWriter {
  private buffer = Buffer.allocUnsafeSlow(FIRST_BYTES);
  private at = 0;

  get length(): number {
    return this.at;
  }

  bytes(from: number, to: number): Uint8Array {
    return this.buffer.subarray(from, to);
  }

  /** That many values must follow. */
  array(count: number): this {
    return count < 16 ? this.byte(0x90 | count) : this.sized(0xdc, count);
  }

  constant(value: boolean | null): this {
    return this.byte(value === null ? 0xc0 : value ? 0xc3 : 0xc2);
  }

  number(value: number): this {
    const isInteger = (value | 0) === value;
    if (isInteger && value >= -32 && value < 128) return this.byte(value & 0xff);
    const isShort = isInteger && value >= -0x8000 && value < 0x8000;
    const { buffer, at } = this.byte(isShort ? 0xd1 : isInteger ? 0xd2 : 0xcb);
    if (isShort) this.at = buffer.writeInt16BE(value, at);
    else this.at = isInteger ? buffer.writeInt32BE(value, at) : buffer.writeDoubleBE(value, at);
    return this;
  }

  /** Gives false, and writes nothing, unless the text is ASCII and short. */
  shortAscii(text: string): boolean {
    const { length } = text;
    if (length > MAX_FIX_STRING) return false;
    const { buffer, at } = this.reserve(1 + length);
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f) return false;
      buffer[at + 1 + index] = code;
    }
    buffer[at] = 0xa0 | length;
    this.at += 1 + length;
    return true;
  }

  string(text: string): this {
    const length = Buffer.byteLength(text);
    const { buffer, at } = this.sized(0xda, length).reserve(length);
    this.at += buffer.write(text, at, length);
    return this;
  }

  binary(bytes: Uint8Array): this {
    this.sized(0xc5, bytes.length).reserve(bytes.length).buffer.set(bytes, this.at);
    this.at += bytes.length;
    return this;
  }

  /** Each type's code for a 32-bit size follows its code for a 16-bit one. */
  private sized(code16: number, size: number): this {
    const { buffer, at } = this.byte(size > 0xffff ? code16 + 1 : code16);
    this.at = size > 0xffff ? buffer.writeUInt32BE(size, at) : buffer.writeUInt16BE(size, at);
    return this;
  }

  /** Leaves room for any number after it. */
  private byte(value: number): this {
    this.reserve(MAX_HEAD_BYTES).buffer[this.at++] = value;
    return this;
  }

  private reserve(bytes: number): this {
    if (this.at + bytes <= this.buffer.length) return this;
    const larger = Buffer.allocUnsafeSlow(2 * this.at + bytes);
    this.buffer.copy(larger, 0, 0, this.at);
    this.buffer = larger;
    return this;
  }
}
