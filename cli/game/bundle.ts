import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type BuildFailure, type Message, type Plugin } from "esbuild";
import { Failure } from "../core/failure.js";
import { PUBLIC_MODULE, publicModuleFile } from "../core/installation.js";
import { commonJsInPlace, FOR_NODE, ownLocation, packagesInPlace, preludeFor } from "./node-plugins.js";

export interface Bundle {
  /** Starts with an empty comment, which `compileGame` fills with its banner. */
  readonly code: string | Failure;
  /** After a failure, the files at fault. */
  readonly sources: string[];
  readonly warnings: string[];
}

/** Bundles a game's own files for Node. Writes nothing: `outfile` only anchors the source map. */
export async function bundleGame(entry: string, outfile: string): Promise<Bundle> {
  try {
    const { outputFiles, metafile, warnings } = await build({
      ...FOR_NODE,
      entryPoints: [entry],
      outfile,
      bundle: true,
      // Drops the "module" condition, whose files are meant for bundlers and may not run in Node.
      conditions: [],
      format: "esm",
      sourcemap: "inline",
      banner: { js: `//\n${preludeFor(entry)}` },
      metafile: true,
      plugins: [thisInstallation("external"), packagesInPlace(), commonJsInPlace(), ownLocation()],
    });
    // esbuild adds an import's attributes to its path, and a plugin's modules are not files.
    const inputs = Object.keys(metafile.inputs).map((input) => resolve(input.replace(/ with \{.*\}$/, "")));
    return {
      code: outputFiles[0]!.text,
      sources: inputs.filter((input) => existsSync(input)),
      warnings: warnings
        .filter(({ id }) => id === "tsconfig.json")
        .map((warning) => `${lineOf(warning)}; the game is compiled without it`),
    };
  } catch (error) {
    const { errors } = error as BuildFailure;
    if (!errors?.length) throw error;
    const sources = errors.flatMap(({ location }) => (location ? resolve(location.file) : []));
    return { code: failureOf(errors), sources, warnings: [] };
  }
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
      bundler.onResolve({ filter: PUBLIC_MODULE }, ({ path, kind }) => {
        const file = publicModuleFile(path);
        if (mode === "bundled") return { path: file };
        return { path: kind.startsWith("require") ? file : pathToFileURL(file).href, external: true };
      });
    },
  };
}

function explain(failure: BuildFailure): never {
  throw failure.errors?.length ? failureOf(failure.errors) : failure;
}

function failureOf(errors: readonly Message[]): Failure {
  return new Failure(errors.map(lineOf).join("\n"));
}

function lineOf({ location, text }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}
