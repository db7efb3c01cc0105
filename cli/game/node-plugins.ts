// What makes a bundled game behave as its separate files would.
import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type BuildOptions, type Metafile, type Plugin } from "esbuild";

export const FOR_NODE = {
  platform: "node",
  target: `node${process.versions.node}`,
  logLevel: "silent",
  write: false,
} as const satisfies BuildOptions;

const quote = (text: string): string => JSON.stringify(text);

/** One line, which defines what the code made by these plugins uses. */
export function preludeFor(entry: string): string {
  const helper = new URL("./module-meta.js", import.meta.url).href;
  return `import { metaOf as __metaOf } from ${quote(helper)}; const { require } = __metaOf(${quote(entry)});`;
}

/** Packages load from where they are installed, so that their native code and data files are found. */
export function packagesInPlace(): Plugin {
  return {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /./, namespace: "package" }, ({ path }) =>
        path.startsWith("file:") ? { path, external: true } : { path, namespace: "exports" },
      );
      bundler.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData || isBuiltin(path) || kind === "entry-point") return null;
        const { path: file } = await bundler.resolve(path, { kind, resolveDir, pluginData: true });
        if (!file.includes(`${sep}node_modules${sep}`) || !/\.[cm]?js$/.test(file)) return null;
        if (kind.startsWith("require")) return { path: file, external: true };
        if (kind === "import-statement" && (await isCommonJs(file)))
          return { path: file, namespace: "package" };
        return { path: pathToFileURL(file).href, external: true };
      });
      // Node offers only the names that it can see in a CommonJS file's text, and a UMD file shows none.
      bundler.onLoad({ filter: /./, namespace: "package" }, ({ path }) => ({
        contents: `export { default } from ${quote(pathToFileURL(path).href)}; export * from ${quote(path)};`,
      }));
      bundler.onLoad({ filter: /./, namespace: "exports" }, ({ path }) => ({ contents: requireOf(path) }));
    },
  };
}

/** Leaves the game's own CommonJS files and addons to Node, which gives each its `require` and its folder. */
export function commonJsInPlace(): Plugin {
  return {
    name: "commonjs",
    setup(bundler) {
      bundler.onLoad({ filter: /\.(?:c?js|node)$/, namespace: "file" }, async ({ path }) => {
        const isForNode = path.endsWith(".node") || ((await isCommonJs(path)) && !(await needsBundle(path)));
        return isForNode ? { contents: requireOf(path), loader: "js" } : null;
      });
    },
  };
}

/** Keeps `import.meta` and `__dirname` pointing at the source, so that a game finds the files beside it. */
export function ownLocation(): Plugin {
  return {
    name: "location",
    setup(bundler) {
      bundler.onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: "file" }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        if (!/\bimport\.meta\b|\b__(?:dir|file)name\b|\brequire\.resolve\b/.test(source)) return null;
        // Unlike `transform`, `build` reads the file's tsconfig.json.
        const located = await build({
          ...FOR_NODE,
          entryPoints: [path],
          outfile: `${path}.js`,
          sourcemap: "inline",
          banner: { js: `var __meta = __metaOf(${quote(path)});` },
          define: {
            "import.meta": "__meta",
            "import.meta.url": quote(pathToFileURL(path).href),
            "require.resolve": "__meta.require.resolve",
            __filename: quote(path),
            __dirname: quote(dirname(path)),
          },
        }).catch(() => undefined);
        // The main build will report the mistake, with its place.
        if (!located) return null;
        // As TypeScript, the file may still re-export a type.
        return { contents: located.outputFiles[0]!.text, loader: /tsx?$/.test(path) ? "ts" : "js" };
      });
    },
  };
}

function requireOf(file: string): string {
  return `module.exports = __metaOf(${quote(file)}).require(${quote(file)});`;
}

async function isCommonJs(file: string): Promise<boolean> {
  return file.endsWith(".cjs") || (await inputsOf(file, {}))[0]?.[1].format === "cjs";
}

/** Whether a CommonJS file leads to TypeScript or an ES module, of which the bundle has the only copy. */
async function needsBundle(file: string): Promise<boolean> {
  const inputs = await inputsOf(file, { bundle: true, packages: "external" });
  return inputs.some(([path, { format }]) => format === "esm" || /\.[cm]?tsx?$/.test(path));
}

/** None if the file does not compile: whatever loads it next will say why. */
function inputsOf(file: string, options: BuildOptions): Promise<[string, Metafile["inputs"][string]][]> {
  return build({ ...options, ...FOR_NODE, entryPoints: [file], format: "esm", metafile: true }).then(
    ({ metafile }) => Object.entries(metafile.inputs),
    () => [],
  );
}
