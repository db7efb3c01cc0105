import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"']+)["']/g;

/** Depends on what the files hold, not on where they are. */
export function hashFiles(files: readonly string[]): string {
  return hashOf(
    files
      .map((file) => hashOf(readFileSync(file)))
      .sort()
      .join(),
  );
}

export function hashOf(data: Uint8Array | string): string {
  return createHash("sha256").update(data).digest("hex").slice(0, 8);
}

/** A JavaScript file and those that it imports by relative path. A rough match is enough for a hash. */
export function localModules(entry: string): string[] {
  const files = new Set([entry]);
  for (const file of files) {
    for (const [, specifier = ""] of readFileSync(file, "utf8").matchAll(RELATIVE_IMPORT)) {
      const imported = resolve(dirname(file), specifier);
      if (statSync(imported, { throwIfNoEntry: false })?.isFile()) files.add(imported);
    }
  }
  return [...files];
}
