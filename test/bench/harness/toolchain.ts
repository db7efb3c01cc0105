import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const PEER_NEEDS_NODE = 22;
/** The image's version. */
const NODE_PACKAGE = "nodejs=24";
export const PEER_PACKAGES = {
  "@colyseus/core": "0.18.17",
  "@colyseus/redis-driver": "0.18.3",
  "@colyseus/redis-presence": "0.18.5",
  "@colyseus/schema": "5.0.34",
  "@colyseus/sdk": "0.18.4",
  "@colyseus/ws-transport": "0.18.4",
  express: "5.3.0",
};

const SOURCES = fileURLToPath(new URL("../programs", import.meta.url));
const TOOLS = fileURLToPath(new URL("../../../.tools/bench", import.meta.url));
const PEER = join(TOOLS, "peer");

/** Where a bundle lies decides whose packages it finds. */
const PROGRAMS = {
  "probe.ts": TOOLS,
  "game.ts": TOOLS,
  "idle-hosts.ts": TOOLS,
  "matchfleet-crowd.ts": TOOLS,
  "thin-crowd.ts": TOOLS,
  "floor-server.ts": TOOLS,
  "floor-crowd.ts": TOOLS,
  "colyseus-server.mjs": PEER,
  "colyseus-crowd.mjs": PEER,
};
export type Program = keyof typeof PROGRAMS;

export function bundleOf(program: Program): string {
  return join(PROGRAMS[program], program.replace(/\.ts$/, ".mjs"));
}

/** Bundled, so that no measured process carries a TypeScript loader. `matchfleet/*` then means dist/. */
export async function bundlePrograms(): Promise<void> {
  const bundle = (program: Program): Promise<unknown> =>
    build({
      entryPoints: [join(SOURCES, program)],
      outfile: bundleOf(program),
      bundle: true,
      packages: "external",
      platform: "node",
      format: "esm",
      tsconfigRaw: {},
    });
  await Promise.all((Object.keys(PROGRAMS) as Program[]).map(bundle));
}

export function installPeer(): void {
  const manifest = JSON.stringify({ private: true, dependencies: PEER_PACKAGES });
  const receipt = join(PEER, "installed.json");
  if (existsSync(receipt) && readFileSync(receipt, "utf8") === manifest) return;
  console.error("Installing Colyseus");
  mkdirSync(PEER, { recursive: true });
  rmSync(receipt, { force: true });
  writeFileSync(join(PEER, "package.json"), manifest);
  const flags = ["--prefix", PEER, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  if (!succeeds("npm", ["install", ...flags])) throw new Error("npm could not install Colyseus.");
  writeFileSync(receipt, manifest);
}

/** This Node if the peer runs on it, or else one from conda-forge. Every side runs on the same one. */
export function findNode(): string {
  if (parseInt(process.versions.node) >= PEER_NEEDS_NODE) return process.execPath;
  const prefix = join(TOOLS, "node");
  const node = join(prefix, "bin", "node");
  if (existsSync(node)) return node;
  console.error(`Installing ${NODE_PACKAGE} with micromamba`);
  const channel = ["--override-channels", "-c", "conda-forge"];
  if (succeeds("micromamba", ["create", "-qy", "-p", prefix, ...channel, NODE_PACKAGE])) return node;
  throw new Error(`Colyseus needs Node ${PEER_NEEDS_NODE} or later. Run on that, or put micromamba on PATH.`);
}

function succeeds(command: string, args: readonly string[]): boolean {
  return spawnSync(command, args, { stdio: ["ignore", 2, 2] }).status === 0;
}
