import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { Child, Processes, type ControlPlaneProcess, type HostProcess } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { startRedis, type TestRedis } from "../../support/redis.js";
import { IDLE_ROOM, SHAPES } from "../workload.js";
import { bundleOf, type Program } from "./toolchain.js";

const HOUR_SECONDS = 3600;
const START_MS = 120_000;

/** The environment of a measured process. */
export const PROBED = {
  NODE_ENV: "production",
  NODE_OPTIONS: `--import=${pathToFileURL(bundleOf("probe.ts")).href}`,
};

function playlist(mode: string, seats: number): object {
  // A room waits for all of its players, however slowly they come.
  const rules = { arrivalSeconds: HOUR_SECONDS, countdownSeconds: 0, lingerSeconds: 0 };
  return { mode, teams: 2, teamSize: seats / 2, botFillSeconds: HOUR_SECONDS, rules };
}

/** All else is the default. Every guest comes from one address. */
const CONFIG = {
  playlists: {
    standard: playlist("standard", SHAPES.standard.seats),
    heavy: playlist("heavy", SHAPES.heavy.seats),
    large: playlist("large", SHAPES.large.seats),
    idle: playlist("idle", IDLE_ROOM.seats),
    resident: { ...playlist("idle", IDLE_ROOM.seats), teams: 1, teamSize: 1 },
  },
  api: { guestsPerMinute: 1_000_000 },
};

/** Calls a command that the process gave to `serveCommands`. */
export async function ask<Result>(child: Child, service: string, command: string): Promise<Result> {
  const [, port] = await child.waitForOutput(new RegExp(`${service} on port (\\d+)\\.`), START_MS);
  const failure = (cause: string): Error =>
    new Error(`${service} ${command}: ${cause}\n${child.output.slice(-2000)}`);
  const response = await fetch(`http://127.0.0.1:${port}/${command}`).catch(() => {
    throw failure("no answer");
  });
  if (!response.ok) throw failure(await response.text());
  return (await response.json()) as Result;
}

export interface RigOptions {
  readonly settings?: object;
  readonly installation?: string;
}

/** The processes of one run, all on loopback. */
export class Rig {
  readonly processes: Processes;
  private readonly programs: Child[] = [];
  readonly folder = mkdtempSync(join(tmpdir(), "matchfleet-bench-"));
  readonly configFile = join(this.folder, "matchfleet.yaml");
  private redis: Promise<TestRedis> | undefined;

  private constructor(installation?: string) {
    this.processes = new Processes(installation);
  }

  /** `installation` is the build to run, if not this one. */
  static async use<Result>(
    run: (rig: Rig) => Promise<Result>,
    { settings = {}, installation }: RigOptions = {},
  ): Promise<Result> {
    const rig = new Rig(installation);
    try {
      writeFileSync(rig.configFile, stringify({ ...CONFIG, ...settings }));
      return await run(rig);
    } finally {
      await rig.stop();
    }
  }

  async redisUrl(): Promise<string> {
    return (await (this.redis ??= startRedis())).url;
  }

  startProgram(program: Program, options: object, env: NodeJS.ProcessEnv = {}): Child {
    const args = [bundleOf(program), JSON.stringify(options)];
    const child = new Child(process.execPath, args, { cwd: this.folder, env: { ...process.env, ...env } });
    this.programs.push(child);
    return child;
  }

  async startServer(program: Program, options: object): Promise<Child> {
    const child = this.startProgram(program, options, PROBED);
    await child.waitForOutput(/listening/, START_MS);
    return child;
  }

  async startControlPlane(args: readonly string[] = []): Promise<ControlPlaneProcess> {
    const common = ["--redis", await this.redisUrl(), "--config", this.configFile];
    return this.processes.controlPlane({ args: [...common, ...args], env: PROBED });
  }

  /** Returns once it takes rooms. */
  async startHost(
    replicas: readonly ControlPlaneProcess[],
    args: readonly string[] = [],
  ): Promise<HostProcess> {
    const launch = { game: bundleOf("game.ts"), args: ["--config", this.configFile, ...args], env: PROBED };
    const host = await this.processes.host(replicas, launch);
    const isReady = async (): Promise<boolean> => (await replicas[0]!.admin.host(host.id))?.state === "ready";
    await eventually(`${host.id} is ready`, isReady);
    return host;
  }

  private async stop(): Promise<void> {
    await Promise.all([...this.programs.map((child) => child.stop("SIGKILL")), this.processes.stopAll()]);
    await (await this.redis)?.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
