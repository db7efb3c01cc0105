import { createHash } from "node:crypto";
import { describeValue } from "../../protocol/codec/scalar.js";
import { keyLabel, kindOf, pathStep } from "../../protocol/plain-data.js";

const MAX_PATH_LENGTH = 200;

interface Pair {
  readonly was: unknown;
  readonly is: unknown;
  readonly parent?: Pair;
  readonly step: string;
}

/** Compares two pieces of plain data, cycles included, and names the first path at which they differ. */
export function firstDifference(was: object, is: object): string | undefined {
  const compared = new Map<object, object>();
  // A stack, since a state may be deeper than the call stack.
  const pairs: Pair[] = [{ was, is, step: "" }];
  for (let pair; (pair = pairs.pop());) {
    const { was: one, is: other } = pair;
    if (Object.is(one, other)) continue;
    if (!isObject(one) || !isObject(other) || kindOf(one) !== kindOf(other)) {
      return `${pathOf(pair)} was ${describeValue(one)}, and then ${describeValue(other)}.`;
    }
    if (compared.get(one) === other) continue;
    compared.set(one, other);
    const [before, after] = [membersOf(one), membersOf(other)];
    const steps = new Set([...before.keys(), ...after.keys()]);
    for (const step of [...steps].toReversed()) {
      pairs.push({ was: before.get(step), is: after.get(step), parent: pair, step });
    }
  }
  return undefined;
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

/** By the step of the path that leads to each. Bytes count as one member, since there may be millions. */
function membersOf(object: object): Map<string, unknown> {
  if (object instanceof Date) return new Map([[".getTime()", object.getTime()]]);
  if (object instanceof ArrayBuffer) return membersOf(new Uint8Array(object));
  if (ArrayBuffer.isView(object)) {
    const bytes = new Uint8Array(object.buffer, object.byteOffset, object.byteLength);
    return new Map([["'s hash", createHash("sha256").update(bytes).digest("hex").slice(0, 16)]]);
  }
  if (object instanceof Set) return membersOf([...object]);
  if (object instanceof Map) {
    const values = Array.from(object, ([key, value], at): [string, unknown] => [
      isObject(key) ? `.values()[${at}]` : `.get(${keyLabel(key)})`,
      value,
    ]);
    // The order of its keys decides that of any loop over it.
    return new Map([...values, [".keys()", [...object.keys()]]]);
  }
  const entries = Array.isArray(object)
    ? [...object.entries(), ["length", object.length]]
    : Object.entries(object);
  return new Map(entries.map(([key, value]) => [pathStep(key), value]));
}

function pathOf(pair: Pair): string {
  const steps: string[] = [];
  for (let each: Pair | undefined = pair; each; each = each.parent) steps.push(each.step);
  const path = steps.toReversed().join("").replace(/^\./, "");
  return path.length > MAX_PATH_LENGTH ? `${path.slice(0, MAX_PATH_LENGTH)}…` : path;
}
