import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

interface Program {
  /** What it may be called on PATH, or where it may be installed. */
  readonly names: readonly string[];
  /** Several are separated by spaces. */
  readonly packages: Partial<Record<PackageManager, string>>;
  /** Where conda-forge puts it within its prefix, if not in bin/ under its own name. */
  readonly inPrefix?: string;
  /** A library is found by one of its headers, which nobody runs. */
  readonly isLibrary?: true;
}

/** What `npm run test:engines` installs. */
const TOOLCHAINS = {
  dotnet: {
    names: ["dotnet"],
    packages: { micromamba: "dotnet-sdk=10", brew: "dotnet", dnf: "dotnet-sdk-10.0" },
    inPrefix: "lib/dotnet/dotnet",
  },
  // The runtime's own package lacks the reference assemblies, which are in lib/mono/4.8-api of the same prefix.
  mono: { names: ["mono"], packages: { "apt-get": "mono-devel", brew: "mono", dnf: "mono-devel" } },
  cmake: { names: ["cmake"], packages: { "apt-get": "cmake make", brew: "cmake", dnf: "cmake make" } },
  "g++": { names: ["g++"], packages: { "apt-get": "g++", dnf: "gcc-c++" } },
  // With libFuzzer and the sanitizers.
  "clang++": {
    names: ["clang++"],
    packages: { "apt-get": "clang libclang-rt-dev", dnf: "clang compiler-rt" },
  },
  "clang-tidy": { names: ["clang-tidy"], packages: { "apt-get": "clang-tidy", dnf: "clang-tools-extra" } },
  "clang-format": {
    names: ["clang-format"],
    packages: { "apt-get": "clang-format", brew: "clang-format", dnf: "clang-tools-extra" },
  },
  "nlohmann-json": {
    names: ["/usr", "/usr/local", "/opt/homebrew"].map((prefix) => `${prefix}/include/nlohmann/json.hpp`),
    packages: { "apt-get": "nlohmann-json3-dev", brew: "nlohmann-json", dnf: "json-devel" },
    isLibrary: true,
  },
  // Debian 12's has no WebSocket.
  libcurl: {
    names: ["/opt/homebrew/opt/curl/include/curl/curl.h"],
    packages: { micromamba: "libcurl>=8.14", brew: "curl" },
    inPrefix: "include/curl/curl.h",
    isLibrary: true,
  },
} satisfies Record<string, Program>;

