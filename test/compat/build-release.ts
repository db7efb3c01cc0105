import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import type { Release } from "./installation.js";

/** Builds a release from the history of `repository`, with its own lock file, unless that has been done. */
export function buildRelease(release: Release, repository: string): void {
  const { name, commit, root } = release;
  // Written last, so that an interrupted build is begun again.
  const marker = release.path(".built");
  if (existsSync(marker)) return;

  if (spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: repository }).status !== 0) {
    throw new Error(
      `Release ${name} is built from commit ${commit}, which git cannot find here. ` +
        `In a shallow clone, run "git fetch --unshallow".`,
    );
  }
  console.error(`Building release ${name} in ${root}`);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const archive = execFileSync("git", ["archive", commit], { cwd: repository, maxBuffer: Infinity });
  execFileSync("tar", ["-x"], { cwd: root, input: archive });
  for (const args of [
    ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"],
    ["run", "-s", "build"],
  ]) {
    execFileSync("npm", args, { cwd: root, stdio: ["ignore", 2, 2] });
  }
  writeFileSync(marker, "");
}
