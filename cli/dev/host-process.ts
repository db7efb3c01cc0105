import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { installedPath } from "../core/installation.js";
import { CONDITIONS_VARIABLE, type NetworkConditions } from "./bad-network.js";
import type { Build } from "./game-builds.js";
import type { HostProcess } from "./host-supervisor.js";

export interface HostLaunch {
  readonly build: Build;
  readonly configFile: string | undefined;
  readonly capacity: number | undefined;
  readonly controlPlaneUrl: string;
  readonly hostKey: string;
  readonly logLevel: string;
  readonly conditions: NetworkConditions | undefined;
}

/** Runs `matchfleet host`, which exits when its channel to this process closes. */
export function spawnHost(id: string, launch: HostLaunch, print: (line: string) => void): HostProcess {
  const args = [installedPath("dist", "cli", "main.js"), "host", launch.build.file, "--id", id];
  args.push("--build-version", launch.build.version);
  args.push("--control-plane", launch.controlPlaneUrl, "--log-level", launch.logLevel);
  if (launch.configFile !== undefined) args.push("--config", launch.configFile);
  if (launch.capacity !== undefined) args.push("--capacity", String(launch.capacity));
  // These variables were meant for dev: its port, its Redis, the operator's key.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("MATCHFLEET_"));
  const env = {
    ...Object.fromEntries(inherited),
    MATCHFLEET_HOST_KEY: launch.hostKey,
    [CONDITIONS_VARIABLE]: launch.conditions && JSON.stringify(launch.conditions),
  };

  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "pipe", "ipc"] });
  for (const input of [child.stdout, child.stderr]) if (input) createInterface({ input }).on("line", print);
  child.on("error", (error) => print(error.message));
  return {
    pid: child.pid,
    exited: new Promise((resolve) => child.once("close", (code, signal) => resolve(signal ?? code ?? 1))),
    kill: (signal) => void child.kill(signal),
  };
}
