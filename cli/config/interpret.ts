import { KindGuard, type TArray, type TObject, type TRecord, type TSchema } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { suggest } from "../../runtime/suggest.js";
import { parseSwitch } from "../core/flags.js";
import { choicesOf, type KeyPath, type Mistake } from "./schema.js";

const NUMBER = /^[+-]?(?:\d+(?:_\d{3})*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
/** A thousand in some countries, and one in others. */
const DOTTED_THOUSANDS = /^[1-9]\d{0,2}\.\d{3}$/;

/** Turns a tree of text into typed values. What is wrong is noted and left out, so all of it is found. */
export class Interpreter {
  readonly mistakes: Mistake[] = [];

  constructor(private readonly root: TObject) {}

  read(node: unknown, schema: TSchema = this.root, path: KeyPath = []): unknown {
    if (KindGuard.IsObject(schema)) return this.section(node, schema, path);
    if (KindGuard.IsRecord(schema)) return this.named(node, schema, path);
    if (KindGuard.IsArray(schema)) return this.list(node, schema, path);
    const value = typeof node === "string" && !isEmpty(node) ? scalar(node.trim(), schema) : undefined;
    if (value !== undefined && Value.Check(schema, value)) return value;
    return this.note(path, `expected ${expectation(schema)}, found ${describe(node)}`);
  }

  private section(node: unknown, schema: TObject, path: KeyPath): unknown {
    const values: Record<string, unknown> = {};
    for (const [key, child] of this.pairs(node, path)) {
      const known = Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
      if (known) values[key] = this.read(child, known, [...path, key]);
      else this.note([...path, key], `unknown key; ${this.adviceFor(key, schema)}`);
    }
    return values;
  }

  private named(node: unknown, schema: TRecord, path: KeyPath): unknown {
    const before = this.mistakes.length;
    const pairs = this.pairs(node, path);
    const { minProperties = 0, maxProperties = Infinity } = schema;
    if (this.mistakes.length > before) return undefined;
    if (pairs.length < minProperties || pairs.length > maxProperties) {
      return this.note(path, `expected ${minProperties} to ${maxProperties} entries, found ${pairs.length}`);
    }
    const values: [string, unknown][] = [];
    for (const [pattern, entry] of Object.entries(schema.patternProperties)) {
      for (const [name, child] of pairs) {
        const value = this.read(child, entry, [...path, name]);
        if (new RegExp(pattern).test(name)) values.push([name, value]);
        else this.note([...path, name], `not a valid name. ${schema.description ?? pattern}`);
      }
    }
    return values.length > 0 ? Object.fromEntries(values) : undefined;
  }

  private list(node: unknown, schema: TArray, path: KeyPath): unknown {
    if (!Array.isArray(node))
      return this.note(path, `expected a list such as ["a", "b"], found ${describe(node)}`);
    const { minItems = 0, maxItems = Infinity } = schema;
    if (node.length < minItems || node.length > maxItems) {
      return this.note(path, `expected ${minItems} to ${maxItems} items, found ${node.length}`);
    }
    const items = node.map((item, at) => this.read(item, schema.items, [...path, at]));
    return items.includes(undefined) ? undefined : items;
  }

  private pairs(node: unknown, path: KeyPath): [string, unknown][] {
    if (node instanceof Map) {
      return Array.from(node, ([key, child]) => [
        typeof key === "string" ? key : `(${describe(key)})`,
        child,
      ]);
    }
    if (!isEmpty(node)) this.note(path, `expected "key: value" lines, found ${describe(node)}`);
    return [];
  }

  private adviceFor(key: string, schema: TObject): string {
    const known = Object.keys(schema.properties);
    const home = homeOf(key, this.root, []);
    if (home) return home.length > 0 ? `it belongs under ${home.join(".")}` : "it belongs at the top level";
    const meant = suggest(key, known);
    return meant ? `did you mean ${meant}?` : `the keys here are ${known.join(", ")}`;
  }

  private note(path: KeyPath, cause: string): undefined {
    this.mistakes.push({ path, cause });
    return undefined;
  }
}

function homeOf(key: string, schema: TSchema, path: readonly string[]): readonly string[] | undefined {
  let children: [string, TSchema][] = [];
  if (KindGuard.IsRecord(schema))
    children = Object.values(schema.patternProperties).map((entry) => ["NAME", entry]);
  if (KindGuard.IsObject(schema)) {
    if (Object.hasOwn(schema.properties, key)) return path;
    children = Object.entries(schema.properties);
  }
  return children.map(([name, child]) => homeOf(key, child, [...path, name])).find(Boolean);
}

function scalar(text: string, schema: TSchema): unknown {
  if (KindGuard.IsBoolean(schema)) return parseSwitch(text);
  if (KindGuard.IsNumber(schema) || KindGuard.IsInteger(schema)) {
    const ambiguous = KindGuard.IsInteger(schema) && DOTTED_THOUSANDS.test(text);
    return NUMBER.test(text) && !ambiguous ? Number(text.replaceAll("_", "")) : undefined;
  }
  // Bytes of another encoding, or a word processor's quotes, would silently become part of the value.
  return /\uFFFD|^[“”‘’„]/.test(text) ? undefined : text;
}

function expectation(schema: TSchema): string {
  const choices = choicesOf(schema);
  if (choices) return `one of ${choices.join(", ")}`;
  if (KindGuard.IsBoolean(schema)) return "true or false";
  if (KindGuard.IsString(schema)) {
    const length = schema.maxLength ? ` of up to ${schema.maxLength} characters` : "";
    return `UTF-8 text${length}${schema.pattern ? ` that matches ${schema.pattern}` : ""}, in straight quotes or none`;
  }
  const kind = KindGuard.IsInteger(schema) ? "a whole number" : "a number";
  return `${kind} from ${schema.minimum} to ${schema.maximum}`;
}

function describe(node: unknown): string {
  if (isEmpty(node)) return "nothing";
  if (typeof node === "string") return JSON.stringify(node.length > 40 ? `${node.slice(0, 40)}...` : node);
  return Array.isArray(node) ? "a list" : "a section";
}

function isEmpty(node: unknown): boolean {
  return node === null || (typeof node === "string" && /^(?:~|null)?$/i.test(node));
}
