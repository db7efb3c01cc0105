import { closeSync, openSync, readSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { createTextFileResource } from "cspell-io";
import { Failure, whyUnreadable } from "../core/failure.js";

/** Reads a file, or a pipe, with every line ending in \n. */
export function readTextFile(file: string, maxBytes: number): string {
  const buffer = Buffer.allocUnsafe(maxBytes + 1);
  let length = 0;
  let descriptor: number | undefined;
  let text: string;
  try {
    descriptor = openSync(file, "r");
    for (let read = -1; read !== 0 && length < buffer.length; length += read) {
      read = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
    // Unlike TextDecoder, this tells UTF-8 from UTF-16 even without a byte-order mark, as YAML requires.
    text = createTextFileResource({
      url: pathToFileURL(file),
      content: buffer.subarray(0, length),
    }).getText();
  } catch (error) {
    throw new Failure(`cannot read ${file}: ${whyUnreadable(error)}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  // The library also unpacks gzip, so the text can be longer than the file.
  if (Math.max(length, text.length) > maxBytes)
    throw new Failure(`${file} is larger than ${maxBytes / 1024} KiB`);
  if (text.includes("\0")) throw new Failure(`${file} is not text; save it as UTF-8`);
  return text.replace(/^\uFEFF+/, "").replaceAll(/\r+\n|\r/g, "\n");
}
