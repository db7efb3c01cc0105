// Runs before anything is installed, so it uses only what comes with Node.
import { spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

export function requireNode() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return;
  console.error(`error: Matchfleet needs Node 20.19 or later, and this is ${process.versions.node}`);
  process.exit(1);
}

/** The npm command that would make node_modules match the lock file, or null if it already does. */
export function installCommand(root) {
  // npm writes this file last, so without it an install never ran or never finished.
  if (!existsSync(join(root, "node_modules", ".package-lock.json"))) return ["ci"];
  const complete = Object.entries(readJson(join(root, "package-lock.json")).packages).every(
    ([folder, { version, optional, devOptional, peer }]) =>
      folder === "" || optional || devOptional || peer || versionIn(join(root, folder)) === version,
  );
  // Unlike "ci", this leaves in place the packages that a running process may be using.
  return complete ? null : ["install", "--no-save"];
}

export function install() {
  const command = installCommand(ROOT);
  if (!command) return;
  console.error("Installing dependencies...");
  const args = [...command, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  const npm = process.env.npm_execpath;
  if (npm?.endsWith("npm-cli.js")) run(process.execPath, [npm, ...args]);
  else run("npm", args);
}

export function build() {
  if (!existsSync(join(ROOT, "node_modules", "typescript"))) {
    console.error('error: TypeScript is not installed. Run "npm ci" first');
    process.exit(1);
  }
  run(process.execPath, [binOf("typescript", "tsc"), "-p", "tsconfig.build.json"]);
  for (const bin of Object.values(readJson(join(ROOT, "package.json")).bin))
    chmodSync(join(ROOT, bin), 0o755);
  copyUncompiled(join("control-plane", "console"));
}

function copyUncompiled(folder) {
  for (const name of readdirSync(join(ROOT, folder))) {
    if (!name.endsWith(".ts")) copyFileSync(join(ROOT, folder, name), join(ROOT, "dist", folder, name));
  }
}

export function binOf(packageName, name) {
  const folder = join(ROOT, "node_modules", packageName);
  return join(folder, readJson(join(folder, "package.json")).bin[name]);
}

function run(command, args) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2] });
  if (status === 0) return;
  console.error(`error: ${[command, ...args].join(" ")} failed${error ? `: ${error.message}` : ""}`);
  process.exit(status ?? 1);
}

function versionIn(folder) {
  const file = join(folder, "package.json");
  return existsSync(file) ? readJson(file).version : undefined;
}

function readJson(file) {
  return JSON.parse(readFileSync(file, "utf8"));
}
