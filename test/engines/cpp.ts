import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { findProgram } from "../support/programs.js";
import type { Driver } from "./driver.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SDK = join(ROOT, "sdks/cpp");
export const OUTPUT = join(ROOT, "test-output/engines/cpp");

/** Gives the standard output. A failure's message has both outputs, since build tools use either. */
export async function run(
  command: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<string> {
  try {
    return (await promisify(execFile)(command, args, { maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`, { cause: error });
  }
}

/** Where a library is installed: the folder that has its `include`. */
export async function prefixOf(library: "libcurl" | "nlohmann-json"): Promise<string> {
  return join(await findProgram(library), "../../..");
}

/** Builds these targets of sdks/cpp/test, and gives their folder. An optimized build has the sanitizers too. */
export async function build(
  kind: "plain" | "sanitized" | "optimized",
  ...targets: string[]
): Promise<string> {
  const [cmake, folder] = [await findProgram("cmake"), join(OUTPUT, kind)];
  const settings = {
    CMAKE_CXX_COMPILER: await findProgram(kind === "plain" ? "g++" : "clang++"),
    CURL_ROOT: await prefixOf("libcurl"),
    nlohmann_json_ROOT: await prefixOf("nlohmann-json"),
    MATCHFLEET_SANITIZE: kind !== "plain",
    CMAKE_CXX_FLAGS: kind === "optimized" ? "-O1" : "",
  };
  const flags = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
  mkdirSync(OUTPUT, { recursive: true });
  // Test files that run at once share a folder.
  const inTurn = [`${folder}.lock`, cmake];
  await run("flock", [...inTurn, "-S", join(SDK, "test"), "-B", folder, "--no-warn-unused-cli", ...flags]);
  await run("flock", [...inTurn, "--build", folder, "--target", ...targets]);
  return folder;
}

/** Builds one program of sdks/cpp/test on these generated headers, and gives its path. */
export async function buildProgram(name: string, headers: Record<string, string>): Promise<string> {
  const folder = join(OUTPUT, "plain");
  mkdirSync(folder, { recursive: true });
  for (const [file, text] of Object.entries(headers)) {
    const path = join(folder, file);
    if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
  }
  return join(await build("plain", name), name);
}

export async function buildDrivers(): Promise<Driver[]> {
  const folder = await build(process.env.MATCHFLEET_TEST_SANITIZE ? "sanitized" : "plain", "driver");
  return [{ name: "C++", command: join(folder, "driver"), args: [], speaksUdp: false }];
}
