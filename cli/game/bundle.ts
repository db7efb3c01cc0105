import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { build, stop, transform } from "esbuild";
import type { BuildFailure, BuildOptions, BuildResult, Message, Plugin } from "esbuild";
import { Failure } from "../failure.js";
import { PUBLIC_MODULE, publicModuleFile } from "../installation.js";
import { BUNDLE_BANNER } from "./load-game.js";

/** Bundles a game's own files for Node, and returns their paths. */
export async function bundleGame(entry: string, outfile: string): Promise<string[]> {
  try {
    return sourcesOf(await build(gameOptions(entry, outfile)).catch(explain));
  } finally {
    // esbuild's helper process would otherwise stay for the life of the host.
    await stop();
  }
}

/** Writes nothing: `outfile` only anchors the source map. After a failure, `sources` are the files at fault. */
export async function tryBundleGame(
  entry: string,
  outfile: string,
): Promise<{ code: Uint8Array | Failure; sources: string[] }> {
  try {
    const result = await build({ ...gameOptions(entry, outfile), write: false });
    return { code: result.outputFiles[0]!.contents, sources: sourcesOf(result) };
  } catch (error) {
    const { errors } = error as BuildFailure;
    if (!errors?.length) throw error;
    return {
      code: failureOf(errors),
      sources: errors.flatMap(({ location }) => (location ? resolve(location.file) : [])),
    };
  }
}

function gameOptions(entry: string, outfile: string): BuildOptions {
  return {
    entryPoints: [entry],
    outfile,
    bundle: true,
    platform: "node",
    // Drops the "module" condition, whose files are meant for bundlers and may not run in Node.
    conditions: [],
    format: "esm",
    target: `node${process.versions.node}`,
    sourcemap: "inline",
    banner: { js: BUNDLE_BANNER },
    metafile: true,
    logLevel: "silent",
    plugins: [thisInstallation("external"), packagesInPlace(), ownLocation()],
  };
}

function sourcesOf({ metafile }: BuildResult): string[] {
  return Object.keys(metafile?.inputs ?? {}).map((input) => resolve(input));
}

export async function bundlePage(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2022",
    sourcemap: "inline",
    logLevel: "silent",
    plugins: [thisInstallation("bundled")],
  }).catch(explain);
  return outputFiles[0]?.text ?? "";
}

function thisInstallation(mode: "external" | "bundled"): Plugin {
  return {
    name: "matchfleet",
    setup(bundler) {
      bundler.onResolve({ filter: PUBLIC_MODULE }, ({ path }) => {
        const file = publicModuleFile(path);
        return mode === "bundled" ? { path: file } : { path: pathToFileURL(file).href, external: true };
      });
    },
  };
}

/** Packages load from where they are installed, so that their native code and data files are found. */
function packagesInPlace(): Plugin {
  return {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData || isBuiltin(path) || (kind !== "import-statement" && kind !== "dynamic-import"))
          return null;
        const found = await bundler.resolve(path, { kind, resolveDir, pluginData: true });
        const installed = found.path.includes(`${sep}node_modules${sep}`) && /\.[cm]?js$/.test(found.path);
        return installed ? { path: pathToFileURL(found.path).href, external: true } : null;
      });
    },
  };
}

/** Keeps `import.meta` pointing at the source, so that a game finds the files beside it. */
function ownLocation(): Plugin {
  return {
    name: "location",
    setup(bundler) {
      bundler.onLoad({ filter: /\.m?[jt]s$/ }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        if (!source.includes("import.meta")) return null;
        const define = {
          "import.meta.url": JSON.stringify(pathToFileURL(path).href),
          "import.meta.filename": JSON.stringify(path),
          "import.meta.dirname": JSON.stringify(dirname(path)),
        };
        const loader = path.endsWith("ts") ? "ts" : "js";
        return {
          contents: (await transform(source, { loader, define, sourcefile: path, sourcemap: "inline" })).code,
        };
      });
    },
  };
}

function explain(failure: BuildFailure): never {
  throw failure.errors?.length ? failureOf(failure.errors) : failure;
}

function failureOf(errors: readonly Message[]): Failure {
  const lines = errors.map(({ location, text }) =>
    location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text,
  );
  return new Failure(lines.join("\n"));
}
