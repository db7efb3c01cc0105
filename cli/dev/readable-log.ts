import { inspect } from "node:util";

const LEVEL_LABELS: Readonly<Record<number, string>> = { 40: "warning: ", 50: "error: ", 60: "fatal: " };
const UNSHOWN_FIELDS = new Set(["time", "pid", "hostname", "name", "level", "msg", "err"]);

interface LogEntry {
  readonly level: number;
  readonly msg?: unknown;
  readonly err?: { readonly stack?: unknown };
}

/** One line for a person. Text that is no log entry, such as a game's console.log, is kept as it is. */
export function readableLine(source: string, line: string, now = new Date()): string {
  const start = `${now.toTimeString().slice(0, 8)} [${source}] `;
  const entry = parseEntry(line);
  if (!entry) return start + line.trimEnd();
  const fields = Object.entries(entry)
    .filter(([key]) => !UNSHOWN_FIELDS.has(key))
    .map(([key, value]) => ` ${key}=${fieldOf(value)}`);
  const error = entry.err === undefined ? "" : `\n  ${textOf(entry.err?.stack ?? entry.err)}`;
  return `${start}${LEVEL_LABELS[entry.level] ?? ""}${textOf(entry.msg ?? "")}${fields.join("")}${error}`;
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}

function fieldOf(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // JSON.parse takes a depth at which JSON.stringify runs out of stack.
    return inspect(value);
  }
}

function parseEntry(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as Partial<LogEntry> & { pid?: unknown };
    return typeof entry.level === "number" && entry.pid !== undefined ? (entry as LogEntry) : undefined;
  } catch {
    return undefined;
  }
}
