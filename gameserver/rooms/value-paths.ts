/** A key as it would be written between brackets. */
export function keyLabel(key: unknown): string {
  if (typeof key === "string") return JSON.stringify(key);
  return typeof key === "object" ? "object" : String(key as number);
}

/** One step of a path into objects and arrays, as in `.ships` or `[3]`. */
export function pathStep(key: unknown): string {
  return typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${keyLabel(key)}]`;
}

export function instanceName(object: object): string {
  const prototype: object = Object.getPrototypeOf(object);
  return `an instance of ${prototype.constructor?.name || "a class"}`;
}
