import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

type Program = "prometheus" | "promtool";

const TOOLS = fileURLToPath(new URL("../../.tools", import.meta.url));
const UNPACKED = join(TOOLS, "prometheus");
const DOWNLOAD_TIMEOUT_MS = 5 * 60_000;

/** The program that its variable names, or the one on PATH, or else Debian's. */
export function findPrometheus(program: Program): string {
  const variable = `MATCHFLEET_TEST_${program.toUpperCase()}`;
  const chosen = process.env[variable];
  if (chosen) return chosen;
  if (!spawnSync(program, ["--version"]).error) return program;
  try {
    if (!existsSync(UNPACKED)) unpackDebianPackage();
  } catch (cause) {
    const remedy = `Put it on PATH, or set ${variable} to its path.`;
    throw new Error(`The tests need ${program}, and apt-get could not download it. ${remedy}`, { cause });
  }
  return join(UNPACKED, program);
}

/** Installing the package would start a server on every interface. conda-forge's has no promtool. */
function unpackDebianPackage(): void {
  mkdirSync(TOOLS, { recursive: true });
  const cwd = mkdtempSync(`${UNPACKED}-`);
  const options = { cwd, stdio: "pipe", timeout: DOWNLOAD_TIMEOUT_MS } as const;
  const download = (): unknown => execFileSync("apt-get", ["-qq", "download", "prometheus"], options);
  try {
    try {
      download();
    } catch {
      const [command, ...args] = process.getuid?.() === 0 ? ["apt-get"] : ["sudo", "-n", "apt-get"];
      execFileSync(command, [...args, "-qq", "update"], options);
      download();
    }
    execFileSync("dpkg-deb", ["--extract", ...readdirSync(cwd), "."], options);
    renameSync(join(cwd, "usr", "bin"), UNPACKED);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
