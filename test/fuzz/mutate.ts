import type { Dice } from "./dice.js";
import type { Sample } from "./target.js";

export const MAX_INPUT_BYTES = 16 * 1024;

const WORDS = ["", "__proto__", "constructor", "toString", "length", "\ud800", "\0", "\u202e", "%", "1e999"];
const ODD_VALUES: readonly unknown[] = [null, true, -1, 0.5, 1e308, NaN, [], {}, [[]], { toString: 1 }];
/** Punctuation of the text formats, and MessagePack's long lengths and extensions. */
const TOKENS = [
  ...'[ ] { } " \\ : , @ / % # &a *a <<: !!binary ? | --- \n \t'.split(" ").map((text) => Buffer.from(text)),
  ..."dc dd df db c6 c9 c1 d47240 d662 d66900000001 d67000000001 d47300 d47800 d46500 c70174 c70942"
    .split(" ")
    .map((hex) => Buffer.from(hex, "hex")),
];

function splice(input: Buffer, at: number, removed: number, added: Uint8Array): Buffer {
  return Buffer.concat([input.subarray(0, at), added, input.subarray(at + removed)]);
}

function numberBytes(dice: Dice): Buffer {
  const length = 1 + dice.below(6);
  const bytes = Buffer.alloc(length);
  bytes.writeUIntBE(dice.edge(8 * length), 0, length);
  return dice.oneIn(2) ? bytes : Buffer.from(bytes.toReversed());
}

/** One change that knows nothing of the format. `other` is another input of the same decoder. */
export function mutateBytes(dice: Dice, input: Buffer, other: Buffer): Buffer {
  const at = dice.below(input.length + 1);
  const overwrite = (bytes: Uint8Array): Buffer => splice(input, at, bytes.length, bytes);
  const stretchOf = (bytes: Buffer): Buffer =>
    bytes.subarray(dice.below(bytes.length)).subarray(0, 1 + dice.edge(6));
  const repeated = (unit: Buffer): Buffer => Buffer.alloc(dice.edge(14), unit.length > 0 ? unit : 0);
  return dice.pick([
    () => overwrite(Buffer.of((input[at] ?? 0) ^ (1 << dice.below(8)))),
    () => overwrite(dice.bytes(1)),
    () => overwrite(numberBytes(dice)),
    () => overwrite(Buffer.alloc(1 + dice.below(9), dice.pick([0, 0x80, 0xff]))),
    () => input.subarray(0, at),
    () => splice(input, at, 1 + dice.edge(5), Buffer.alloc(0)),
    () => splice(input, at, dice.below(2), dice.pick(TOKENS)),
    () => splice(input, at, dice.below(2), Buffer.from(String(dice.edge(52)))),
    () => splice(input, at, dice.edge(4), stretchOf(other)),
    () => splice(input, at, 0, repeated(dice.oneIn(2) ? stretchOf(input) : dice.pick(TOKENS))),
  ])();
}

type Branch = Record<string, unknown>;

function isBranch(value: unknown): value is Branch {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

function branchesOf(value: unknown): Branch[] {
  return isBranch(value) ? [value, ...Object.values(value).flatMap(branchesOf)] : [];
}

/** A copy with one value replaced, added or removed, at any depth. */
function mutateTree(dice: Dice, tree: unknown): unknown {
  const holder = [structuredClone(tree)];
  const branches = branchesOf(holder);
  const branch = dice.pick(branches);
  const keys = Object.keys(branch);
  const value: unknown = dice.pick<() => unknown>([
    () => dice.edge(32),
    () => dice.edge(52) * dice.pick([1, -1]),
    () => dice.pick(WORDS).repeat(dice.oneIn(4) ? dice.edge(9) : 1),
    () => structuredClone(dice.pick(ODD_VALUES)),
    () => ({ length: dice.edge(32) }),
    () => structuredClone(dice.pick(Object.values(dice.pick(branches)))),
    () => Array.from({ length: dice.edge(7) }).reduce((inner) => [inner], 0),
  ])();
  const choice = dice.below(6);
  if (Array.isArray(branch)) {
    branch.splice(dice.below(keys.length), choice === 0 ? 0 : 1, ...(choice === 1 ? [] : [value]));
  } else if (choice === 1) Reflect.deleteProperty(branch, dice.pick(keys));
  else {
    const key = choice === 0 || keys.length === 0 ? dice.pick(WORDS) : dice.pick(keys);
    Object.defineProperty(branch, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return holder[0] ?? null;
}

export function toJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** Changes a few values of a valid message, and then encodes it well. */
export function tree(valid: unknown, encode: (value: unknown, dice: Dice) => Uint8Array = toJson): Sample {
  return (dice) => {
    let value = valid;
    for (let changes = dice.below(4); changes > 0; changes--) value = mutateTree(dice, value);
    return encode(value, dice);
  };
}

export function text(valid: string): Sample {
  return () => Buffer.from(valid);
}
