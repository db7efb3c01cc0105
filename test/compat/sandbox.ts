import { spawn, type ChildProcess } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { test as plainTest, vi } from "vitest";

const PATIENCE = { timeout: 120_000, interval: 100 };

/** Repeats `check` until it stops throwing, and otherwise fails with its last error. */
export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, PATIENCE);
}

export { freePort } from "../support/free-port.js";

export class Child {
  stdout = "";
  /** Both streams. */
  output = "";
  readonly exitCode: Promise<number | null>;
  private hasExited = false;

  constructor(readonly process: ChildProcess) {
    process.stdout?.setEncoding("utf8").on("data", (text: string) => {
      this.stdout += text;
      this.output += text;
    });
    process.stderr?.setEncoding("utf8").on("data", (text: string) => (this.output += text));
    process.on("error", (error) => (this.output += error.message));
    this.exitCode = new Promise((resolve) =>
      process.on("close", (code) => {
        this.hasExited = true;
        resolve(code);
      }),
    );
  }

  async printed(pattern: RegExp): Promise<RegExpExecArray> {
    await eventually(() => {
      if (!this.hasExited && !pattern.test(this.output)) throw this.failure(`has not printed ${pattern}`);
    });
    const match = pattern.exec(this.output);
    if (!match) throw this.failure(`exited before it printed ${pattern}`);
    return match;
  }

  /** Gives what it wrote to stdout. */
  async succeeded(): Promise<string> {
    const code = await this.exitCode;
    if (code !== 0) throw this.failure(`exited with ${code}`);
    return this.stdout;
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.process.kill(signal);
    await this.exitCode;
  }

  private failure(what: string): Error {
    const lastWords = stripVTControlCharacters(this.output.slice(-4000));
    return new Error(`${this.process.spawnargs.join(" ")} ${what}:\n${lastWords}`);
  }
}

/** A temporary folder, and the processes that run in it. */
export class Sandbox {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "matchfleet-compat-")));
  private readonly cleanUps: (() => unknown)[] = [];

  write(name: string, content: string): string {
    const file = join(this.folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  spawn(program: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): Child {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(MATCHFLEET_|VITEST)/.test(name));
    // Nothing that a test starts may find the developer's own cluster.
    const environment = {
      ...Object.fromEntries(inherited),
      KUBECONFIG: join(this.folder, "kubeconfig"),
      ...env,
    };
    const child = new Child(
      spawn(program, args, { cwd: this.folder, env: environment, stdio: ["ignore", "pipe", "pipe"] }),
    );
    this.onClose(() => child.stop("SIGKILL"));
    return child;
  }

  node(...args: string[]): Child {
    return this.spawn(process.execPath, args);
  }

  onClose(cleanUp: () => unknown): void {
    this.cleanUps.unshift(cleanUp);
  }

  async close(): Promise<void> {
    for (const cleanUp of this.cleanUps.splice(0)) await cleanUp();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export const test = plainTest.extend<{ sandbox: Sandbox }>({
  // oxlint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern.
  sandbox: async ({}, use) => {
    const sandbox = new Sandbox();
    await use(sandbox);
    await sandbox.close();
  },
});
