import { inspect } from "node:util";

const LEVEL_LABELS: Readonly<Record<number, string>> = { 40: "warning: ", 50: "error: ", 60: "fatal: " };
const UNSHOWN_FIELDS = new Set(["time", "pid", "hostname", "name", "level", "msg", "err"]);

interface LogEntry {
  readonly level: number;
  readonly msg?: string;
  readonly err?: { readonly stack?: string };
}

/** One line for a person. Text that is no log entry, such as a game's console.log, is kept as it is. */
export function readableLine(source: string, line: string, now = new Date()): string {
  const start = `${now.toTimeString().slice(0, 8)} [${source}] `;
  const entry = parseEntry(line);
  if (!entry) return start + line.trimEnd();
  const fields = Object.entries(entry)
    .filter(([key]) => !UNSHOWN_FIELDS.has(key))
    .map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  const error = entry.err === undefined ? "" : `\n  ${entry.err?.stack ?? inspect(entry.err)}`;
  return `${start}${LEVEL_LABELS[entry.level] ?? ""}${entry.msg ?? ""}${fields.join("")}${error}`;
}

function parseEntry(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as Partial<LogEntry> & { pid?: unknown };
    return typeof entry.level === "number" && entry.pid !== undefined ? (entry as LogEntry) : undefined;
  } catch {
    return undefined;
  }
}
