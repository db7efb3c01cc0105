import { Packr } from "msgpackr";

/*
 * An exact encoding of plain data. The objects are laid out as a flat table of nodes that refer to
 * each other by index, so sharing, cycles and depth need no special care. MessagePack carries the
 * table; on its own it would lose -0, holes, lone surrogates, shared buffers and a `__proto__` key.
 *
 * The numbers below are stored in checkpoints: add to them, never change them.
 */
const NODE = { object: 0, bareObject: 1, array: 2, map: 3, set: 4, buffer: 5, view: 6, date: 7 } as const;
const SPECIAL = { undefined: -1, negativeZero: -2, hole: -3, bigint: -4, utf16: -5 } as const;
const VIEW_TYPES = [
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
  BigInt64Array,
  BigUint64Array,
] as const;
const VIEW_PROTOTYPES: readonly object[] = VIEW_TYPES.map((type) => type.prototype);
const MAX_ITEMS = 4_000_000;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** A JSON scalar as itself, `[index]` for a node, or `[special, detail?]`. */
type Item = null | boolean | number | string | Uint8Array | [number, (string | Uint8Array)?];
type Node = Item[];
type Table = [root: Item, keys: Item[], nodes: Node[]];
type ViewType = new (buffer: ArrayBuffer, byteOffset: number, length: number) => ArrayBufferView;

export class UnsavableError extends Error {
  override readonly name = "UnsavableError";
}

const packer = new Packr({ useRecords: false });

/**
 * The search for getters and hidden properties costs more than all the rest, so it covers only the
 * `foreign` parts of the value, and what is first reached through them.
 */
export function packPlainData(value: unknown, foreign: readonly unknown[] = [value]): Uint8Array {
  // Copied, because the packer reuses its buffer.
  return new Uint8Array(packer.pack(new Flattener(foreign).flatten(value)));
}

/** Throws for damaged bytes. */
export function unpackPlainData(bytes: Uint8Array): unknown {
  // With the library's own references, a few bytes could stand for a tree of any size.
  const [root, keys, nodes]: Table = new Packr({ useRecords: false, structuredClone: false }).unpack(bytes);
  const objects: unknown[] = nodes.map(createShell);
  const read = (item: Item | undefined): unknown => {
    if (!Array.isArray(item)) return item;
    const [tag, detail] = item;
    if (tag >= 0) return objects[tag];
    if (tag === SPECIAL.negativeZero) return -0;
    if (tag === SPECIAL.bigint) return BigInt(detail as string);
    if (tag === SPECIAL.utf16) return Buffer.from(checked(detail, Uint8Array)).toString("utf16le");
    return undefined;
  };
  for (const [index, [kind, type, buffer, byteOffset, length]] of nodes.entries()) {
    if (kind !== NODE.view) continue;
    const View = VIEW_TYPES[type as number] as ViewType;
    objects[index] = new View(checked(read(buffer), ArrayBuffer), byteOffset as number, length as number);
  }
  const names = keys.map(read);
  if (!names.every((name) => typeof name === "string")) throw new Error("a key is no string");
  nodes.forEach((node, index) => fill(objects[index], node, names, read));
  return read(root);
}

/** In place of bytes, a constructor would take a number, or an object's `length`, as a size to allocate. */
function checked<Bytes>(value: unknown, type: new (length: number) => Bytes): Bytes {
  if (value instanceof type) return value;
  throw new Error(`expected an instance of ${type.name}`);
}

function createShell([kind, first]: Node): unknown {
  switch (kind) {
    case NODE.object:
      return {};
    case NODE.bareObject:
      return Object.create(null);
    case NODE.array:
      return [];
    case NODE.map:
      return new Map();
    case NODE.set:
      return new Set();
    case NODE.buffer:
      return new Uint8Array(checked(first, Uint8Array)).buffer;
    case NODE.date:
      return new Date(first as number);
    case NODE.view:
      return null;
    default:
      throw new Error(`unknown kind of node ${JSON.stringify(kind)}`);
  }
}

function fill(shell: unknown, node: Node, names: string[], read: (item: Item | undefined) => unknown): void {
  if (Array.isArray(shell)) {
    for (let at = 1; at < node.length; at++) {
      const item = node[at];
      if (Array.isArray(item) && item[0] === SPECIAL.hole) shell.length++;
      else shell.push(read(item));
    }
  } else if (shell instanceof Map) {
    for (let at = 1; at < node.length; at += 2) shell.set(read(node[at]), read(node[at + 1]));
  } else if (shell instanceof Set) {
    for (let at = 1; at < node.length; at++) shell.add(read(node[at]));
  } else if (node[0] === NODE.object || node[0] === NODE.bareObject) {
    for (let at = 1; at < node.length; at += 2) {
      const name = names[node[at] as number]!;
      const value = read(node[at + 1]);
      if (name !== "__proto__") (shell as Record<string, unknown>)[name] = value;
      else
        Object.defineProperty(shell, name, { value, writable: true, enumerable: true, configurable: true });
    }
  }
}

