import { Packr } from "msgpackr";
import { setOwn, VIEW_TYPES, type PlainKind } from "../../protocol/plain-data.js";

/*
 * An exact encoding of plain data. The objects are laid out as a flat table of nodes that refer to
 * each other by index, so sharing, cycles and depth need no special care. MessagePack carries the
 * table; on its own it would lose -0, holes, lone surrogates, shared buffers and a `__proto__` key.
 *
 * The numbers below are stored in checkpoints: add to them, never change them.
 */
export const NODE = {
  object: 0,
  bareObject: 1,
  array: 2,
  map: 3,
  set: 4,
  buffer: 5,
  view: 6,
  date: 7,
} as const satisfies Record<PlainKind, number>;
export const SPECIAL = { undefined: -1, negativeZero: -2, hole: -3, bigint: -4, utf16: -5 } as const;
/** A JSON scalar as itself, `[index]` for a node, or `[special, detail?]`. */
export type Item = null | boolean | number | string | Uint8Array | [number, (string | Uint8Array)?];
export type Node = Item[];
export type Table = [root: Item, keys: Item[], nodes: Node[]];
type ViewType = new (buffer: ArrayBuffer, byteOffset: number, length: number) => ArrayBufferView;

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

/** Damaged input could put a number here, which a typed array's constructor would take as a size to allocate. */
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
      else setOwn(shell as object, name, value);
    }
  }
}
