import { isDeepStrictEqual, types } from "node:util";
import { Packr } from "msgpackr";
import {
  findOddProperty,
  instanceName,
  keyLabel,
  kindOf,
  LONE_SURROGATE,
  pathStep,
  viewTypeOf,
} from "../../protocol/plain-data.js";
import { NODE, SPECIAL, type Item, type Node, type Table } from "./unpack.js";

const FLAWS = { symbol: "keyed by a symbol", accessor: "a getter or setter", hidden: "not enumerable" };
const CLASS_REMEDY = " Keep plain data, or give the game `save` and `load`.";
const MAX_ITEMS = 4_000_000;
/** Looking for a typed array's added properties costs more than saving it. */
const MAX_VIEWS_INSPECTED = 100;

export class UnsavableError extends Error {
  override readonly name = "UnsavableError";
}

/**
 * Gives a view of a shared buffer, which a caller that keeps it should copy. The search for getters and hidden properties is
 * costly, so it covers only the `foreign` objects, and what is first reached through them.
 * `warn` hears of an object whose data is saved, but which will not come back quite as it was.
 */
export function packPlainData(
  value: unknown,
  foreign: readonly unknown[] = [value],
  warn?: (warning: string) => void,
): Uint8Array {
  return new Packr({ useRecords: false }).pack(new Flattener(foreign, warn).flatten(value));
}

/** Listing a typed array's keys would list every index too, so it is compared with a bare view of itself. */
export function hasAddedProperties(view: ArrayBufferView): boolean {
  return types.isTypedArray(view) ? !isDeepStrictEqual(view, view.subarray()) : Object.keys(view).length > 0;
}

function textItem(text: string): Item {
  return LONE_SURROGATE.test(text) ? [SPECIAL.utf16, Buffer.from(text, "utf16le")] : text;
}

class Flattener {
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

  flatten(value: unknown): Table {
    const { found } = this;
    const root = this.item(value, "");
    const nodes: Node[] = [];
    while (++this.current < found.length) {
      const { object, isForeign } = found[this.current]!;
      this.isForeign = isForeign;
      nodes.push(this.node(object));
      const loss = isForeign && this.lossOf(object);
      if (loss) this.warn?.(`${this.path()} is ${loss}.`);
    }
    return [root, Array.from(this.keys.keys(), textItem), nodes];
  }

  private item(value: unknown, key: unknown): Item {
    if (++this.items > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`, { key });
    if (typeof value === "number") return Object.is(value, -0) ? [SPECIAL.negativeZero] : value;
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "object") return [this.indexOf(value, key)];
    if (typeof value === "string") return textItem(value);
    if (value === undefined) return [SPECIAL.undefined];
    if (typeof value === "bigint") return [SPECIAL.bigint, value.toString()];
    throw this.refuse(`a ${typeof value}`, { key });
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

  private node(object: object): Node {
    const kind = kindOf(object);
    if (!kind) throw this.refuse(instanceName(object), undefined, CLASS_REMEDY);
    if (kind === "object" || kind === "bareObject") return this.objectNode(NODE[kind], object);
    if (kind === "array") return this.arrayNode(object as unknown[]);
    if (kind === "view") return this.viewNode(object as DataView | Uint8Array);
    const node = this.builtInNode(kind, object);
    this.refuseExtraKeys(object, 0);
    return node;
  }

  private viewNode(view: DataView | Uint8Array): Node {
    const length = view instanceof DataView ? view.byteLength : view.length;
    return [NODE.view, viewTypeOf(view), this.item(view.buffer, "buffer"), view.byteOffset, length];
  }

  private builtInNode(kind: "buffer" | "date" | "map" | "set", object: object): Node {
    if (kind === "buffer") return [NODE.buffer, new Uint8Array(object as ArrayBuffer)];
    if (kind === "date") return [NODE.date, (object as Date).getTime()];
    const node: Node = [NODE[kind]];
    if (object instanceof Map)
      for (const [key, value] of object) node.push(this.item(key, key), this.item(value, key));
    else for (const value of object as Set<unknown>) node.push(this.item(value, node.length - 1));
    return node;
  }

  private objectNode(kind: number, object: object): Node {
    const odd = this.isForeign && findOddProperty(object);
    if (odd) throw this.refuse(FLAWS[odd.flaw], odd);
    const keys = Object.keys(object);
    const values = Object.values(object);
    const node: Node = [kind];
    for (let at = 0; at < keys.length; at++) {
      const key = keys[at]!;
      let keyIndex = this.keys.get(key);
      if (keyIndex === undefined) this.keys.set(key, (keyIndex = this.keys.size));
      node.push(keyIndex, this.item(values[at], key));
    }
    return node;
  }

  private arrayNode(array: unknown[]): Node {
    const { length } = array;
    if (this.items + length > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`);
    const node: Node = [NODE.array];
    let holes = 0;
    for (let index = 0; index < length; index++) {
      if (index in array) node.push(this.item(array[index], index));
      else {
        node.push([SPECIAL.hole]);
        this.items++;
        holes++;
      }
    }
    this.refuseExtraKeys(array, length - holes);
    return node;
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
