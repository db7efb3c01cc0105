import { isDeepStrictEqual, types } from "node:util";

/**
 * Gives a check for each object of one state, which says what the object loses in frame mode's
 * encoding. The hashes cannot show these losses, since they are taken of the same encoding.
 */
export function frameLossFinder(): (object: object) => string | undefined {
  const buffers = new Map<ArrayBufferLike, ArrayBufferView[]>();
  return (object) => {
    if (types.isProxy(object)) return "is a Proxy, which arrives as plain data";
    if (types.isTypedArray(object)) {
      const others = buffers.get(object.buffer) ?? [];
      buffers.set(object.buffer, others);
      if (others.some((other) => overlap(object, other))) return "shares memory with another typed array";
      others.push(object);
      return isDeepStrictEqual(object, object.subarray()) ? undefined : "has properties beside its items";
    }
    const keys = Reflect.ownKeys(object);
    if (Array.isArray(object)) {
      if (object.findIndex((_, index) => !(index in object)) >= 0)
        return "has holes, which arrive as undefined";
      return keys.length > object.length + 1 ? "has properties beside its items" : undefined;
    }
    if (object instanceof Map || object instanceof Set) {
      return keys.length > 0 ? "has properties beside its items" : undefined;
    }
    for (const key of keys) {
      const property = Object.getOwnPropertyDescriptor(object, key)!;
      if (!("value" in property)) return `has the getter ${String(key)}, which arrives as a value`;
      if (typeof key === "symbol" || !property.enumerable) return `has the hidden key ${String(key)}`;
    }
    return undefined;
  };
}

function overlap(a: ArrayBufferView, b: ArrayBufferView): boolean {
  return a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength;
}
