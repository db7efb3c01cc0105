import { inspect } from "node:util";

const INFO = 30;
const LEVEL_LABELS: Readonly<Record<number, string>> = { 40: "warning: ", 50: "error: ", 60: "fatal: " };
const UNSHOWN_FIELDS = new Set(["time", "pid", "hostname", "name", "level", "msg", "err"]);

interface LogEntry {
  readonly level: number;
  readonly name?: unknown;
  readonly msg?: unknown;
  /** Only a line from a game's `log` has this. */
  readonly tick?: unknown;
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
  const text = `${LEVEL_LABELS[entry.level] ?? ""}${textOf(entry.msg ?? "")}${fields.join("")}`;
  // A game may log a player's text, which must not forge a line or steer the terminal.
  return `${start}${entry.tick === undefined ? text : text.replaceAll(/\p{Cc}/gu, escaped)}${error}`;
}

/** Whether this is a line of the host's own at the level `info`. */
export function isFleetInfo(line: string): boolean {
  const entry = parseEntry(line);
  return entry?.level === INFO && entry.name === "host" && entry.tick === undefined;
}

function escaped(character: string): string {
  return character === "\n" ? "\\n" : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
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
