import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT } from "./project.mjs";

// Node 20 cannot run TypeScript, and the bundle must sit inside the package to find its dependencies.
process.chdir(ROOT);
const outfile = join(ROOT, ".tools", "reference.mjs");
const options = { bundle: true, platform: "node", format: "esm", packages: "external" };
await build({ ...options, entryPoints: ["scripts/reference.ts"], outfile });
const { writePages } = await import(pathToFileURL(outfile).href);
await writePages();
