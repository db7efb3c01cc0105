import { closeSync, openSync, readSync } from "node:fs";
import { Failure, whyUnreadable } from "../core/failure.js";

/** Reads a file, or a pipe, as UTF-8 or UTF-16, with every line ending in \n. */
export function readTextFile(file: string, maxBytes: number): string {
  const buffer = Buffer.allocUnsafe(maxBytes + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "r");
    for (let read = -1; read !== 0 && length < buffer.length; length += read) {
      read = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (error) {
    throw new Failure(`cannot read ${file}: ${whyUnreadable(error)}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (length > maxBytes) throw new Failure(`${file} is larger than ${maxBytes / 1024} KiB`);

  const bytes = buffer.subarray(0, length);
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  if (text.includes("\0")) throw new Failure(`${file} is not text; save it as UTF-8`);
  return text.replace(/^\uFEFF+/, "").replaceAll(/\r+\n|\r/g, "\n");
}

function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  return (first === 0xfe && second === 0xff) || first === 0 ? "utf-16be" : "utf-8";
}
