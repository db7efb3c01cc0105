import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { unpack } from "msgpackr";
import type { Sandbox } from "./sandbox.js";

const RECORD_KEY = /^[^:]+:r:(?<kind>[^:]+):(?<id>.*)$/s;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b" };
/** A record is "1", a UUID, eight digits that give the length of its index entries, those, and its pair. */
const [LENGTH_AT, ENTRIES_AT] = [37, 45];

export interface WrittenRecord {
  readonly kind: string;
  readonly id: string;
  readonly bytes: Buffer;
}

export function decodeRecord({ bytes }: WrittenRecord): {
  indexes: string[];
  format: number;
  value: unknown;
} {
  const pairAt = ENTRIES_AT + Number(bytes.toString("latin1", LENGTH_AT, ENTRIES_AT));
  const entries: [index: string, member: string][] = JSON.parse(
    bytes.toString("utf8", ENTRIES_AT, pairAt) || "[]",
  );
  const [format, value] = unpack(bytes.subarray(pairAt));
  return { indexes: entries.map(([index]) => index), format, value };
}

/** Every record that is written to a Redis, however short its life, from Redis's own MONITOR. */
export class RedisLog {
  readonly writes: WrittenRecord[] = [];
  /** The writes that were then read. */
  readonly reads: WrittenRecord[] = [];
  private readonly latest = new Map<string, WrittenRecord>();

  /** On a bare socket, because client libraries read this stream as text. */
  static async start(sandbox: Sandbox, port: number): Promise<RedisLog> {
    const log = new RedisLog();
    const socket = connect(port, "127.0.0.1");
    sandbox.onClose(() => socket.destroy());
    const lines = createInterface(socket).on("line", (line) => log.note(argumentsIn(line)));
    socket.write("MONITOR\r\n");
    await once(lines, "line");
    return log;
  }

  private note([name, ...args]: Buffer[]): void {
    const command = String(name).toUpperCase();
    if (command === "SET") {
      const key = String(args[0]);
      const { kind, id = "" } = RECORD_KEY.exec(key)?.groups ?? {};
      if (kind === undefined) return;
      const record = { kind, id, bytes: args[1]! };
      this.writes.push(record);
      this.latest.set(key, record);
    } else if (command === "GET" || command === "MGET") {
      this.reads.push(...args.flatMap((key) => this.latest.get(String(key)) ?? []));
    } else if (command === "DEL") {
      for (const key of args) this.latest.delete(String(key));
    }
  }
}

function argumentsIn(line: string): Buffer[] {
  const unescape = (_: string, hex: string | undefined, letter: string): string =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : (ESCAPES[letter] ?? letter);
  return Array.from(line.matchAll(/"((?:[^"\\]|\\.)*)"/g), ([, quoted = ""]) =>
    Buffer.from(quoted.replace(/\\(?:x(..)|(.))/g, unescape), "latin1"),
  );
}