class Flattener {
  private readonly indexes = new Map<object, number>();
  private readonly keys = new Map<string, number>();
  /** Where each object was first found, so that a path is built only for an error. */
  private readonly found: { object: object; parent: number; key: unknown; isForeign: boolean }[] = [];
  private current = -1;
  /** Of the object in hand. */
  private isForeign = false;
  private items = 0;

  constructor(private readonly foreign: readonly unknown[]) {}

  flatten(value: unknown): Table {
    const root = this.item(value, "");
    const nodes: Node[] = [];
    while (++this.current < this.found.length) {
      const { object, isForeign } = this.found[this.current]!;
      this.isForeign = isForeign;
      nodes.push(this.node(object));
    }
    return [root, Array.from(this.keys.keys(), text), nodes];
  }

  private item(value: unknown, key: unknown): Item {
    if (++this.items > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`, { key });
    switch (typeof value) {
      case "number":
        return Object.is(value, -0) ? [SPECIAL.negativeZero] : value;
      case "boolean":
        return value;
      case "string":
        return text(value);
      case "undefined":
        return [SPECIAL.undefined];
      case "bigint":
        return [SPECIAL.bigint, value.toString()];
      case "object":
        return value === null ? null : [this.indexOf(value, key)];
      default:
        throw this.refuse(`a ${typeof value}`, { key });
    }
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
    const prototype: object | null = Object.getPrototypeOf(object);
    if (prototype === Object.prototype) return this.objectNode(NODE.object, object);
    if (prototype === null) return this.objectNode(NODE.bareObject, object);
    if (prototype === Array.prototype) return this.arrayNode(object as unknown[]);
    const viewType = VIEW_PROTOTYPES.indexOf(prototype);
    if (viewType >= 0) {
      const view = object as DataView | Uint8Array;
      const length = view instanceof DataView ? view.byteLength : view.length;
      return [NODE.view, viewType, this.item(view.buffer, "buffer"), view.byteOffset, length];
    }
    const node = this.builtInNode(object, prototype);
    this.refuseExtraKeys(object, 0);
    return node;
  }

  private builtInNode(object: object, prototype: object): Node {
    if (prototype === ArrayBuffer.prototype) return [NODE.buffer, new Uint8Array(object as ArrayBuffer)];
    if (prototype === Date.prototype) return [NODE.date, (object as Date).getTime()];
    if (prototype === Map.prototype) {
      const node: Node = [NODE.map];
      for (const [key, value] of object as Map<unknown, unknown>) {
        node.push(this.item(key, key), this.item(value, key));
      }
      return node;
    }
    if (prototype === Set.prototype) {
      const node: Node = [NODE.set];
      for (const value of object as Set<unknown>) node.push(this.item(value, node.length - 1));
      return node;
    }
    throw this.refuse(`an instance of ${prototype.constructor?.name || "a class"}`);
  }

  private objectNode(kind: number, object: object): Node {
    if (this.isForeign) this.refuseOddProperties(object);
    const keys = Object.keys(object);
    const values = Object.values(object);
    const node: Node = new Array(1 + 2 * keys.length);
    node[0] = kind;
    for (let at = 0; at < keys.length; at++) {
      const key = keys[at]!;
      let keyIndex = this.keys.get(key);
      if (keyIndex === undefined) this.keys.set(key, (keyIndex = this.keys.size));
      node[1 + 2 * at] = keyIndex;
      node[2 + 2 * at] = this.item(values[at], key);
    }
    return node;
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

  private arrayNode(array: unknown[]): Node {
    if (array.length > MAX_ITEMS) throw this.refuse(`beyond the limit of ${MAX_ITEMS} values`);
    const node: Node = [NODE.array];
    let holes = 0;
    for (let index = 0; index < array.length; index++) {
      const item = this.item(array[index], index);
      if (index in array) node.push(item);
      else {
        node.push([SPECIAL.hole]);
        holes++;
      }
    }
    this.refuseExtraKeys(array, array.length - holes);
    return node;
  }

  private refuseExtraKeys(object: object, expected: number): void {
    const key = this.isForeign ? Object.keys(object)[expected] : undefined;
    if (key !== undefined) throw this.refuse("a property added to a built-in type", { key });
  }

  /** Names the object in hand, or a child of it. */
  private refuse(what: string, child?: { key: unknown }): UnsavableError {
    let path = child ? this.pathStep(this.current, child.key) : "";
    for (let at = this.found[this.current]; at; at = this.found[at.parent]) {
      path = this.pathStep(at.parent, at.key) + path;
    }
    return new UnsavableError(`${path.replace(/^\./, "") || "The value"} is ${what}, which cannot be saved.`);
  }

  private pathStep(parent: number, key: unknown): string {
    if (parent < 0) return "";
    const label =
      typeof key === "string"
        ? JSON.stringify(key)
        : typeof key === "object"
          ? "object"
          : String(key as number);
    if (this.found[parent]!.object instanceof Map) return `.get(${label})`;
    return typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${label}]`;
  }
}

function text(value: string): Item {
  return LONE_SURROGATE.test(value) ? [SPECIAL.utf16, Buffer.from(value, "utf16le")] : value;
}