const PROGRAMS = {
  ...TOOLCHAINS,
  "redis-server": {
    names: ["redis-server", "valkey-server"],
    packages: { "apt-get": "redis-server", micromamba: "redis-server", brew: "redis", dnf: "redis" },
  },
  postgres: {
    // Debian and Homebrew keep it off PATH.
    names: [
      "postgres",
      ...[18, 17, 16, 15, 14].flatMap((major) => [
        `/usr/lib/postgresql/${major}/bin/postgres`,
        `/opt/homebrew/opt/postgresql@${major}/bin/postgres`,
      ]),
    ],
    packages: {
      "apt-get": "postgresql",
      micromamba: "postgresql",
      brew: "postgresql@17",
      dnf: "postgresql-server",
    },
  },
  chromium: {
    names: [
      // The shell opens a page in half of the CPU time that the whole browser takes.
      "chromium-headless-shell",
      "chromium",
      "chromium-browser",
      "google-chrome",
      "google-chrome-stable",
      "chrome",
      "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
      "/Applications/Chromium.app/Contents/MacOS/Chromium",
    ],
    packages: { "apt-get": "chromium-headless-shell", brew: "google-chrome", dnf: "chromium" },
  },
  helm: { names: ["helm"], packages: { micromamba: "kubernetes-helm", brew: "helm", dnf: "helm" } },
  kubectl: { names: ["kubectl"], packages: { micromamba: "kubernetes-client=1.34", brew: "kubernetes-cli" } },
  etcd: { names: ["etcd"], packages: { micromamba: "etcd", brew: "etcd", dnf: "etcd" } },
  "kube-apiserver": { names: ["kube-apiserver"], packages: { micromamba: "kubernetes-server=1.34" } },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

/** What a whole run installs before its first test. */
export const REQUIRED_PROGRAMS: readonly ProgramName[] = [
  "kubectl",
  "redis-server",
  "postgres",
  "chromium",
  "helm",
  "etcd",
  "kube-apiserver",
];

export const ENGINE_TOOLCHAINS = Object.keys(TOOLCHAINS) as readonly ProgramName[];

const PACKAGE_MANAGERS = ["apt-get", "micromamba", "brew", "dnf"] as const;
type PackageManager = (typeof PACKAGE_MANAGERS)[number];

export interface Machine {
  readonly env: NodeJS.ProcessEnv;
  readonly toolsFolder: string;
  readonly isRoot: boolean;
}

const INSTALL_TIMEOUT_MS = 15 * 60_000;

function thisMachine(): Machine {
  const toolsFolder = fileURLToPath(new URL("../../.tools", import.meta.url));
  return { env: process.env, toolsFolder, isRoot: process.getuid?.() === 0 };
}

/** The program's path. Tests run in parallel, so from a test this finds but never installs. */
export async function findProgram(name: ProgramName, machine: Machine = thisMachine()): Promise<string> {
  const found = locate(name, machine);
  if (found) return found;
  const remedy = `Put it on PATH, or set ${variableFor(name)} to its path.`;
  if (machine.env.VITEST_WORKER_ID !== undefined) {
    throw new Error(
      `This test needs ${name}. ${remedy} "${name in TOOLCHAINS ? "npm run test:engines" : "npm test"}" installs it.`,
    );
  }

  const { packages }: Program = PROGRAMS[name];
  const tried: string[] = [];
  for (const manager of PACKAGE_MANAGERS) {
    const packageNames = packages[manager]?.split(" ");
    if (!packageNames || !onPath(manager, machine)) continue;
    console.error(`Installing ${name} with ${manager}`);
    tried.push(manager);
    const { env } = machine;
    for (const [command = "", ...args] of installCommands(manager, packageNames, name, machine)) {
      spawnSync(command, args, { env, stdio: ["ignore", 2, 2], timeout: INSTALL_TIMEOUT_MS });
    }
    const installed = locate(name, machine);
    if (installed) return installed;
  }
  const cause =
    tried.length > 0
      ? `${tried.join(" and ")} could not install it`
      : `there is no ${Object.keys(packages).join(" or ")} to install it with`;
  throw new Error(`The tests need ${name}, and ${cause}. ${remedy}`);
}

function installCommands(
  manager: PackageManager,
  packageNames: readonly string[],
  name: string,
  machine: Machine,
): string[][] {
  const asRoot = machine.isRoot ? [] : ["sudo", "-n"];
  switch (manager) {
    case "apt-get": {
      const apt = [...asRoot, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
      return [
        [...apt, "update"],
        [...apt, "install", "-y", "--no-install-recommends", ...packageNames],
      ];
    }
    case "micromamba": {
      const channel = ["--override-channels", "-c", "conda-forge"];
      return [
        ["micromamba", "create", "-qy", "-p", join(machine.toolsFolder, name), ...channel, ...packageNames],
      ];
    }
    case "brew":
      return [["brew", "install", ...packageNames]];
    case "dnf":
      return [[...asRoot, "dnf", "install", "-qy", ...packageNames]];
  }
}

function locate(name: ProgramName, machine: Machine): string | undefined {
  const { names, inPrefix = `bin/${name}`, isLibrary }: Program = PROGRAMS[name];
  const chosen = machine.env[variableFor(name)];
  const candidates = [...names, join(machine.toolsFolder, name, inPrefix)];
  if (isLibrary) return chosen || candidates.find((header) => existsSync(header));
  if (chosen) {
    if (!isProgram(chosen)) throw new Error(`${variableFor(name)} is ${chosen}, which is not a program.`);
    return chosen;
  }
  return candidates.map((candidate) => onPath(candidate, machine)).find(Boolean);
}

function onPath(name: string, { env }: Machine): string | undefined {
  if (existsSync(name) && name.includes("/")) return isProgram(name) ? name : undefined;
  return (env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function variableFor(name: ProgramName): string {
  return `MATCHFLEET_TEST_${name.toUpperCase().replaceAll("-", "_").replaceAll("+", "X")}`;
}
