import { readFileSync, writeSync } from "node:fs";

/* A file that holds the input at hand, so that it is known even if the decoder never returns. */
const HEAD_BYTES = 16;

export interface JournalEntry {
  /** Inputs so far, with this one. */
  readonly tried: number;
  readonly accepted: number;
  readonly input: Buffer;
}

export function writeJournal(file: number, { tried, accepted, input }: JournalEntry): void {
  const entry = Buffer.allocUnsafe(HEAD_BYTES + input.length);
  entry.writeUInt32LE(input.length, entry.writeUIntLE(accepted, entry.writeUIntLE(tried, 0, 6), 6));
  input.copy(entry, HEAD_BYTES);
  writeSync(file, entry, 0, entry.length, 0);
}

export function readJournal(path: string): JournalEntry {
  const entry = readFileSync(path);
  const input = entry.subarray(HEAD_BYTES, HEAD_BYTES + entry.readUInt32LE(12));
  return { tried: entry.readUIntLE(0, 6), accepted: entry.readUIntLE(6, 6), input };
}
