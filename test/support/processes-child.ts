import { spawn, type ChildProcess, type SpawnOptions } from "node:child_process";

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

const WAIT_MS = 45_000;
const STOP_MS = 10_000;

/** A process that a test started, with its output. */
export class Child {
  stdout = "";
  stderr = "";
  readonly exited: Promise<Exit>;
  private readonly process: ChildProcess;
  private readonly watchers = new Set<() => void>();
  private ended = false;

  constructor(command: string, args: readonly string[], options: SpawnOptions = {}) {
    this.process = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    const changed = (): void => this.watchers.forEach((watcher) => watcher());
    for (const stream of ["stdout", "stderr"] as const) {
      this.process[stream]?.setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
        changed();
      });
    }
    const kill = (): void => this.signal("SIGKILL");
    process.once("exit", kill);
    this.process.on("error", (error) => (this.stderr += error.message));
    this.exited = new Promise((resolve) => {
      this.process.once("close", (code, signal) => {
        process.off("exit", kill);
        this.ended = true;
        changed();
        resolve({ code, signal });
      });
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  /** Fails, showing the output, if the process ends or time runs out before `find` gives something. */
  waitFor<Found>(what: string, find: () => Found | null | undefined, timeoutMs = WAIT_MS): Promise<Found> {
    return new Promise((resolve, reject) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.watchers.delete(look);
      };
      const fail = (cause: string): void => {
        finish();
        reject(
          new Error(`${cause} ${what}: ${this.process.spawnargs.join(" ")}\n${this.output.slice(-4000)}`),
        );
      };
      const look = (): void => {
        const found = find();
        if (found !== null && found !== undefined) {
          finish();
          resolve(found);
        } else if (this.ended) fail("Exited before");
      };
      const timer = setTimeout(() => fail("Timed out waiting for"), timeoutMs);
      this.watchers.add(look);
      look();
    });
  }

  waitForOutput(pattern: RegExp, timeoutMs?: number): Promise<RegExpExecArray> {
    return this.waitFor(String(pattern), () => pattern.exec(this.output), timeoutMs);
  }

  /** Sends the signal, and SIGKILL if that has not ended the process in ten seconds. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    this.signal(signal);
    const timer = setTimeout(() => this.signal("SIGKILL"), STOP_MS);
    return this.exited.finally(() => clearTimeout(timer));
  }
}

export { freePort } from "./free-port.js";
