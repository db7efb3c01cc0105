import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT } from "./project.mjs";

/** Imports one of the project's TypeScript files, which Node 20 cannot run as it is. */
export async function importSource(path) {
  // Inside the package, to find its dependencies; as deep as test/support, which finds .tools from there.
  const outfile = join(ROOT, ".tools", "scripts", `${basename(path, ".ts")}.mjs`);
  const options = { bundle: true, platform: "node", format: "esm", packages: "external" };
  await build({ ...options, entryPoints: [join(ROOT, path)], outfile });
  return import(pathToFileURL(outfile).href);
}
