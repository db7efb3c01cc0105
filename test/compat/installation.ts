import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { RELEASED_COMMITS } from "./releases.js";

interface Manifest {
  readonly bin: Record<string, string>;
  readonly exports: Record<string, string | { readonly types: string; readonly default: string }>;
}

/** A built copy of Matchfleet, reached as a user reaches it: through what its package.json names. */
export class Installation {
  constructor(
    readonly name: string,
    readonly root: string,
  ) {}

  get manifest(): Manifest {
    return this.json("package.json");
  }

  /** By specifier, such as `matchfleet/client`. */
  get entryPoints(): Map<string, { types: string; code: string }> {
    return new Map(
      Object.entries(this.manifest.exports).flatMap(([subpath, files]) =>
        typeof files === "string"
          ? []
          : [
              [
                `matchfleet${subpath.slice(1)}`,
                { types: this.path(files.types), code: this.path(files.default) },
              ],
            ],
      ),
    );
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  json<Content>(file: string): Content {
    return JSON.parse(readFileSync(this.path(file), "utf8"));
  }

  bin(name: string): string {
    const file = this.manifest.bin[name];
    if (!file) throw new Error(`${this.name} has no command called ${name}.`);
    return this.path(file);
  }

  import<Module>(specifier: string): Promise<Module> {
    return import(this.urlOf(specifier));
  }

  /** Bundles a program so that its imports of Matchfleet are this copy's. */
  private async bundle(entry: string): Promise<string> {
    const { outputFiles } = await build({
      entryPoints: [entry],
      bundle: true,
      write: false,
      format: "esm",
      platform: "node",
      plugins: [
        {
          name: "matchfleet",
          setup: (bundler) =>
            bundler.onResolve({ filter: /^matchfleet\// }, ({ path }) => ({
              path: this.urlOf(path),
              external: true,
            })),
        },
      ],
    });
    return outputFiles[0]!.text;
  }

  /** The game as a client built with this copy has it. */
  async game<Game>(entry: string): Promise<Game> {
    const code = Buffer.from(await this.bundle(entry)).toString("base64");
    return (await import(`data:text/javascript;base64,${code}`)).default;
  }

  private urlOf(specifier: string): string {
    const entryPoint = this.entryPoints.get(specifier);
    if (!entryPoint) throw new Error(`${this.name} does not export ${specifier}.`);
    return pathToFileURL(entryPoint.code).href;
  }
}

/** A release never changes, so tests may also look inside it. They search, as releases differ in layout. */
export class Release extends Installation {
  constructor(
    version: string,
    readonly commit: string,
  ) {
    super(version, present.path(".tools", "releases", commit));
  }

  /** The first group of each match in the compiled code. */
  search(pattern: RegExp): { file: string; found: string }[] {
    return readdirSync(this.path("dist"), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".js"))
      .map((file) => this.path("dist", file))
      .flatMap((file) =>
        Array.from(readFileSync(file, "utf8").matchAll(pattern), ([, found = ""]) => ({ file, found })),
      );
  }

  async privateFunction<Signature>(name: string): Promise<Signature> {
    const [match, ...others] = this.search(new RegExp(`^export function (${name})\\(`, "gm"));
    if (!match || others.length > 0) throw new Error(`${this.name} must have one function called ${name}.`);
    return (await import(pathToFileURL(match.file).href))[name];
  }
}

export const present = new Installation("present", fileURLToPath(new URL("../..", import.meta.url)));
export const releases = Object.entries(RELEASED_COMMITS).map(
  ([version, commit]) => new Release(version, commit),
);
