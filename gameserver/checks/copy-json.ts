import { isRecord } from "../../protocol/codec/scalar.js";
import { messageOf } from "../../protocol/errors.js";
import type { Json } from "../../protocol/json.js";
import { instanceName, kindOf, LONE_SURROGATE, pathStep } from "../../protocol/plain-data.js";

/** Well short of the depth at which an encoder runs out of stack. */
export const MAX_DATA_DEPTH = 500;
const MAX_CHANGES = 10;

export interface JsonCopy {
  readonly copy: Json;
  readonly bytes: number;
  /** One for each part of the value that the copy does not have as it was. */
  readonly warnings: string[];
}

export interface CopyOptions {
  /** Starts each message, as in `The event "hit"`. */
  readonly what: string;
  /** Starts each path. */
  readonly root: string;
  readonly maxBytes: number;
  /** The value will also be stored as MessagePack, which changes some values that JSON keeps. */
  readonly isStored?: boolean;
}

/**
 * A private copy, so that later changes by the game reach neither players nor a checkpoint. Throws
 * for a value that is too large or cannot be encoded at all.
 */
export function copyJson(value: unknown, { what, root, maxBytes, isStored = false }: CopyOptions): JsonCopy {
  let text: string;
  try {
    text = JSON.stringify(value) ?? "null";
  } catch (error) {
    const { changes, fatal } = new JsonSurvey(value, root, isStored);
    throw new Error(`${what} cannot be sent as JSON: ${fatal ?? [...changes, messageOf(error)].join("; ")}.`);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes) throw new Error(`${what} takes ${bytes} bytes as JSON; the limit is ${maxBytes}.`);
  const copy: Json = JSON.parse(text);
  const { changes, fatal } = new JsonSurvey(value, root, isStored);
  // The copy is what is stored, and a `toJSON` may have given it another shape.
  const unstorable = isStored && new JsonSurvey(copy, root, true).fatal;
  if (unstorable) throw new Error(`${what} cannot be stored: ${unstorable}.`);
  if (fatal) changes.push(fatal);
  return { copy, bytes, warnings: changes.map((change) => `${what} does not fit JSON: ${change}.`) };
}

/** Finds what JSON would change. A property that is undefined, and -0, read the same afterwards, and pass. */
class JsonSurvey {
  readonly changes: string[] = [];
  /** The first part that an encoder would throw for. */
  fatal: string | undefined;
  private readonly keys: (string | number)[] = [];
  private readonly ancestors: object[] = [];

  constructor(
    value: unknown,
    private readonly root: string,
    private readonly isStored: boolean,
  ) {
    if (value !== undefined) this.visit(value);
  }

  private visit(value: unknown): void {
    switch (typeof value) {
      case "boolean":
        return;
      case "number":
        return Number.isFinite(value) ? undefined : this.note(`is ${value}, which arrives as null`);
      case "string":
        return this.visitText(value);
      case "object":
        return value === null ? undefined : this.visitObject(value);
      case "undefined":
        return this.note("is undefined, which arrives as null");
      case "bigint":
        return this.stop("is a bigint");
      default:
        return this.note(`is a ${typeof value}, which does not arrive`);
    }
  }

  private visitText(text: string): void {
    if (this.isStored && LONE_SURROGATE.test(text))
      this.note("has half a character, which is stored as U+FFFD");
  }

  private visitObject(object: object): void {
    const { ancestors } = this;
    if (ancestors.includes(object)) return this.stop("refers to an object that contains it");
    if (ancestors.length >= MAX_DATA_DEPTH) return this.stop(`is over ${MAX_DATA_DEPTH} levels deep`);
    const kind = kindOf(object);
    const isPlain = kind === "object" || kind === "array" || kind === "bareObject";
    if (typeof (object as { toJSON?: unknown }).toJSON === "function") {
      return this.note(`is ${isPlain ? "an object" : instanceName(object)}, which arrives as its toJSON()`);
    }
    if (!isPlain) this.note(`is ${instanceName(object)}, which arrives as a plain object`);
    ancestors.push(object);
    if (isRecord(object)) this.visitProperties(object);
    else for (const [index, item] of (object as unknown[]).entries()) this.visitChild(index, item);
    ancestors.pop();
  }

  private visitProperties(object: Readonly<Record<string, unknown>>): void {
    if (Object.getOwnPropertySymbols(object).length > 0) this.note("has a symbol key, which does not arrive");
    if (this.isStored) this.visitStoredKeys(object);
    for (const key of Object.keys(object)) {
      const value = object[key];
      if (value !== undefined) this.visitChild(key, value);
    }
  }

  private visitStoredKeys(object: Readonly<Record<string, unknown>>): void {
    for (const key of Object.keys(object)) this.visitText(key);
    if (Object.hasOwn(object, "__proto__")) this.note("has the key __proto__, which is stored as __proto_");
    // msgpackr takes such an object for a class's instance, and calls its toJSON.
    if (Object.hasOwn(object, "constructor") && object.toJSON)
      this.stop("has the keys constructor and toJSON");
  }

  private visitChild(key: string | number, value: unknown): void {
    if (this.fatal) return;
    this.keys.push(key);
    this.visit(value);
    this.keys.pop();
  }

  private note(complaint: string): void {
    if (this.changes.length < MAX_CHANGES) this.changes.push(`${this.path()} ${complaint}`);
  }

  private stop(complaint: string): void {
    this.fatal ??= `${this.path()} ${complaint}`;
  }

  private path(): string {
    const path = this.root + this.keys.map(pathStep).join("");
    return path.length > 200 ? `${path.slice(0, 200)}…` : path;
  }
}
