import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readJournal, type JournalEntry } from "./journal.js";
import type { Fault } from "./judge.js";

const POLL_MS = 250;
const STUCK_MS = 20_000;
/** A small nursery, so that a collection of other inputs' garbage can hide little. */
const NODE_FLAGS = ["--import=tsx", "--expose-gc", "--max-old-space-size=256", "--max-semi-space-size=2"];

export interface Plan {
  /** The URL of a module that exports `targets`. */
  readonly module: string;
  readonly seed: number;
  /** A decoder's run ends after this long, or after `count` inputs. */
  readonly seconds?: number;
  readonly count?: number;
  /** The only input to try. */
  readonly replayHex?: string;
  /** How long one input may take before its process is ended. */
  readonly stuckMs?: number;
}

export interface Order extends Plan {
  readonly name: string;
  readonly folder: string;
  readonly journal: string;
}

/** `input` is the last one tried. */
export interface Report extends JournalEntry {
  readonly name: string;
  readonly seed: number;
  readonly seconds: number;
  readonly fault: Fault | undefined;
}

/** Runs decoders one by one in a process of their own, which may loop or die. */
export class Supervisor {
  private child: ChildProcess | undefined;
  private stderr = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "matchfleet-fuzz-"));

  constructor(private readonly plan: Plan) {}

  /** Stops at the first fault. */
  async run(name: string): Promise<Report> {
    const { plan, folder } = this;
    const journal = join(folder, "journal");
    rmSync(journal, { force: true });
    const child = (this.child ??= this.start());
    const startMs = performance.now();
    child.send({ ...plan, name, folder, journal } satisfies Order);
    const fault = await this.watch(child, journal);
    if (fault) await this.stopChild();
    if (!hasEntry(journal)) throw new Error(`The fuzzer could not start ${name}: ${fault?.cause}`);
    const seconds = (performance.now() - startMs) / 1000;
    return { ...readJournal(journal), name, seed: plan.seed, seconds, fault };
  }

  async close(): Promise<void> {
    await this.stopChild();
    rmSync(this.folder, { recursive: true });
  }

  private start(): ChildProcess {
    const child = fork(new URL("child.ts", import.meta.url), {
      execArgv: NODE_FLAGS,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.stderr = "";
    child.stderr!.on("data", (chunk: Buffer) => (this.stderr += chunk.toString()));
    return child;
  }

  private watch(child: ChildProcess, journal: string): Promise<Fault | undefined> {
    const { stuckMs = STUCK_MS } = this.plan;
    return new Promise((resolve) => {
      const finish = (fault: Fault | undefined): void => {
        clearInterval(poller);
        child.off("message", onMessage).off("close", onClose);
        resolve(fault);
      };
      const onMessage = ({ fault }: { fault?: Fault }): void => finish(fault);
      const onClose = (): void => {
        const kind = /out of memory|invalid size/i.test(this.stderr) ? "allocation" : "crash";
        finish({ kind, cause: `the process died: ${this.stderr.trim().slice(0, 1000)}` });
      };
      let [lastTried, stillMs] = [0, 0];
      // Polls are counted, not time, so that a pause of the whole machine is no hang.
      const poller = setInterval(() => {
        if (!hasEntry(journal)) return;
        const { tried } = readJournal(journal);
        stillMs = tried === lastTried ? stillMs + POLL_MS : 0;
        lastTried = tried;
        if (stillMs >= stuckMs) finish({ kind: "hang", cause: `one input took over ${stuckMs} ms` });
      }, POLL_MS);
      child.on("message", onMessage).on("close", onClose);
    });
  }

  private async stopChild(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }
}

function hasEntry(journal: string): boolean {
  return Boolean(statSync(journal, { throwIfNoEntry: false })?.size);
}

export function describeReport({ name, seed, tried, accepted, seconds, fault, input }: Report): string {
  const share = ((100 * accepted) / tried).toFixed(1);
  const figures = `${String(tried).padStart(10)} inputs ${share.padStart(5)}% accepted ${seconds.toFixed(1).padStart(6)} s`;
  const line = `${name.padEnd(16)} ${figures}  ${fault?.kind ?? "ok"}`;
  if (!fault) return line;
  const command = `  npm run fuzz -- --only ${name}`;
  const replays = [`${command} --seed ${seed}`, `${command} --input=${input.toString("hex")}`];
  return [line, `  ${fault.cause}`, ...replays].join("\n");
}
