import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Launch } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import type { Driver } from "./driver.js";

export const RUNTIMES = [".NET", "Mono"] as const;
export type Runtime = (typeof RUNTIMES)[number];
const FOLDERS = { ".NET": "dotnet", Mono: "mono", ".NET Standard": "netstandard" };
type Target = keyof typeof FOLDERS;

export const pathOf = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const DOTNET_ENV = {
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  DOTNET_NOLOGO: "1",
  DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
  // Nothing may outlive a build.
  MSBUILDDISABLENODEREUSE: "1",
  UseSharedCompilation: "false",
};

export function sourcesIn(folder: string): string[] {
  const names = readdirSync(pathOf(folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".cs")).map((name) => join(pathOf(folder), name));
}

export const SDK_SOURCES = sourcesIn("sdks/csharp/package/Runtime");

/** A failure says what the program wrote, since a compiler writes its errors to standard output. */
export async function run(command: string, args: string[], { cwd, env }: Launch = {}): Promise<string> {
  const options = { cwd, env: { ...process.env, ...DOTNET_ENV, ...env }, maxBuffer: 2 ** 28 };
  const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(`${command} failed:\n${error.stdout}${error.stderr || error.code}`);
  });
  return stdout;
}

function newestIn(folder: string): string {
  const versions = readdirSync(folder).toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return join(folder, versions.at(-1)!);
}

/** The reference assembly of .NET Standard 2.1, which comes with .NET 8's SDK but not with .NET 10's. */
async function netStandardAssembly(): Promise<string> {
  const prefix = pathOf(".tools/netstandard");
  const pack = "lib/dotnet/packs/NETStandard.Library.Ref/2.1.0/ref/netstandard2.1";
  const assembly = process.env.MATCHFLEET_TEST_NETSTANDARD ?? join(prefix, pack, "netstandard.dll");
  const install = "create -qy --override-channels -c conda-forge --no-deps dotnet-sdk=8".split(" ");
  if (!existsSync(assembly)) await run("micromamba", [...install, "-p", prefix]);
  return assembly;
}

async function referencesOf(target: Target, dotnetRoot: string): Promise<string[]> {
  if (target === ".NET Standard") return [await netStandardAssembly()];
  if (target === "Mono") {
    // Mono's own class library, which has .NET Standard 2.1 as Unity's does. That in 4.8-api has no Span.
    const folder = join(dirname(realpathSync(await findProgram("mono"))), "../lib/mono/4.5");
    return ["mscorlib", "System", "System.Core", "System.Net.Http"].map((name) =>
      join(folder, `${name}.dll`),
    );
  }
  const folder = newestIn(join(newestIn(join(dotnetRoot, "packs/Microsoft.NETCore.App.Ref")), "ref"));
  return readdirSync(folder).flatMap((name) => (name.endsWith(".dll") ? [join(folder, name)] : []));
}

/**
 * Compiles as C# 9, with warnings as errors, unless nothing has changed. `files` are sources and libraries. It calls
 * the compiler itself, which takes half the time of `dotnet build`. Gives the assembly's path.
 */
export async function compile(target: Target, name: string, files: string[]): Promise<string> {
  const dotnet = realpathSync(await findProgram("dotnet"));
  const output = pathOf(`test-output/engines/csharp/${FOLDERS[target]}/${name}`);
  const references = [
    ...(await referencesOf(target, dirname(dotnet))),
    ...files.filter((file) => file.endsWith(".dll")),
  ];
  const args = [
    ..."-nologo -nostdlib -langversion:9 -nullable:enable -warnaserror -optimize".split(" "),
    ...(target === ".NET" ? ["-define:NET,NET6_0_OR_GREATER"] : []),
    `-target:${name.endsWith(".dll") ? "library" : "exe"}`,
    `-out:${output}`,
    ...references.map((reference) => `-reference:${reference}`),
    ...files.filter((file) => file.endsWith(".cs")),
  ];
  const hash = files.reduce(
    (all, file) => all.update(readFileSync(file)),
    createHash("sha256").update(args.join()),
  );
  const [stamp, stampFile] = [hash.digest("hex"), `${output}.stamp`];
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return output;
  mkdirSync(dirname(output), { recursive: true });
  const compiler = join(newestIn(join(dirname(dotnet), "sdk")), "Roslyn/bincore/csc.dll");
  await run(dotnet, [compiler, "-noconfig", ...args]);
  const framework = { name: "Microsoft.NETCore.App", version: "8.0.0" };
  const runtimeOptions = { framework, rollForward: "LatestMajor" };
  writeFileSync(output.replace(/\.\w+$/, ".runtimeconfig.json"), JSON.stringify({ runtimeOptions }));
  writeFileSync(stampFile, stamp);
  return output;
}

export async function programOf(runtime: Runtime, assembly: string): Promise<Driver> {
  const command = await findProgram(runtime === "Mono" ? "mono" : "dotnet");
  return {
    name: `C# on ${runtime}`,
    command,
    args: [assembly],
    env: DOTNET_ENV,
    speaksUdp: runtime === ".NET",
  };
}
