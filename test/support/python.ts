import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export interface Python {
  readonly program: string;
  readonly env: NodeJS.ProcessEnv;
}

const TOOLS = fileURLToPath(new URL("../../.tools", import.meta.url));
const REQUIREMENTS = fileURLToPath(new URL("../../examples/python/requirements.txt", import.meta.url));
const INSTALL_TIMEOUT_MS = 5 * 60_000;

/** Long enough for both ways to install. */
export const FIND_PYTHON_TIMEOUT_MS = 2 * INSTALL_TIMEOUT_MS + 60_000;

/** A Python that can run examples/python. It may install, so only one test file may use the default folder. */
export async function findPython(machineEnv = process.env, toolsFolder = TOOLS): Promise<Python> {
  const libraries = join(toolsFolder, "python-libraries");
  const prefix = join(toolsFolder, "python");
  const ways = [
    {
      python: { program: "python3", env: { ...machineEnv, PYTHONPATH: libraries } },
      installer: "python3",
      args: ["-m", "pip", "install", "-q", "--upgrade", "--target", libraries, "-r", REQUIREMENTS],
    },
    {
      python: { program: join(prefix, "bin", "python3"), env: machineEnv },
      installer: "micromamba",
      args: ["create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "-f", REQUIREMENTS],
    },
  ];
  for (const { python } of ways) if (!(await importFailure(python))) return python;

  const failures: string[] = [];
  for (const { python, installer, args } of ways) {
    const failure = (await failureOf(installer, args, machineEnv)) ?? (await importFailure(python));
    if (!failure) return python;
    failures.push(failure);
  }
  throw new Error(
    "This test needs python3 with the websockets library, and neither pip nor micromamba could install it.\n" +
      failures.join("\n"),
  );
}

function importFailure({ program, env }: Python): Promise<string | undefined> {
  return failureOf(program, ["-c", "import websockets.asyncio.client"], env);
}

function failureOf(command: string, args: string[], env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return promisify(execFile)(command, args, { env, timeout: INSTALL_TIMEOUT_MS }).then(
    () => undefined,
    (error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? `${command} is missing.` : error.message),
  );
}
