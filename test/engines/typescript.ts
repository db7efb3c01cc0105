import { fileURLToPath } from "node:url";
import { build, type BuildOptions } from "esbuild";
import type { Driver } from "./driver.js";

const pathOf = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

async function bundle(name: string, options: BuildOptions): Promise<string> {
  const outfile = pathOf(`../../test-output/engines/typescript/${name}.js`);
  await build({ entryPoints: [pathOf(`typescript-driver/${name}.ts`)], outfile, bundle: true, ...options });
  return outfile;
}

/** A script for a browser, which takes orders through two global functions. Gives its path. */
export const buildPageScript = (): Promise<string> => bundle("page", { platform: "browser" });

export async function buildDrivers(): Promise<Driver[]> {
  const forNode: BuildOptions = { platform: "node", format: "esm", packages: "external" };
  // The editor compiles every module that is imported, and lowers the syntax. Patterns are left to fail as they run.
  const forCocos: BuildOptions = {
    platform: "neutral",
    format: "iife",
    target: "es2019",
    treeShaking: false,
    supported: { "regexp-unicode-property-escapes": false },
  };
  const [inNode, bareRuntime, inCocos] = await Promise.all([
    bundle("node", forNode),
    bundle("bare-runtime", forNode),
    bundle("cocos", forCocos),
  ]);
  return [
    { name: "TypeScript", command: process.execPath, args: [inNode], speaksUdp: true },
    {
      name: "TypeScript for Cocos",
      command: process.execPath,
      args: [bareRuntime, inCocos],
      speaksUdp: false,
    },
  ];
}
