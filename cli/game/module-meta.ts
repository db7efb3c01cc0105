// Bundles import this as they run.
import { createRequire, isBuiltin } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";

/** What `import.meta` would be in a file that has been bundled, and its `require`. */
export function metaOf(filename: string): ImportMeta & { require: NodeJS.Require } {
  const url = pathToFileURL(filename).href;
  const require = createRequire(filename);
  function resolve(specifier: string): string {
    if (/^\.{0,2}\//.test(specifier) || URL.canParse(specifier)) return new URL(specifier, url).href;
    return isBuiltin(specifier) ? `node:${specifier}` : pathToFileURL(require.resolve(specifier)).href;
  }
  return { url, filename, dirname: dirname(filename), resolve, require };
}
