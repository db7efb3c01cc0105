import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type ErrorCode,
} from "yaml";
import { causeOf } from "../core/failure.js";
import type { KeyPath } from "./schema.js";

export interface LineMistake {
  readonly line: number;
  readonly cause: string;
}

export interface YamlSource {
  /** Maps, arrays and strings. Absent if the text could not be read that far. */
  readonly tree?: unknown;
  readonly mistakes: readonly LineMistake[];
  /** The line of a key, or of the nearest one above it that is in the file. */
  lineOf(path: KeyPath): number;
}

const MAX_DEPTH = 16;
const MAX_ALIASES = 200;
const MAX_SYNTAX_ERRORS = 1000;
const TOO_DEEP = `nested deeper than ${MAX_DEPTH} levels`;
const CAUSES: Partial<Record<ErrorCode, string>> = {
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: "indent with spaces, not tabs",
};

/** Every scalar stays text, so that the setting decides its type and quotes change nothing. */
export function parseYaml(text: string): YamlSource {
  try {
    return readSource(text);
  } catch (error) {
    // The library recurses, and some kinds of nesting overflow the stack before it can report them.
    if (!(error instanceof RangeError)) throw error;
    return { mistakes: [{ line: 1, cause: TOO_DEEP }], lineOf: () => 1 };
  }
}

function readSource(text: string): YamlSource {
  const lines = new LineCounter();
  const lineAt = (node: unknown): number =>
    lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line || 1;
  const unreadable = (...mistakes: LineMistake[]): YamlSource => ({ mistakes, lineOf: () => 1 });

  // YAML takes these spaces for letters, so a pasted one would change the structure or a name without showing.
  const oddSpace = text.split("\n").findIndex((line) => /^[^#]*[^\S \t]/.test(line)) + 1;
  if (oddSpace)
    return unreadable({ line: oddSpace, cause: "a non-breaking or other special space; use plain spaces" });

  const options = { schema: "failsafe", merge: true, uniqueKeys: false, prettyErrors: false } as const;
  const documents = withoutStacks(() =>
    Array.from(parseAllDocuments(text, { ...options, lineCounter: lines })),
  );
  const errors = documents.flatMap((parsed) => parsed.errors);
  // One tab makes errors of many lines after it, which would hide the cause.
  const tab = errors.find(({ code }) => code === "TAB_AS_INDENT");
  const mistakes = (tab ? [tab] : errors.slice(0, MAX_SYNTAX_ERRORS)).map(({ pos, code, message }) => ({
    line: lines.linePos(pos[0]).line,
    cause: CAUSES[code] ?? `not valid YAML: ${message}`,
  }));
  if (mistakes.length > 0) return unreadable(...mistakes);
  const [document, second] = documents.filter(({ contents }) => !(isScalar(contents) && !contents.value));
  if (!document) return { ...unreadable(), tree: new Map() };
  if (second)
    return unreadable({ line: lineAt(second.contents), cause: "a second document follows ---; use one" });

  const excess = findExcess(document, lineAt);
  if (excess) return unreadable(excess);
  try {
    return {
      tree: document.toJS({ mapAsMap: true, maxAliasCount: MAX_ALIASES * 5 }),
      mistakes: findRepeatedKeys(document, lineAt),
      lineOf: (path) => lineAt(nearestNode(document, path)),
    };
  } catch (error) {
    return unreadable({ line: 1, cause: `the aliases cannot be expanded: ${causeOf(error)}` });
  }
}

/** The parser makes an Error for each stray character, and their stacks would take seconds. */
function withoutStacks<Result>(run: () => Result): Result {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return run();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function findExcess(document: Document, lineAt: (node: unknown) => number): LineMistake | undefined {
  let aliases = 0;
  let found: LineMistake | undefined;
  const causeAt = (node: unknown, ancestors: readonly unknown[]): string | undefined => {
    if (ancestors.filter(isNode).length > MAX_DEPTH) return TOO_DEEP;
    if (!isAlias(node)) return undefined;
    if (++aliases > MAX_ALIASES) return `more than ${MAX_ALIASES} aliases`;
    const target = node.resolve(document);
    if (!target) return `*${node.source} refers to no anchor; put text that starts with * in quotes`;
    return ancestors.includes(target) ? `*${node.source} contains itself` : undefined;
  };
  visit(document, (_, node, ancestors) => {
    const cause = causeAt(node, ancestors);
    if (!cause) return undefined;
    found = { line: lineAt(node), cause };
    return visit.BREAK;
  });
  return found;
}

/** The library's own check does not name the key, and is a line early after a key with no value. */
function findRepeatedKeys(document: Document, lineAt: (node: unknown) => number): LineMistake[] {
  const mistakes: LineMistake[] = [];
  visit(document, {
    Map(_, map) {
      const firstLines = new Map<unknown, number>();
      for (const { key } of map.items) {
        if (!isScalar(key) || typeof key.value !== "string") continue;
        const first = firstLines.get(key.value);
        if (first === undefined) firstLines.set(key.value, lineAt(key));
        else mistakes.push({ line: lineAt(key), cause: `${key.value}: already set on line ${first}` });
      }
    },
  });
  return mistakes;
}

function nearestNode(document: Document, path: KeyPath): unknown {
  let [nearest, node]: unknown[] = [document.contents, document.contents];
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && key.value === step)
      : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : undefined;
    if (!pair && !item) break;
    [nearest, node] = pair ? [pair.key, pair.value] : [item, item];
  }
  return nearest;
}
