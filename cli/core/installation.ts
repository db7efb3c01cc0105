import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

/** Matches the package's public entry points. */
export const PUBLIC_MODULE = /^matchfleet\/(?:game|client|udp|cocos|server|testing)$/;

/** The file behind a public entry point in the copy of Matchfleet that is running. */
export function publicModuleFile(specifier: string): string {
  return require.resolve(specifier);
}

export function installedPath(...segments: string[]): string {
  return join(dirname(require.resolve("matchfleet/package.json")), ...segments);
}

export function installedVersion(): string {
  return (require("matchfleet/package.json") as { version: string }).version;
}
