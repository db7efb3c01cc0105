import { once } from "node:events";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { Failure } from "../core/failure.js";
import { buildFilesOf, versionOf } from "./build-files.js";

const BANNER = "// A game, bundled by Matchfleet.";

export interface CompiledGame {
  /** A module that exports the game, and whose imports of Matchfleet are already resolved. */
  readonly code: string | Failure;
  /** False for JavaScript that Node can import as it is, which `code` then does. */
  readonly isBundled: boolean;
  readonly version: string;
  /** Its code and data. After a failure, they include the files at fault. */
  readonly files: readonly string[];
  readonly warnings: readonly string[];
}

/**
 * The one way in which `dev`, `host`, `load` and the image prepare a game. Writes nothing: `outfile` is where
 * the caller will put the code. The files in `outputs` are written by the game, and are left out of the build.
 */
export async function compileGame(
  entry: string,
  outfile: string,
  outputs: ReadonlySet<string> = new Set(),
): Promise<CompiledGame> {
  const isBundled = !(entry.endsWith("js") && (await linksInNode(entry)));
  const bundle = isBundled ? await (await import("./bundle.js")).bundleGame(entry, outfile) : undefined;
  const files = buildFilesOf(entry, bundle?.sources ?? []).filter((file) => !outputs.has(file));
  const version = await versionOf(entry, files);
  const body = bundle?.code ?? importerOf(entry, files);
  // The banner shares the first line, so that the source map stays true.
  const code = body instanceof Failure ? body : `${BANNER} Build ${version} ${body}`;
  return { code, isBundled, version, files, warnings: bundle?.warnings ?? [] };
}

/** Undefined unless `file` holds the code that `compileGame` gave. */
export function compiledVersionOf(file: string): string | undefined {
  const code = readFileSync(file, "utf8");
  return code.startsWith(BANNER) ? /^ Build (\w+)/.exec(code.slice(BANNER.length))?.[1] : undefined;
}

async function linksInNode(entry: string): Promise<boolean> {
  const thread = new Worker(new URL("./link-check.js", import.meta.url), {
    workerData: pathToFileURL(entry).href,
    // Node's own warnings come again when the game is loaded.
    stderr: true,
  });
  const [links] = (await once(thread, "message")) as [boolean];
  await thread.terminate();
  return links;
}

function importerOf(entry: string, files: readonly string[]): string {
  const modules = files.filter((file) => /\.m?js$/.test(file));
  const data = Object.fromEntries(
    modules.map((file) => [pathToFileURL(file).href, readFileSync(file, "utf8")]),
  );
  return `
import { register } from "node:module";
register(${JSON.stringify(new URL("./module-hooks.js", import.meta.url))}, ${JSON.stringify({ data })});
export default (await import(${JSON.stringify(pathToFileURL(entry))})).default;
`;
}
